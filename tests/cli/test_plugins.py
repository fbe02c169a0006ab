import json
import re
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

from betimes import Agent
from betimes.cli import main
from betimes.plugins.registry import KINDS


def plugins(*arguments, code=0):
    result = CliRunner().invoke(main, ["plugins", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture
def model(tmp_path):
    plugins("new", "my-model", "--in", tmp_path)
    return tmp_path / "betimes-my-model/betimes_my_model.py"


def test_a_new_plugin_is_listed_and_passes_its_test_and_the_checks(model):
    assert json.loads(plugins("list", model, "--json").stdout)["offers"]["models"]["my-model"] == str(model)
    runpy.run_path(str(model.with_name(f"test_{model.name}")))["test_the_model_keeps_the_contract"]()
    assert "All checks passed" in plugins("check", model).output


def test_a_fault_is_shown_with_its_mend(model):
    model.write_text(model.read_text().replace(".clamp(min=1)", ""))
    assert "FAILED empty memory: A user with no memories" in plugins("check", model, code=1).output


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("@hookimpl", "", "offers nothing"),
        ("betimes_models", "betimes_model", "unknown hook 'betimes_model'"),
    ],
)
def test_a_plugin_that_would_not_be_found_fails(model, old, new, message):
    model.write_text(model.read_text().replace(old, new))
    assert message in plugins("check", model, code=1).output


def test_a_misspelt_name_gets_a_hint():
    assert "Did you mean 'camn'" in plugins("check", "camm", code=1).output


@pytest.mark.parametrize(
    ("name", "message"),
    [("my-model", "File exists"), ("camn", "is taken"), ("../Up", "cannot name a plugin")],
)
def test_new_overwrites_nothing(model, name, message):
    model.write_text("mine")
    assert message in plugins("new", name, "--in", model.parents[1], code=1).output
    assert model.read_text() == "mine"


def test_the_reference_names_every_hook_and_its_example_works(tmp_path):
    page = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    assert all(f"`betimes_{kind}`" in page for kind in KINDS)
    code, settings, _ = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    (tmp_path / "driving.py").write_text(code)
    (tmp_path / "settings.yaml").write_text(f"{settings}learner: random")
    plugins("check", tmp_path / "driving.py")
    agent = Agent([{"id": "cafe"}], tmp_path / "settings.yaml")
    assert agent.decide("ann", ["cafe"], {"speed": 6}, at="2025-06-01T12:00Z").reason == "the user is driving"
