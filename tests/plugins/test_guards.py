import random
from datetime import datetime, timedelta

import pytest

from betimes import Agent, hookimpl
from betimes.agent.engine import Engine
from betimes.agent.settings import Settings
from betimes.plugins.contracts.events import Request
from betimes.plugins.contracts.guard import Guard
from betimes.plugins.contracts.item import Item
from betimes.plugins.registry import Registry

NOON = datetime.fromisoformat("2025-06-03T12:00-04:00")
PLACES = [{"id": f"p{n}", "lat": 40.75 + n * 1e-4, "lon": -73.99} for n in range(30)]
IDS = [place["id"] for place in PLACES]
FIX = {"type": "location", "user": "u", "lat": 40.75, "lon": -73.99}


def agent_of(guards=None, items=PLACES):
    return Agent(items, {"learner": "random", "guards": {} if guards is None else guards})


def ask(agent, hours=0.0, candidates=IDS, **more):
    return agent.decide("u", candidates, at=NOON + timedelta(hours=hours), may_stay_silent=False, **more)


def test_by_default_three_a_day_an_hour_apart_and_none_at_night():
    agent = agent_of()
    spoken = [n / 2 for n in range(14, 100) if ask(agent, n / 2).item]
    assert spoken == [7, 8, 9, 31, 32, 33]


def test_a_cap_holds_inside_a_batch_and_against_stray_times():
    agent = agent_of(["daily_cap"])
    request = {"user": "u", "candidates": IDS, "at": NOON, "may_stay_silent": False}
    assert sum(bool(decision.item) for decision in agent.decide_many([request] * 10)) == 3
    assert ask(agent, 99_999).item
    assert ask(agent, -1).reason == "the daily cap of 3 is reached"


def test_a_failed_delivery_is_given_back():
    agent = agent_of([{"name": "daily_cap", "limit": 1}])
    agent.publish({"type": "delivery", "decision": ask(agent).id, "delivered": False}, at=NOON)
    assert ask(agent, 1).item


def test_quiet_hours_follow_the_profile_and_else_the_fix():
    agent = agent_of()
    tokyo = FIX | {"lat": 35.68, "lon": 139.69}
    assert "quiet hours" in agent.publish(tokyo, at=NOON).holds[0].reason
    assert "quiet hours" in ask(agent).reason
    agent.publish({"type": "profile", "user": "u", "timezone": "Europe/London"}, at=NOON)
    assert ask(agent).item


@pytest.mark.parametrize("guard", [{"name": "daily_cap", "limit": 1}, {"name": "quiet_hours", "start": 11}])
def test_a_hold_ends_with_its_cause(guard):
    agent = agent_of([guard])
    decision = ask(agent)
    assert agent.publish(FIX, at=NOON).holds
    causes = [{"type": "profile", "user": "u", "timezone": "America/Los_Angeles"}]
    if decision.item:
        causes = [{"type": "delivery", "decision": decision.id, "delivered": False}]
    assert agent.publish([*causes, FIX], at=NOON + timedelta(seconds=1)).decisions


def test_quiet_hours_within_a_day():
    agent = agent_of([{"name": "quiet_hours", "start": 13, "end": "14:30"}])
    assert [bool(ask(agent, hours).item) for hours in (0.9, 1, 2.4, 2.5, 12)] == [
        True,
        False,
        False,
        True,
        True,
    ]


@pytest.mark.parametrize("wish", [{"opt_out": True}, {"snooze_until": NOON + timedelta(hours=2)}])
def test_consent_holds_without_guards_and_against_urgency_but_not_when_asked(wish):
    agent = agent_of([], [*PLACES, {"id": "alarm", "urgent": True}])
    agent.publish({"type": "profile", "user": "u"} | wish, at=NOON)
    assert not agent.publish(FIX, at=NOON).decisions
    assert not ask(agent, 1).item
    assert ask(agent, 1, asked=True).item
    assert bool(ask(agent, 2).item) == ("snooze_until" in wish)


def test_a_refused_item_rests_for_a_month():
    agent = agent_of(["no_repeat"])
    agent.feedback(ask(agent, 0, ["p0"]).id, outcome="refused")
    decision = ask(agent, 29 * 24, ["p0", "p1"])
    assert (decision.item, decision.probability, decision.vetoes) == ("p1", 1, {"p0": "lately refused"})
    assert ask(agent, 30 * 24, ["p0"]).item


def test_opening_hours_are_those_of_the_place():
    nine_to_five = {"opening_hours": "Mo-Fr 09:00-17:00"}
    items = [
        {"id": "here", "lat": 40.75, "lon": -73.99} | nine_to_five,
        {"id": "paris", "lat": 48.85, "lon": 2.35} | nine_to_five,
        {"id": "hotline"} | nine_to_five,
        {"id": "unreadable", "opening_hours": "ask the cat"},
    ]
    agent = agent_of(["opening_hours"], items)
    ids = [item["id"] for item in items]
    assert list(ask(agent, 0, ids).vetoes) == ["paris"]
    assert ask(agent, 6, ids).candidates == ["unreadable"]


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [({"accuracy": 3000}, "not accurate"), ({"at": NOON - timedelta(minutes=11)}, "minutes old")],
)
def test_a_vague_or_stale_fix_suggests_nothing(flaw, reason):
    step = agent_of().publish(FIX | flaw, at=NOON)
    assert not step.decisions
    assert reason in step.holds[0].reason


def test_a_jittery_stay_is_one_visit_and_walking_on_is_another():
    agent, rng, decisions = agent_of(["jitter"]), random.Random(0), 0
    for second in range(0, 1200, 10):
        noise = {"lat": rng.gauss(40.75, 2.5e-4), "lon": rng.gauss(-73.99, 3e-4), "accuracy": 30}
        decisions += len(agent.publish(FIX | noise, at=NOON + timedelta(seconds=second)).decisions)
    assert decisions == 1
    assert agent.publish(FIX | {"lat": 40.753}, at=NOON + timedelta(minutes=25)).decisions


def test_a_guard_that_fails_vetoes_and_harms_nothing_else():
    class Fussy(Guard):
        def veto(self, occasion, item, memo):
            return 1 / 0 if item.id == "a" else None

    class Plugin:
        @hookimpl
        def betimes_guards(self):
            return {"fussy": Fussy}

    registry = Registry()
    registry.add("test", Plugin())
    engine = Engine(
        Settings(learner="random", guards=["fussy"]), items=[Item("a"), Item("b")], registry=registry
    )
    (decision,) = engine.step(0, [Request("u", ["a", "b"], may_stay_silent=False)]).replies
    assert (decision.item, decision.vetoes) == ("b", {"a": "the guard fussy failed with ZeroDivisionError"})
