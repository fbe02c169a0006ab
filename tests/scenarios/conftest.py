import shutil
from pathlib import Path
from textwrap import dedent

import pytest

from betimes.scenarios.findings import findings
from betimes.scenarios.run import Job, run
from betimes.scenarios.scenario import load_scenario


@pytest.fixture
def written(tmp_path):
    """Loads a scenario from its text, with learners.py beside it."""
    shutil.copy(Path(__file__).with_name("learners.py"), tmp_path)

    def load(text):
        path = tmp_path / "case.yaml"
        path.write_text(dedent(text).lstrip("\n"))
        return load_scenario(path)

    return load


@pytest.fixture
def played():
    """Runs a scenario on its seeds, and gives the first result and the findings."""

    def play(scenario, service=None):
        results = [run(Job(scenario, "agent", seed, True, service)) for seed in range(scenario.seeds)]
        return results[0], findings(scenario, results)

    return play


@pytest.fixture
def small():
    """A town that plays in a moment."""
    return load_scenario("paper").variant(
        {
            "city": {"waypoints": 36, "places": 40, "width": 1000},
            "people": {"count": 6, "trips": 30, "days": 4},
            "agent": {"learner": "random"},
        }
    )
