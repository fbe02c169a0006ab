"""Explorers: from beliefs about rewards to the chance of each action."""

from betimes.plugins.hooks import Factories, hookimpl


@hookimpl
def betimes_explorers() -> Factories:
    return {
        "thompson": f"{__name__}.thompson:Thompson",
        "greedy": f"{__name__}.greedy:Greedy",
        "epsilon": f"{__name__}.greedy:Epsilon",
        "upper-bound": f"{__name__}.greedy:UpperBound",
    }
