import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from betimes import Agent, BetimesError, InputError
from betimes.agent.facts import load_facts

NOON = datetime(2025, 6, 3, 12, tzinfo=UTC)
ITEMS = [{"id": id, "keywords": [id]} for id in "abc"]
ASK = {"user": "u", "candidates": ["a", "b", "c"], "at": NOON, "may_stay_silent": False}


def agent_of(**config):
    return Agent(ITEMS, {"learner": "random", "guards": []} | config)


def test_importing_the_agent_loads_nothing_heavy():
    code = "from betimes import Agent; import sys; assert not {'torch', 'scipy', 'numba'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_batch_equals_its_calls():
    one, many = agent_of(), agent_of()
    assert [one.decide(**ASK).record() for _ in range(20)] == [
        d.record() for d in many.decide_many([ASK] * 20)
    ]


def test_no_candidates_is_silence():
    decision = agent_of().decide(**ASK | {"candidates": []})
    assert (decision.item, decision.probability, decision.reason) == (None, 1, "there was no candidate")


@pytest.mark.parametrize(
    "wrong", [{"candidates": ["z"]}, {"candidates": "ab"}, {"candidates": [["a"]]}, {"user": 7}, {"usr": "u"}]
)
def test_a_bad_request_changes_nothing(wrong):
    agent = agent_of()
    before = agent.engine.save()
    with pytest.raises(InputError):
        agent.decide_many([ASK, ASK | wrong])
    assert agent.engine.save() == before


@pytest.mark.parametrize(
    "wrong",
    [{"reward": float("nan")}, {"reward": float("inf")}, {"reward": None}, {"decision": "d9"}, {"item": "z"}],
)
def test_a_bad_answer_changes_nothing(wrong):
    agent = agent_of()
    answer = {"decision": agent.decide(**ASK).id, "reward": 1}
    with pytest.raises(InputError):
        agent.feedback_many([answer, answer | wrong])
    assert agent.feedback(**answer).outcome == "accepted"
    assert agent.feedback(**answer) is None


def test_an_answer_counts_long_after_and_whatever_the_others_times():
    agent = agent_of()
    first = agent.decide(**ASK)
    agent.decide_many([ASK | {"at": NOON + timedelta(days=n)} for n in range(900)])
    assert agent.feedback(first.id, -2.5, NOON + timedelta(days=900)).reward == -2.5


def test_a_decision_keeps_what_it_was_given():
    agent, candidates, context = agent_of(), ["a", "b"], {"x": 1}
    decision = agent.decide("u", candidates, context)
    candidates.clear()
    context.clear()
    assert [score.probability for score in agent.explain(decision.id).scores] == [1 / 3] * 2
    assert decision.context == {"x": 1}


def test_items_come_and_go():
    agent = agent_of()
    agent.put_items([{"id": "new"}])
    agent.remove_items(["a", "b", "c"])
    assert agent.act(agent.decide("u", may_stay_silent=False)).text == "How about new?"
    with pytest.raises(InputError, match="no item 'a'"):
        agent.decide(**ASK)
    with pytest.raises(InputError, match="Two different items"):
        agent.put_items([{"id": "x"}, {"id": "x", "name": "X"}])


def test_threads_cannot_break_a_cap():
    agent = agent_of(guards=["daily_cap"])
    with ThreadPoolExecutor(8) as pool:
        decisions = list(pool.map(lambda _: agent.decide(**ASK), range(200)))
    assert len({decision.id for decision in decisions}) == 200
    assert sum(decision.item is not None for decision in decisions) == 3


def test_a_loaded_agent_goes_on_alike(tmp_path):
    agent = Agent(ITEMS, {"learner": "random", "guards": [{"name": "daily_cap", "limit": 9}]}, seed=5)
    first = agent.decide(**ASK)
    agent.save(tmp_path / "agent.zip")
    twin = Agent.load(tmp_path / "agent.zip")
    assert twin.feedback(first.id, 1) == agent.feedback(first.id, 1)
    assert [d.record() for d in twin.decide_many([ASK] * 12)] == [
        d.record() for d in agent.decide_many([ASK] * 12)
    ]
    (tmp_path / "agent.zip").write_bytes((tmp_path / "agent.zip").read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged"):
        Agent.load(tmp_path / "agent.zip")


def test_a_store_keeps_caps_and_open_suggestions(tmp_path):
    config = {"guards": ["min_gap"], "store": f"sqlite:///{tmp_path}/agent.db"}
    with agent_of(**config) as first:
        decision = first.decide(**ASK)
    with pytest.raises(BetimesError, match="closed"):
        first.decide(**ASK)
    with agent_of(**config) as second:
        assert second.decide(**ASK).item is None
        assert second.explain(decision.id) == second.explain(decision)
        assert second.feedback(decision.id, 1).item == decision.item


def test_warm_start_takes_the_answers_of_a_log():
    log = [
        {"user": "u", "item": "a", "reward": 1, "at": NOON, "probability": None},
        {"user": "u", "item": "b", "outcome": "refused", "at": NOON},
        {"user": "u", "item": None, "reward": 0},
        {"user": "u", "item": "c", "outcome": "undelivered"},
    ]
    agent = agent_of(guards=["no_repeat"])
    assert agent.warm_start(log) == 2
    assert agent.decide(**ASK).vetoes == {"b": "lately refused"}


def test_a_user_is_exported_and_forgotten():
    agent = agent_of()
    decision = agent.decide(**ASK)
    assert agent.export_user("u")["decisions"] == [decision.record()]
    agent.forget("u")
    assert agent.export_user("u") is None
    assert agent.feedback(decision.id, 1) is None
    with pytest.raises(InputError):
        agent.explain(decision.id)


@pytest.mark.parametrize("head", ["", "Subject;Predicate;Object\n"])
def test_facts_are_read_from_a_table(tmp_path, head):
    (tmp_path / "facts.csv").write_text(f"{head}ramen;is a;japanese\n\n17;vegetarian;true\n")
    assert load_facts(tmp_path / "facts.csv") == [("ramen", "is a", "japanese"), ("17", "vegetarian", True)]


@pytest.mark.slow
@pytest.mark.parametrize("page", ["library.md", "guards.md", "../README.md"])
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    examples = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / page).read_text(), re.S
    )
    assert examples
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples:
        if named := re.match(r"# (\w+\.py)\n", example):
            Path(named[1]).write_text(example)
        else:
            exec(example, names)
