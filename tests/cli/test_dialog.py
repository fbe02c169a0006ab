import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from betimes.agent.service.app import DEMO_CATALOG
from betimes.cli import main

DOCS = Path(__file__).parents[2] / "docs" / "dialog.md"


def dialog(*arguments, typed=None, code=0):
    result = CliRunner().invoke(main, ["dialog", *map(str, arguments)], input=typed)
    assert result.exit_code == code, result.output
    return result


def test_the_documented_chat_is_what_happens_and_needs_no_torch():
    command, transcript = re.search(
        r"```console\n\$ betimes (.*?)\n(.*?)```", DOCS.read_text(), re.S
    ).groups()
    typed = "".join(re.findall(r"^> (.*\n)", transcript, re.M))
    script = "import sys; sys.modules['torch'] = None; from betimes.cli import main; main()"
    run = subprocess.run(
        [sys.executable, "-c", script, *command.split()], input=typed, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert run.stdout == re.sub(r"^> .*\n", "> ", transcript, flags=re.M) + "> \n"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["train", "manager"], 2, "Give one catalog"),
        (["train", "--items", DEMO_CATALOG, "manager"], 2, "Put the options after 'manager'"),
        (["chat", "--suggest", "salvio"], 1, "Did you mean 'salvia'?"),
        (["eval", "tracker", DOCS.parent], 1, "has no ontology_dstc2_en.json"),
        (["eval", "questioner", "--pantheon", DEMO_CATALOG], 1, "numlangs"),
        (["eval", "--items", DEMO_CATALOG, "--trained", DOCS.parent], 1, "Run `betimes dialog train`"),
    ],
)
def test_mistakes_are_named(arguments, code, message):
    assert message in dialog(*arguments, code=code).output


def test_the_questioners_table_fits_a_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    table = dialog("eval", "questioner", "--items", DEMO_CATALOG, "--games", 5).stdout
    assert "information-gain" in table and "…" not in table


def test_a_map_tag_is_asked_about_in_english(tmp_path):
    (tmp_path / "places.csv").write_text("name,wheelchair\nA,yes\nB,no\nC,yes\nD,no\n")
    chat = dialog("chat", "--items", tmp_path / "places.csv", typed="help me choose\n")
    assert "Do you want wheelchair access?" in chat.stdout


@pytest.mark.slow
def test_training_on_a_catalog_resumes_and_its_policies_then_answer(tmp_path, monkeypatch):
    from betimes.policies import training as loop
    from betimes.policies.dialog.manager import training

    improve, calls = training.improve, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        improve(*arguments)

    monkeypatch.setattr(training, "improve", interrupted)
    monkeypatch.setattr(training, "SUPERVISED_STEPS", 200)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    catalog = ["--items", DEMO_CATALOG]
    course = ["train", "manager", *catalog, "--out", tmp_path, "--dialogs", 2560]
    dialog(*course, code=1)
    assert "resuming at step 3 of 10" in dialog(*course).output
    assert len(calls) == 11
    dialog("train", "questioner", *catalog, "--out", tmp_path, "--games", 256)
    assert not list(tmp_path.glob("*.checkpoint"))

    test = ["--trained", tmp_path, "--error", 0, "--dialogs", 300, "--json"]
    rows = json.loads(dialog("eval", "manager", *catalog, *test).stdout)
    assert [row["manager"] for row in rows if row["success"] > 0.95] == ["rules", "supervised", "reinforced"]
    assert "Lime and Galangal" in dialog("chat", "--trained", tmp_path, typed="a thai restaurant\n").output
