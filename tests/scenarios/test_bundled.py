import os

import pytest

from betimes.scenarios.compare import compare, variants_of
from betimes.scenarios.pytest_plugin import check_scenario
from betimes.scenarios.run import Job, run
from betimes.scenarios.scenario import bundled, load_scenario

TEXTS = {name: path.read_text() for name, path in bundled().items()}
SCRIPTED = [name for name, text in TEXTS.items() if "expect:" in text]
REAL = [name for name, text in TEXTS.items() if "BETIMES_DATA" in text]


@pytest.mark.slow
@pytest.mark.parametrize("name", SCRIPTED)
def test_the_default_agent_meets_the_expectations(name):
    check_scenario(name)


@pytest.mark.parametrize("name", ["change-of-taste", "nagging", "tourist"])
def test_random_choice_fails_the_scenarios_about_learning(name, played):
    _, found = played(load_scenario(name).variant({"agent": {"learner": "random"}, "seeds": 1}))
    assert not all(finding.holds for finding in found)


@pytest.mark.slow
def test_restarts_in_the_middle_of_a_crowd_change_no_decision(small):
    def rewards(step):
        timeline = [{"repeat": 12, "steps": [{"wait": "7h"}, step]}]
        scenario = small.variant({"agent": {"learner": None}, "users": {"ops": {"timeline": timeline}}})
        return run(Job(scenario, "agent", 0)).rewards.tolist()

    assert rewards("restart") == rewards({"wait": "0s"})


@pytest.mark.parametrize("name", sorted(TEXTS.keys() - {*SCRIPTED, *REAL}))
def test_every_world_leaves_something_to_learn(name):
    scenario = load_scenario(name).variant({"people": {"trips": 20}, "agent": {"learner": "random"}})
    result = run(Job(scenario, "random", 0))
    assert 0 < result.accepted < result.suggestions and result.regret > 0.1 * result.decisions


@pytest.mark.slow
@pytest.mark.skipif("BETIMES_DATA" not in os.environ, reason="BETIMES_DATA is not set")
@pytest.mark.parametrize(
    ("name", "less"),
    [("manhattan", {"people": {"count": 8, "trips": 300}}), ("checkins", {"checkins": {"users": 5}})],
)
def test_camn_earns_clearly_more_than_random_on_real_data(name, less):
    comparison = compare(variants_of(load_scenario(name).changed(less), ["random", "camn"]), [0])
    chance, camn = comparison.rows()
    assert camn.reward.mean > chance.reward.mean + 0.1 * chance.decisions
    assert camn.acceptance > 1.5 * chance.acceptance
