"""The built-in reward models."""

from betimes.plugins.hooks import Factories, hookimpl


@hookimpl
def betimes_models() -> Factories:
    return {
        "linear": f"{__name__}.linear:Linear",
        "fcnn": f"{__name__}.fcnn:FCNN",
        "csmn": f"{__name__}.csmn:CSMN",
        "camn": f"{__name__}.camn:CAMN",
    }
