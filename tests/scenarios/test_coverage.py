import pytest

from betimes.policies.evaluation.targets import uniform
from betimes.scenarios.coverage import coverage
from betimes.scenarios.recording import record
from betimes.scenarios.scenario import load_scenario


@pytest.mark.slow
def test_intervals_cover_the_simulators_truth_at_about_their_rate():
    changes = {"people": {"count": 600, "trips": 1200}, "agent": {"learner": "random"}}
    recording = record(load_scenario("paper").variant(changes), seed=0)
    best = [recording.worth[entry.id] == recording.worth[entry.id].max() for entry in recording.entries]
    chances = zip(best, uniform(recording.entries), strict=True)
    half_best = [list((each / each.sum() + evenly) / 2) for each, evenly in chances]
    counts = coverage(recording, {"half": half_best}, logs=150, users=30)["half"]
    assert counts["answered"] > 140
    assert all(0.9 <= counts[name] / counts["answered"] < 1 for name in ("ips", "snips", "dr")), counts
