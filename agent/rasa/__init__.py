"""Everything that touches Rasa: the sink, the actions, and the set-up and diagnosis of an assistant."""

from betimes.plugins.hooks import Factories, hookimpl


@hookimpl
def betimes_sinks() -> Factories:
    return {"rasa": "betimes.agent.rasa.sink:RasaSink"}
