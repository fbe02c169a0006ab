"""The built-in sinks. What no sink takes waits in the service's outbox."""

from betimes.plugins.hooks import Factories, hookimpl


@hookimpl
def betimes_sinks() -> Factories:
    return {"webhook": f"{__name__}.webhook:WebhookSink"}
