"""`betimes log` and `betimes evaluate`, from a real store and on public logs."""

import json
import os
import random
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from betimes import Agent
from betimes.cli import main

ITEMS = [{"id": "jazz", "keywords": ["music"]}, {"id": "=park", "keywords": ["green"]}]
DATA = Path(os.environ.get("BETIMES_DATA", ""))
needs_data = pytest.mark.skipif("BETIMES_DATA" not in os.environ, reason="BETIMES_DATA is not set")


def betimes(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def evaluated(*arguments, code=0):
    return json.loads(betimes("evaluate", *arguments, "--json", code=code).stdout)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Everyone takes jazz up four times in five, or one time in five when it is not suggested."""
    path, rng = tmp_path_factory.mktemp("store") / "agent.db", random.Random(0)
    with Agent(ITEMS, {"learner": "random", "guards": [], "holdout": 0.3, "store": str(path)}) as agent:
        agent.publish({"type": "profile", "user": "tester", "test": True}, at=1.7e9)
        users = ["tester", *(f"u{number % 60}" for number in range(1200))]
        decisions = agent.decide_many(
            {
                "user": user,
                "candidates": ["jazz", "=park"],
                "context": {"rain": True},
                "at": 1.7e9 + 600 * row,
            }
            for row, user in enumerate(users)
        )
        agent.feedback_many(
            {
                "decision": decision.id,
                "reward": float(decision.chosen == "jazz" and rng.random() < (0.8 if decision.item else 0.2)),
            }
            for decision in decisions
        )
    return path


def test_a_store_tells_what_a_policy_would_earn_and_the_real_lift(store):
    found = evaluated(store, "--policy", "always:jazz")
    reward, lift = found["policies"]["always:jazz"]["dr"]["reward"], found["lift"]
    assert reward["low"] < 0.8 < reward["high"] < reward["low"] + 0.15
    assert lift["difference"]["low"] < 0.3 < lift["difference"]["high"]
    assert lift["live_users"] + lift["holdout_users"] == 60
    text = betimes("evaluate", store, "--policy", "always:jazz").output
    assert "doubly robust" in text
    assert f"Lift: {lift['difference']['value']:+.1%}" in text


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl", "log.parquet"])
def test_an_export_evaluates_as_its_store_does(store, tmp_path, name):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    assert "Wrote 1,200 decisions" in betimes("log", "export", tmp_path / name, "--store", store).output
    (catalog := tmp_path / "items.json").write_text(json.dumps(ITEMS))
    policy = "--policy", "always:=park", "--policy", "random"
    assert evaluated(tmp_path / name, "--items", catalog, *policy) == evaluated(store, *policy)


def test_a_span_of_time(store, tmp_path):
    span = "--since", "2023-11-15", "--until", "2023-11-16"
    assert "Wrote 144 " in betimes("log", "export", tmp_path / "day.csv", "--store", store, *span).output


@pytest.mark.slow
def test_a_log_with_no_probabilities_is_not_evaluated_and_warm_starts_an_agent(tmp_path):
    rows = [f"u{n % 8},{item},{int(item == 'jazz')}" for n in range(40) for item in ("jazz", "park")]
    (log := tmp_path / "old.csv").write_text("\n".join(["User ID,Action,Click", *rows]))
    assert "have no probability" in " ".join(
        betimes("evaluate", log, "--policy", "random", code=3).output.split()
    )

    new = tmp_path / "new.db"
    assert "Learned 80 answers from 8 users" in betimes("log", "import", log, "--store", new).output
    assert "counts twice" in betimes("log", "import", log, "--store", new, code=1).output
    with Agent(config={"store": str(new), "guards": []}) as agent:
        decision = agent.decide("newcomer", ["park", "jazz"])
    assert (decision.item, decision.probability > 0.9) == ("jazz", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--policy", "camm"], "Did you mean 'camn'"),
        (["--policy", "always:jaz"], "Did you mean 'jazz'"),
        (["--column", "item=x"], "--column is for a file"),
    ],
)
def test_a_mistake_is_named(store, arguments, message):
    assert message in betimes("evaluate", store, *arguments, code=1).output


@needs_data
@pytest.mark.slow
def test_the_open_bandit_log_of_one_policy_covers_what_the_other_really_earned():
    really = evaluated(DATA / "open_bandit/random/all.csv.gz", "--policy", "random")["log"]["earned"]["value"]
    found = evaluated(
        DATA / "open_bandit/bts/all.csv.gz", "--policy", "random", "--context", "user_feature_*"
    )
    for name in "ips", "snips", "dr":
        reward = found["policies"]["random"][name]["reward"]
        assert 0 < reward["low"] < really < reward["high"] < 0.01


@needs_data
@pytest.mark.slow
def test_heartsteps_agrees_with_the_trials_own_averages():
    found = evaluated(
        DATA / "heartsteps/HS1_cleaned.csv.gz",
        *("--column", "item=send", "--column", "reward=jbsteps30.log", "--where", "avail=TRUE"),
        *(
            "--chance",
            "TRUE=0.6",
            "--chance",
            "FALSE=0.4",
            "--policy",
            "always:TRUE",
            "--policy",
            "always:FALSE",
        ),
    )
    assert (found["log"]["decisions"], found["log"]["users"]) == (6061, 37)
    sent, unsent = (policy["snips"]["reward"]["value"] for policy in found["policies"].values())
    assert (sent, unsent) == pytest.approx((2.945, 2.828), abs=0.001)


@pytest.mark.slow
def test_the_documented_commands_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/evaluation.md").read_text()
    monkeypatch.chdir(tmp_path)
    commands = page.partition("```sh\n")[2].partition("```")[0].splitlines()
    _, evaluation, _, imported = (betimes(*shlex.split(line)[1:]).output for line in commands)
    by_chance, learned = map(float, re.findall(r"doubly robust +(\S+)", evaluation))
    assert learned > by_chance + 0.1
    assert "from 20 users" in imported
