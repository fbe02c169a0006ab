from importlib.util import find_spec

import pytest

from betimes.plugins.checks import CHECKED_KINDS, assert_conforms, learners
from betimes.plugins.checks.subject import Subject
from betimes.plugins.registry import Registry

REGISTRY = Registry()
DEEP = {"name": "variational", "layers": "all"}
NETWORKS = [{"name": "variational"}, DEEP, {"name": "ensemble"}, {"name": "dropout"}]
SLOW = ("hierarchical", "ensemble", "bandit")


@pytest.mark.parametrize(
    ("kind", "pick"),
    [
        pytest.param(kind, name, marks=[pytest.mark.slow] * (name in SLOW))
        for kind in CHECKED_KINDS
        for name in REGISTRY.offers[kind]
    ]
    + [("posteriors", DEEP), ("models", {"name": "camn", "gates": "shared"})],
    ids=str,
)
def test_a_builtin_conforms(kind, pick):
    if pick == "vowpal" and not find_spec("vowpalwabbit"):
        pytest.skip("Vowpal Wabbit is not installed")
    assert_conforms(kind, pick, REGISTRY)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["linear", "fcnn", "csmn", "camn"])
@pytest.mark.parametrize("posterior", ["hierarchical", *({**pick, "steps": 5} for pick in NETWORKS)], ids=str)
def test_a_restart_at_any_step_changes_no_later_decision(model, posterior):
    subject = Subject(REGISTRY, "learners", {"name": "bandit", "model": model, "posterior": posterior})
    learner, unbroken = learners.play(subject, rounds=12)
    assert learner.decide([learners.query_for(1000)])[0].version > 0, "the run should pass through a refit"
    assert learners.play(subject, rounds=12, restart=True)[1] == unbroken
