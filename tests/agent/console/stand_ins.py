"""Plugins whose behaviour a test of the page can foresee."""

from betimes import hookimpl
from betimes.policies.engagement.chance import Chance


class Nearest(Chance):
    """Suggests the first candidate, unless the context has `hush`."""

    def _choose(self, query):
        return super()._choose(query)._replace(item=None if "hush" in query.context else query.candidates[0])


class Parrot:
    def reply(self, turns):
        return f"You said {turns[-1]}."


@hookimpl
def betimes_learners():
    return {"nearest": Nearest}


@hookimpl
def betimes_dialog_policies():
    return {"parrot": Parrot}
