"""The built-in featurizer."""

from betimes.plugins.hooks import Factories, hookimpl


@hookimpl
def betimes_featurizers() -> Factories:
    return {"topics": f"{__name__}.topics:Topics"}
