"""Neither batching nor a restart changes any decision."""

import hashlib
import json
import random

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes.agent.engine import Engine, make_learner
from betimes.agent.journal import replay
from betimes.agent.parsing import parse_item
from betimes.agent.settings import Settings
from betimes.agent.users import User
from betimes.plugins.contracts.events import (
    ContextChange,
    Credit,
    Delivery,
    Feedback,
    ItemChange,
    Knowledge,
    Location,
    Profile,
    Request,
)
from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Fact
from betimes.plugins.registry import Registry
from betimes.policies.engagement.chance import Chance

ITEMS = [Item(f"p{n}", lat=40.75 + n * 0.001, lon=-73.99) for n in range(6)]
REGISTRY = Registry()
SETTINGS = [
    Settings(guards={"min_gap": {"minutes": 3}, "daily_cap": {"limit": 6}}, answers={"window_minutes": 12}),
    Settings(guards=[], holdout=0.5),
    Settings(guards=[]),
]


class Sensitive(Chance):
    """Its every choice depends on all the calls so far, and on their order."""

    def __init__(self):
        self.seed, self.open = "", set()

    def absorb(self, *call):
        self.seed = hashlib.sha1(json.dumps([self.seed, call], default=dict).encode()).hexdigest()

    def decide(self, queries):
        choices = []
        for query in queries:
            choices += super().decide([query])
            self.impose([query], [choices[-1].item])
        return choices

    def impose(self, queries, items):
        for query, item in zip(queries, items, strict=True):
            self.absorb(query, item)
            self.open |= {query.number} if item else set()

    def learn(self, answers):
        for answer in answers:
            self.open.remove(answer.number)
            self.absorb(answer)

    def drop(self, numbers):
        self.open -= set(numbers)

    def notice(self, *call):
        self.absorb(call)

    def put_facts(self, facts):
        self.absorb(facts)

    def put_items(self, items):
        self.absorb(repr(items))

    def put_profile(self, user, profile, *, test=False):
        self.absorb(user, profile, test)

    def save(self):
        return {"all": orjson.dumps([self.seed, sorted(self.open)])}

    def load(self, state):
        self.seed, numbers = orjson.loads(state["all"])
        self.open = set(numbers)


def script(seed):
    rng = random.Random(seed)

    def event(tick):
        user, item, decision = rng.choice("abc"), rng.choice(ITEMS), f"d{rng.randrange(tick // 2, tick + 3)}"
        return rng.choice(
            [
                *[Location(user, item.lat, item.lon, id=str(rng.randrange(60)))] * 5,
                *[Request(user, [item.id, "extra"], {"x": rng.random()})] * 2,
                *[Delivery(decision, rng.random() < 0.8)] * 3,
                Feedback(decision, rng.uniform(-1, 1)),
                Feedback(decision, outcome="accepted", item=item.id),
                ContextChange(user, {"sky": rng.choice(["rain", "sun", None])}),
                Profile(user, features={"age": rng.randrange(3)}, opt_out=rng.random() < 0.1),
                Credit(user, item.id),
                Knowledge(user, [Fact(user, "likes", "jazz")]),
                ItemChange([Item("extra", when={"sky": "rain"})], ["extra"] * rng.randrange(2)),
            ]
        )

    return [
        (1_748_966_400.0 + 200 * tick, [event(tick) for _ in range(rng.randrange(8))]) for tick in range(25)
    ]


def sensitive(config):
    return Sensitive()


def bandit(config):
    return make_learner(config, REGISTRY, seed=0)


class Batched:
    def __init__(self, config, make=sensitive):
        self.config, self.make = config, make
        self.engine = self.new_engine(ITEMS, self.new_learner())

    def new_learner(self):
        learner = self.make(self.config)
        learner.put_items(ITEMS)
        return learner

    def new_engine(self, items, learner, durable=False):
        return Engine(self.config, items=items, learner=learner, registry=REGISTRY, durable=durable)

    def steps(self, now, events):
        return [self.engine.step(now, events)]


class OneByOne(Batched):
    def steps(self, now, events):
        return [self.engine.step(now), *(self.engine.step(now, [event]) for event in events)]


class Reloaded(Batched):
    def steps(self, now, events):
        saved, self.engine = self.engine.save(), self.new_engine((), self.make(self.config))
        self.engine.load(saved)
        return super().steps(now, events)


class Stored(Batched):
    """Starts anew for each step, from nothing but the changes that earlier steps reported."""

    def __init__(self, *setup):
        super().__init__(*setup)
        self.number, self.journal = 0, []
        self.users, self.open = {}, {}
        self.items = {item.id: item for item in ITEMS}

    def steps(self, now, events):
        learner = self.new_learner()
        replay(learner, self.journal)
        engine = self.new_engine([parse_item(item) for item in self.items.values() if item], learner, True)
        waiting = [record for record in self.open.values() if record]
        engine.restore(self.number, waiting, [self.users[record["user"]] for record in waiting])
        engine.restore_users(self.users[id] for id in engine.missing(events) if id in self.users)
        step = engine.step(now, events)
        changes = orjson.loads(orjson.dumps(step.changes, default=list))
        self.number = changes["number"]
        self.journal += changes["journal"]
        for table in ("users", "open", "items"):
            getattr(self, table).update(changes[table])
        for id, record in self.users.items():
            user, digests = User.from_record(record), [d for who, d in changes["event_ids"] if who == id]
            user.catch_up(changes["positions"].get(id, user.position), digests)
            self.users[id] = user.record()
        return [step]


def story(player, seed):
    steps = [step for now, events in script(seed) for step in player.steps(now, events)]
    return (
        [decision.record() for step in steps for decision in step.decisions],
        [settlement for step in steps for settlement in step.settlements],
        [hold for step in steps for hold in step.holds],
        [act for step in steps for act in step.acts],
    )


@pytest.mark.parametrize("player", [OneByOne, Reloaded, Stored])
@settings(max_examples=25, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6), config=st.sampled_from(SETTINGS))
def test_the_story_is_the_same(player, seed, config):
    decisions, settlements, *_ = expected = story(Batched(config), seed)
    assert decisions
    assert len({settlement.decision for settlement in settlements}) == len(settlements)
    assert story(player(config), seed) == expected


@pytest.mark.slow
@pytest.mark.parametrize("player", [OneByOne, Reloaded, Stored])
def test_the_story_is_the_same_with_the_default_learner(player):
    assert story(player(SETTINGS[2], bandit), 1) == story(Batched(SETTINGS[2], bandit), 1)
