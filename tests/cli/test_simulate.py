import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from betimes.cli import main

SMALL = ["--set", "people.trips=15", "--set", "agent.learner=random", "--jobs", "1"]
MARKUP = "<script>alert(1)</script> [bold]$x$"


def betimes(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def test_the_same_seed_prints_the_same_json():
    first, again, other = (betimes("simulate", *SMALL, "--json", "--seed", seed).stdout for seed in (1, 1, 2))
    assert first == again != other
    assert json.loads(first)["policies"][0]["runs"][0]["suggestions"] > 10


def test_compare_sweeps_and_writes_a_report_that_needs_no_network(tmp_path):
    sweep = ["--sweep", "agent.nearby.radius_metres=100,300", "--runs", 2]
    done = betimes("compare", *SMALL, *sweep, "--out", tmp_path)
    assert done.exit_code == 0 and "Paired differences" in done.stdout
    (difference,) = json.loads((tmp_path / "summary.json").read_text())["differences"]
    assert difference["regret"]["low"] < difference["regret"]["mean"] < difference["regret"]["high"]
    page = (tmp_path / "report.html").read_text()
    assert page.count("<circle") == 200 and "vanilla latte" in page and "Cumulative regret" in page
    assert "Regret is" in page
    assert not re.search(r"(src|href)=\"[^#]|@import|<script", page)


def test_a_short_script_is_plotted_over_whole_occasions_and_without_regret(tmp_path):
    item = {"id": "a", "lat": 1, "lon": 2, "urgent": True}
    scenario = {
        "agent": {"learner": "random"},
        "items": [item],
        "users": {"u": {"timeline": [{"move": "a"}]}},
    }
    (tmp_path / "case.yaml").write_text(json.dumps(scenario))
    assert betimes("simulate", tmp_path / "case.yaml", "--out", tmp_path).exit_code == 0
    page = (tmp_path / "report.html").read_text()
    assert re.findall(r'id="xtick_.*?<!-- (.*?) -->', page, re.DOTALL) == ["0", "1"]
    assert "Regret is" not in page


def test_a_failure_exits_with_1_and_names_stay_text(tmp_path):
    item = {"id": "a", "name": MARKUP, "lat": 1, "lon": 2, "urgent": True}
    timeline = [{"move": "a"}, {"expect": "silent"}]
    scenario = {"description": MARKUP, "items": [item], "users": {MARKUP: {"timeline": timeline}}}
    variants = {"agent": {"learner": "random"}, "variants": {f"--> {MARKUP}": {}}}
    (tmp_path / "case.yaml").write_text(json.dumps(scenario | variants))
    done = betimes("simulate", tmp_path / "case.yaml", "--out", tmp_path)
    assert done.exit_code == 1 and f"found: suggested {MARKUP}" in done.stdout
    assert "<script" not in (tmp_path / "report.html").read_text()
    assert betimes("compare", tmp_path / "case.yaml", "--runs", 1, "--out", tmp_path).exit_code == 0
    assert "<script" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "papr"], "Did you mean 'paper'?"),
        (["simulate", "--set", "people.cuont=3"], "Did you mean 'count'?"),
        (["simulate", "--set", "people.count"], "not of the form"),
        (["compare", "--models", "random,camm"], "Did you mean 'camn'?"),
        (["compare", "--sweep", "people.count="], "between 1 and 200"),
    ],
)
def test_a_mistake_is_one_message(arguments, message):
    done = betimes(*arguments)
    assert done.exit_code != 0 and message in done.stderr and not done.stdout


def test_the_list_describes_every_bundled_scenario():
    assert re.search(r"^commute +Ana walks", betimes("simulate", "--list").stdout, re.MULTILINE)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["scenarios.md", "simulator.md"])
def test_the_examples_in_the_manual_pass(page, tmp_path):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    examples = re.findall(r"```yaml\n(# \S+\.yaml\n.*?)```", text, re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "example.yaml").write_text(example)
        done = betimes("simulate", tmp_path / "example.yaml", "--jobs", 1)
        assert done.exit_code == 0, done.output
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, {})
