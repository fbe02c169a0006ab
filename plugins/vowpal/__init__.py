"""Vowpal Wabbit as a learner, to compare with."""

from importlib.util import find_spec
from typing import Any

from betimes.plugins.errors import PluginError
from betimes.plugins.hooks import Factories, hookimpl

ARGUMENTS = "-b 22 -q UA -q CK -q HK -l 0.2 --squarecb --gamma_scale 100"


def vowpal(seed: int = 0, arguments: str = ARGUMENTS) -> Any:
    """Vowpal Wabbit's --cb_explore_adf, with these `arguments`."""
    if find_spec("vowpalwabbit") is None:
        raise PluginError("The learner vowpal needs Vowpal Wabbit: pip install 'betimes[vowpal]'.")
    from betimes.plugins.vowpal.learner import Vowpal

    return Vowpal(seed, arguments)


@hookimpl
def betimes_learners() -> Factories:
    return {"vowpal": vowpal}
