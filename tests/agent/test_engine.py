"""Events in, decisions out, and each suggestion settled once."""

import gc
import json
import tracemalloc

import pytest

from betimes.agent.engine import Engine
from betimes.agent.settings import Settings
from betimes.plugins.contracts.events import (
    ContextChange,
    Credit,
    Delivery,
    Erasure,
    Feedback,
    ItemChange,
    Location,
    Profile,
    Request,
)
from betimes.plugins.contracts.item import Item
from betimes.plugins.registry import Registry
from betimes.policies.engagement.chance import Chance

NOON = 1_748_966_400.0  # a Tuesday in New York
HERE = (40.75, -73.99)
CAFE = Item("cafe", name="Café $name <b>", lat=40.752, lon=-73.99)
BAR = Item("bar", lat=40.753, lon=-73.99)
REGISTRY = Registry()


class Eager(Chance):
    def decide(self, queries):
        return super().decide(
            [q._replace(candidates=q.candidates[:1], may_stay_silent=False) for q in queries]
        )


def engine_of(items=(CAFE, BAR), durable=True, **settings):
    return Engine(Settings(**settings), items=items, learner=Eager(), registry=REGISTRY, durable=durable)


def calls(step):
    return [(entry.call, *entry.args[:2]) for entry in step.changes.journal]


def ends(step):
    return [(each.outcome, each.reward, each.cause) for each in step.settlements]


@pytest.fixture
def engine():
    """With suggestion d0 of the café open."""
    engine = engine_of()
    assert engine.step(NOON, [Location("ann", *HERE)]).acts[0].decision == "d0"
    return engine


def test_a_fix_leads_to_an_act_in_the_users_language_and_names_stay_text():
    step = engine_of().step(
        NOON, [Profile("ann", language="de_AT", channel="sms"), Location("ann", *HERE, speed=1.3)]
    )
    (act,) = step.acts
    assert (act.text, act.channel) == ("Café $name <b> ist 220 m entfernt. Lust darauf?", "sms")
    assert [button.payload for button in act.buttons] == ["accepted:d0", "refused:d0"]
    assert step.decisions[0].context == {
        "hour": 12,
        "daypart": "midday",
        "weekday": "tue",
        "motion": "walking",
    }
    assert step.origins == [1]
    assert "40.75" not in json.dumps(step.decisions[0].record())


def test_no_distance_is_claimed_from_an_old_fix(engine):
    (decision,) = engine.step(NOON + 7200, [Request("ann", asked=True)]).replies
    assert engine.act(decision).text == "How about bar?"


def test_an_answer_counts_once(engine):
    step = engine.step(NOON + 9, [Feedback("d0", outcome="refused"), Feedback("d0", outcome="accepted")])
    assert ends(step) == [("refused", -0.3, "answer")]
    assert calls(step) == [("learn", 0, -0.3)]
    assert step.skipped == [(1, "not open")]
    assert engine.deadline is None


def test_silence_after_delivery_is_learned_and_a_later_answer_is_not(engine):
    engine.step(NOON + 60, [Delivery("d0")])
    engine.step(NOON + 900, [Delivery("d0")])
    assert engine.deadline == NOON + 60 + 1800
    step = engine.step(engine.deadline, [Feedback("d0", 1.0)])
    assert ends(step) == [("ignored", -0.1, "timeout")]


@pytest.mark.parametrize(("after", "events"), [(1800, []), (1, [Delivery("d0", False)])])
def test_an_unconfirmed_or_failed_delivery_teaches_nothing(engine, after, events):
    step = engine.step(NOON + after, events)
    assert [end[:2] for end in ends(step)] == [("undelivered", None)]
    assert calls(step) == [("drop", 0)]


def test_nobody_answers_for_another(engine):
    step = engine.step(NOON, [Feedback("d0", 1.0, user="eve"), Delivery("d0", False, user="eve")])
    assert not step.settlements


@pytest.mark.parametrize(
    ("delivered", "stops", "accepted"),
    [(True, [40.752] * 3, True), (False, [40.752] * 3, False), (True, [40.752, 40.755, 40.752], False)],
)
def test_going_there_and_staying_accepts(engine, delivered, stops, accepted):
    engine.step(NOON, [Delivery("d0")] * delivered)
    steps = [engine.step(NOON + 100 * n, [Location("ann", lat, -73.99)]) for n, lat in enumerate(stops, 1)]
    assert [end for step in steps for end in ends(step)] == [("accepted", 1, "visit")] * accepted


def test_staying_where_one_already_was_accepts_nothing():
    engine = engine_of()
    engine.step(NOON, [Location("ann", CAFE.lat, CAFE.lon), Delivery("d0")])
    assert not any(
        engine.step(NOON + t, [Location("ann", CAFE.lat, CAFE.lon)]).settlements for t in (9, 400, 900)
    )


def test_a_dialog_credits_the_place_it_ended_on(engine):
    step = engine.step(
        NOON + 5, [Feedback("d0", outcome="accepted", item="bar"), Credit("bob", "cafe", id="x")]
    )
    assert calls(step) == [
        ("drop", 0),
        ("impose", 1, ["bar"]),
        ("learn", 1, 1),
        ("impose", 2, ["cafe"]),
        ("learn", 2, 1),
    ]
    assert [each.item for each in step.settlements] == ["bar", "cafe"]
    assert engine.step(NOON + 6, [Credit("bob", "cafe", id="x")]).skipped == [(0, "duplicate")]


def test_duplicate_and_late_events_are_passed_over():
    engine = engine_of(guards=[])
    events = [
        Location("ann", *HERE, id="a"),
        Location("ann", 1, 1, id="a"),
        Location("ann", 2, 2, at=NOON - 5),
        Location("bob", *HERE, id="a"),
        ContextChange("bob", {"sky": "clear"}),
        ContextChange("bob", {"sky": "rain"}, at=NOON - 5),
        Profile("bob", opt_out=True),
        Profile("bob", opt_out=False, language="fr", at=NOON - 5),
    ]
    assert engine.step(NOON, events).skipped == [(1, "duplicate"), (2, "late"), (5, "late")]
    assert engine.users["ann"].fix[:2] == HERE
    assert (engine.users["bob"].opt_out, engine.users["bob"].language) == (True, "fr")


def test_a_far_future_event_moves_no_clock(engine):
    step = engine.step(NOON + 1, [Location("bob", 0, 0, at=NOON * 2)])
    assert not step.settlements
    assert engine.step(NOON + 2, [Location("bob", *HERE)]).acts


def test_context_makes_a_warning_eligible_until_it_expires():
    jam = Item(
        "jam", name="Jam ahead", when={"motion": "driving", "road": "A1"}, urgent=True, expires=NOON + 600
    )
    engine = engine_of([jam, CAFE])
    assert engine.step(NOON, [Location("ann", *HERE, speed=20)]).acts[0].item == "cafe"
    (act,) = engine.step(NOON + 60, [ContextChange("ann", {"road": "A1"})]).acts
    assert (act.text, act.expires) == ("Jam ahead", NOON + 600)
    assert not engine.step(NOON + 70, [ContextChange("ann", {"road": "A1"})]).decisions
    assert not engine.step(NOON + 600, [ContextChange("bob", {"road": "A1", "motion": "driving"})]).decisions
    assert engine.step(NOON + 600, [Request("bob", ["jam"])]).replies[0].vetoes == {"jam": "expired"}
    assert engine.step(NOON + 2 * 86_400).changes.items == {"jam": None}


def test_context_lapses_and_can_be_withdrawn():
    engine = engine_of(guards=[])
    engine.step(NOON, [ContextChange("ann", {"a": 1}, ttl=10), ContextChange("ann", {"b": 2, "c": 3})])
    step = engine.step(NOON + 11, [ContextChange("ann", {"b": None}), Request("ann", ["bar"], {"d": 4})])
    assert step.replies[0].context == {"c": 3, "d": 4}


def test_a_personal_reminder_reaches_its_user_alone():
    engine = engine_of([Item("pills", user="ann")], guards=[])
    step = engine.step(NOON, [Location("bob", *HERE), Request("bob", ["pills"]), Location("ann", *HERE)])
    assert [(decision.user, decision.item) for decision in step.decisions] == [
        ("bob", None),
        ("ann", "pills"),
    ]


def test_a_dense_catalog_gives_the_nearest_that_pass():
    hours = ["off"] * 12 + ["24/7"] * 500
    items = [Item(f"p{n}", lat=40.75 + n * 1e-6, lon=-73.99, opening_hours=h) for n, h in enumerate(hours)]
    (decision,) = (
        engine_of(items, nearby={"max_candidates": 5}).step(NOON, [Location("ann", *HERE)]).decisions
    )
    assert decision.candidates == [f"p{n}" for n in range(12, 17)]


def test_shadow_mode_sends_and_learns_nothing_but_records_the_visit():
    engine = engine_of(shadow=True)
    step = engine.step(
        NOON, [Location("ann", *HERE), Profile("tester", test=True), Location("tester", *HERE)]
    )
    assert [(d.item, d.chosen, d.mode) for d in step.decisions] == [
        (None, "cafe", "shadow"),
        ("cafe", "cafe", "live"),
    ]
    assert [act.user for act in step.acts] == ["tester"]
    engine.step(NOON + 100, [Location("ann", CAFE.lat, CAFE.lon)])
    step = engine.step(NOON + 400, [Location("ann", CAFE.lat, CAFE.lon)])
    assert (ends(step), calls(step)) == ([("accepted", 1, "visit")], [])


def test_the_holdout_is_a_steady_share_of_users():
    requests = [Request(f"u{n}", ["bar"]) for n in range(2000)]
    modes = [d.mode for d in engine_of(guards=[], holdout=0.2).step(NOON, requests * 2).replies]
    assert modes[:2000] == modes[2000:]
    assert modes.count("holdout") / 4000 == pytest.approx(0.2, abs=0.03)


def test_erasure_leaves_nothing_even_within_a_batch(engine):
    events = [ItemChange([Item("note", user="ann")]), ContextChange("ann", {"mood": "low"}), Erasure("ann")]
    step = engine.step(NOON + 1, events)
    assert (step.changes.erased, step.changes.users, step.changes.open) == (["ann"], {}, {"d0": None})
    assert calls(step) == [("forget",)]
    assert engine.export_user("ann") is None
    assert b"ann" not in b"".join(engine.save().values())


def test_shards_and_restarts_never_share_a_number():
    def shard(n):
        return Engine(Settings(guards=[]), items=[BAR], learner=Eager(), registry=REGISTRY, shard=n, shards=3)

    ids = []
    for start in (None, 10):
        for engine in map(shard, range(3)):
            if start:
                engine.restore(start, [], [])
            ids += [d.id for d in engine.step(NOON, [Request("ann", ["bar"])] * 2).replies]
    assert sorted(int(id[1:]) for id in ids) == [*range(6), *range(10, 16)]


def test_opt_outs_outlast_the_limit_on_users():
    engine = engine_of(durable=False, max_users=5)
    engine.step(NOON, [Profile("ann", opt_out=True)])
    for n in range(30):
        engine.step(NOON, [Location(f"u{n}", 0, 0)])
    assert len(engine.users) == 5
    assert not engine.step(NOON, [Location("ann", *HERE)]).decisions


@pytest.mark.parametrize("durable", [False, True])
def test_memory_is_flat_when_users_come_and_go_and_nobody_answers(durable):
    engine = engine_of(durable=durable, max_users=100, answers={"max_open_requests": 50})

    def held_after(rounds):
        for n in rounds:
            engine.step(NOON + n * 60, [Location(f"u{n}", *HERE), Request(f"v{n}", ["bar"], asked=True)])
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(range(100))
    tracemalloc.start()
    try:
        early, late = held_after(range(100, 1000)), held_after(range(1000, 3000))
    finally:
        tracemalloc.stop()
    assert late - early < 250_000
