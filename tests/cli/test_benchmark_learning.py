import json

import pytest
from click.testing import CliRunner

from betimes.cli import main
from betimes.scenarios.benchmarks.learning import ABLATIONS

WORLD = """
city: {waypoints: 40, places: 60, width: 800, topics: 4}
people: {count: 3, trips: 60, answers: rating}
agent: {guards: []}
"""


@pytest.mark.slow
def test_every_policy_is_played_and_the_default_beats_chance(tmp_path):
    (world := tmp_path / "world.yaml").write_text(WORLD)
    arguments = ["benchmark", "learning", str(world), "--runs", "1", "--jobs", "1"]
    found = json.loads(CliRunner().invoke(main, [*arguments, "--ablations", "--json"]).stdout)[str(world)]
    assert set(found) == {"default", "random", "vowpal", *ABLATIONS}
    assert found["random"]["ratio"]["mean"] > 2
    assert f"{found['default']['reward']:.0f}" in CliRunner().invoke(main, arguments).stdout


def test_a_script_is_refused():
    result = CliRunner().invoke(main, ["benchmark", "learning", "commute"])
    assert result.exit_code == 1 and "only scripted users" in result.output
