import gzip
import json
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from betimes.cli import main

DOCS = (Path(__file__).parents[2] / "docs/smalltalk.md").read_text()
TINY = "--vocabulary 100 --width 8 --epochs 1 --mmi-steps 1 --selfplay-steps 1"


def betimes(command, typed=None):
    return CliRunner().invoke(main, ["dialog", *shlex.split(command)], input=typed)


def example(language):
    return re.search(rf"```{language}\n(.*?)```", DOCS, re.DOTALL)[1]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("chats.txt").write_text(example("text"), encoding="utf-8-sig")
    Path("chats.JSONL.gz").write_bytes(gzip.compress(example("json").encode()))
    Path("curious.py").write_text(example("python"))


def test_training_leaves_a_model_for_each_stage_and_chat_uses_it():
    result = betimes(f"train smalltalk chats.txt chats.JSONL.gz --held-out chats.JSONL.gz {TINY}")
    assert result.exit_code == 0, result.output
    assert "2 dialogs, after dropping 2" in result.output
    assert sorted(path.name for path in Path("smalltalk").iterdir()) == [
        "mmi.npz",
        "selfplay.npz",
        "supervised.npz",
    ]
    assert betimes("chat smalltalk smalltalk --raw", "Hello\n\nHow are you?\n").stdout.count("> ") == 2
    assert "canned reply" in betimes("chat smalltalk smalltalk", "Is it open?\n").stdout


def test_a_stage_runs_alone_on_a_reward_from_a_plugin_file():
    assert betimes(f"train smalltalk chats.txt --stage supervised {TINY}").exit_code == 0
    stage = "--stage selfplay --start smalltalk/supervised.npz --out other"
    rewards = "--plugin curious.py --reward curious=0.2 --reward mmi.backward=0.5"
    result = betimes(f"train smalltalk chats.txt {stage} {rewards} {TINY}")
    assert result.exit_code == 0, result.output
    assert [path.name for path in Path("other").iterdir()] == ["selfplay.npz"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("chats.txt --stage mmi", "no model to reinforce"),
        ("chats.txt --held-out chats.txt", "none is left"),
        ("chats.txt --reward flow=much", "NAME=WEIGHT"),
        ("chats.txt --stage supervised --reward flow", "--reward goes with"),
        ("chats.txt --reward flwo", "Did you mean 'flow'"),
        ("chats.txt --stage mmi --start chats.txt", "Cannot read chats.txt"),
        ("empty.txt", "no dialog of two or more turns"),
    ],
)
def test_mistakes_are_named_before_anything_is_trained(arguments, cause):
    Path("empty.txt").write_text("Hello.\n\nAnyone?\n")
    result = betimes(f"train smalltalk {arguments}")
    assert result.exit_code != 0
    assert cause in result.stderr
    assert not Path("smalltalk").exists()


@pytest.mark.slow
def test_evaluation_reports_each_stage_beside_the_controls():
    betimes(f"train smalltalk chats.txt {TINY}")
    result = betimes("eval smalltalk smalltalk chats.JSONL.gz --candidates 2 --samples 1 --json")
    if "Cannot load distilbert" in result.stderr:
        pytest.skip(result.stderr)
    report = json.loads(result.stdout)
    assert list(report["figures"])[:4] == ["supervised", "mmi", "selfplay", "people"]
    assert {"turns", "dull", "distinct-1", "distinct-2", "coherence"} <= report["figures"]["selfplay"].keys()
    assert report["figures"]["selfplay"]["invented"] == 0
    assert report["figures"]["people"]["distinct-1"] == 9 / 10  # "you" is said twice
    assert report["samples"]["mmi"][0][0] == "My train is late again."
