import json
import math

import pytest
from click.testing import CliRunner

from betimes.cli import main
from betimes.scenarios.benchmarks import imports
from betimes.scenarios.benchmarks.speed import PARTS, Figure


def speed(*arguments):
    return CliRunner().invoke(main, ["benchmark", "speed", *arguments], catch_exceptions=False)


@pytest.mark.slow
@pytest.mark.parametrize("part", PARTS)
def test_each_part_runs(part):
    result = speed(part, "--quick", "--json", "--minutes", "0.1")
    report = json.loads(result.stdout)
    if report["skipped"]:
        pytest.skip(report["skipped"][part])
    assert result.exit_code == 0
    assert len(report["figures"]) >= 2
    assert any(figure["value"] for figure in report["figures"])
    assert {(figure["part"], figure["least"], figure["most"]) for figure in report["figures"]} == {
        (part, None, None)
    }


def test_neither_the_help_nor_the_rasa_actions_import_torch():
    figures = json.loads(speed("imports", "--quick", "--json").stdout)["figures"]
    assert [figure["value"] for figure in figures if "torch" in figure["what"]] == [0, 0]


@pytest.mark.parametrize(
    ("figure", "verdict"),
    [
        (Figure("rate", 2, "x", least=2), "met"),
        (Figure("rate", 1.9, "x", least=2), "MISSED"),
        (Figure("count", 0, "", most=0), "met"),
        (Figure("count", 1, "", most=0), "MISSED"),
        (Figure("cost", math.nan, "x", most=3), "MISSED"),
    ],
)
def test_a_miss_is_shown_and_fails_the_command(monkeypatch, figure, verdict):
    monkeypatch.setattr(imports, "measure", lambda trial: [Figure("plain", 5, "s"), figure])
    result = speed("imports")
    assert result.output.split()[-1] == verdict
    assert result.exit_code == (verdict == "MISSED")


def test_an_unknown_part_is_refused():
    result = speed("sock")
    assert result.exit_code == 2
    assert "soak" in result.stderr
