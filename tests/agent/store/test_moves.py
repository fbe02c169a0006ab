import random
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from betimes.agent.engine import Engine
from betimes.agent.settings import Settings, load_settings
from betimes.agent.store import moves, schema
from betimes.agent.store.durable import DurableEngine
from betimes.agent.store.retention import delete_older
from betimes.plugins.contracts.events import Erasure, Location, Profile
from betimes.plugins.contracts.item import Item

NIGHT = 86_400 * 20_000.0  # in quiet hours a fix changes nothing but the position
USERS = [f"u{number}" for number in range(40)]
ITEMS = [Item("far", lat=50.0, lon=50.0)]


class Crowd:
    """Plays the same events to an engine in memory and to the shards of a store that can afford few rows."""

    def __init__(self, config, clock):
        self.config, self.clock, self.shards, self.at = config, clock, [], NIGHT
        self.truth = Engine(load_settings(config | {"store": None}, Settings), items=ITEMS)
        self.crash()

    def crash(self, shards=1, **settings):
        for shard in self.shards:
            shard._release()
        settings = load_settings(self.config | settings, Settings)
        self.shards = [
            DurableEngine(settings, items=ITEMS, background=True, shard=shard, shards=shards)
            for shard in range(shards)
        ]

    def step(self, events, seconds=0.001):
        self.at, self.clock.now = self.at + 1, self.clock.now + seconds
        self.truth.step(self.at, events)
        for shard in self.shards:
            shard.step(self.at, [event for event in events if schema.bucket_of(event.user) in shard.buckets])

    def walk(self, lat, seconds=0.001):
        self.step([Location(user, lat, 1.0) for user in USERS], seconds)

    def stored(self):
        with self.shards[0].database.reading() as connection:
            columns = schema.moves.c.data, schema.users.c.state
            return [b"".join(connection.scalars(sa.select(column))) for column in columns]

    def check(self):
        for user in USERS:
            (shard,) = (shard for shard in self.shards if schema.bucket_of(user) in shard.buckets)
            ours, theirs = (
                export and {key: export["state"].get(key) for key in ("fix", "speed", "recent_ids")}
                for export in (shard.export_user(user), self.truth.export_user(user))
            )
            assert ours == theirs


@pytest.fixture
def crowd(store, tally, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(moves, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(moves, "FEW", 1)
    monkeypatch.setattr(moves, "RATE", 4)
    crowd = Crowd(tally | {"store": store}, clock)
    yield crowd
    for shard in crowd.shards:
        shard._release()


@pytest.mark.parametrize("seed", range(3))
def test_no_fix_or_id_is_lost_to_crashes_unloading_or_new_shards(crowd, seed):
    chance, deferred = random.Random(seed), 0
    for _ in range(120):
        events = [
            Location(
                user, 1 + chance.random() / 100, 1.0, id=chance.choice([None, str(chance.randrange(40))])
            )
            for user in chance.choices(USERS, k=chance.choice([0, 2, 30]))
        ]
        if chance.random() < 0.2:
            events.insert(len(events) // 2, Profile(chance.choice(USERS), opt_out=chance.random() < 0.5))
        if chance.random() < 0.03:
            events.insert(len(events) // 2, Erasure(chance.choice(USERS)))
        crowd.step(events, chance.choice([0.01, 0.5, 8]))
        if chance.random() < 0.06:
            deferred += bool(crowd.stored()[0])
            crowd.crash(chance.choice([1, 2, 3]), max_users=chance.choice([10, 100]))
            crowd.check()
    assert deferred


def test_under_lasting_load_no_track_builds_up(crowd):
    for second in range(100):
        crowd.walk(round(1.1111 + second / 100, 4), seconds=1)
    log, rows = crowd.stored()
    assert b"2.1011," in log and b"2.1011," not in rows
    assert all(f"{1.1111 + second / 100:.4f},".encode() not in log + rows for second in range(50))


def test_the_moves_go_once_the_load_has(crowd):
    for lat in (1.1111, 1.2222, 1.3333):
        crowd.walk(lat)
    assert b"1.2222," in crowd.stored()[0]
    for _ in range(2 * (moves.GATHERING + moves.CATCHING_UP)):
        crowd.step([], 0.5)
    log, rows = crowd.stored()
    assert not log and rows.count(b"1.3333,") == len(USERS)


@pytest.mark.parametrize(
    "end", [lambda crowd: crowd.step([Erasure("u7")]), lambda crowd: crowd.shards[0].close()]
)
def test_an_erasure_or_a_clean_stop_leaves_no_moves(crowd, end):
    for lat in (1.1111, 1.2222):
        crowd.walk(lat)
    assert b'"u7"' in crowd.stored()[0]
    end(crowd)
    assert not crowd.stored()[0]
    crowd.crash()
    crowd.check()


def test_retention_spares_those_whose_only_news_is_a_move(crowd):
    crowd.walk(1.1111)
    crowd.walk(1.2222)
    while delete_older(crowd.shards[0], 1e10):
        pass
    crowd.check()
