"""The built-in posteriors."""

from betimes.plugins.hooks import Factories, hookimpl


@hookimpl
def betimes_posteriors() -> Factories:
    return {
        "hierarchical": f"{__name__}.hierarchical.posterior:Hierarchical",
        "variational": f"{__name__}.variational:Variational",
        "ensemble": f"{__name__}.ensemble:Ensemble",
        "dropout": f"{__name__}.dropout:Dropout",
    }
