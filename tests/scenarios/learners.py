"""A plugin with learners whose behaviour a test can count on."""

from betimes import hookimpl
from betimes.plugins.registry import Registry


def eager(seed):
    """Random choice that never stays silent."""
    learner = Registry().create("learners", "random", seed=seed)
    decide = learner.decide
    learner.decide = lambda queries: decide([query._replace(may_stay_silent=False) for query in queries])
    return learner


def faulty(seed):
    learner = eager(seed)
    learner.decide = lambda queries: 1 / 0
    return learner


@hookimpl
def betimes_learners():
    return {"eager": eager, "faulty": faulty}
