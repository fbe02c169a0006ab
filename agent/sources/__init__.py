"""The built-in event sources."""

from betimes.plugins.hooks import Factories, hookimpl


@hookimpl
def betimes_sources() -> Factories:
    return {"file": f"{__name__}.file:EventFile"}
