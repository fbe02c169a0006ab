import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from betimes.plugins.errors import BetimesError, InputError
from betimes.scenarios.compare import Estimate, compare, processes, variants_of
from betimes.scenarios.run import Job, run


def test_a_seed_decides_the_result_also_through_a_pickle(small):
    job = Job(small, "agent", 3)
    first, other = run(job), run(job._replace(seed=4))
    again = pickle.loads(pickle.dumps(run(pickle.loads(pickle.dumps(job)))))
    assert first.rewards.tolist() == again.rewards.tolist() != other.rewards.tolist()
    assert first.suggestions > 50 and (np.diff(first.regrets) >= 0).all()


def test_reward_and_regret_add_up_to_the_same_best_for_every_policy(small):
    quiet = small.variant({"people": {"noise": 0}})
    comparison = compare({"random": quiet, "mute": quiet.variant({"agent": {"shadow": True}})}, [0])
    speaking, mute = (results[0] for results in comparison.results.values())
    assert mute.reward == 0 < speaking.reward and mute.occasions == speaking.occasions
    assert speaking.reward + speaking.regret == pytest.approx(mute.regret)


def test_differences_are_paired_by_seed(small):
    comparison = compare(variants_of(small, sweep={"agent.nearby.radius_metres": [100, 300]}), range(4))
    near, far = comparison.results
    assert (near, far) == ("nearby.radius_metres=100", "nearby.radius_metres=300")
    paired = stats.ttest_rel(comparison.figures(far, "reward"), comparison.figures(near, "reward"))
    (difference,) = comparison.differences()
    assert difference.reward[1:] == pytest.approx(tuple(paired.confidence_interval()))


def test_one_run_has_no_interval_and_settles_nothing():
    assert Estimate.of([5.0]) == (5, None, None) and not Estimate.of([5.0]).clear
    assert Estimate.of([5, 6, 7]).clear and not Estimate.of([-5, 6, 7]).clear


def test_names_are_variants_learners_or_models_and_cross_with_a_sweep(small):
    scenario = small.changed({"variants": {"lonely": {"people": {"count": 1}}}})
    variants = variants_of(scenario, ["lonely", "Random"], {"people.trips": [5, 6]})
    assert {name: (each.people.count, each.people.trips) for name, each in variants.items()} == {
        "lonely people.trips=5": (1, 5),
        "lonely people.trips=6": (1, 6),
        "random people.trips=5": (6, 5),
        "random people.trips=6": (6, 6),
    }
    with pytest.raises(InputError, match="Did you mean 'camn'"):
        variants_of(small, ["camm"])


def test_a_learner_that_fails_stops_the_run_and_gets_no_score(small):
    scenario = small.variant(
        {"agent": {"learner": "faulty", "plugins": [str(Path(__file__).with_name("learners.py"))]}}
    )
    with pytest.raises(BetimesError, match="failed in the middle"):
        run(Job(scenario, "agent", 0))


@pytest.mark.slow
def test_processes_give_what_one_process_gives(small):
    with processes(2) as executor:
        spread = compare({"a": small}, range(3), executor=executor)
    assert spread.rows() == compare({"a": small}, range(3)).rows()
