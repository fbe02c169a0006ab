"""Whether to speak and what to suggest: the learners."""

from betimes.plugins.hooks import Factories, hookimpl


@hookimpl
def betimes_learners() -> Factories:
    return {"bandit": f"{__name__}.bandit:Bandit", "random": f"{__name__}.chance:Chance"}
