"""Shards and a trainer on PostgreSQL, taken step by step and without Ray."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from betimes.agent.catalog import KEPT_AFTER_EXPIRY
from betimes.agent.cluster import engine, trainer
from betimes.agent.cluster.catalog import change_items, drop_notices
from betimes.agent.cluster.engine import ShardEngine
from betimes.agent.cluster.plan import digest, settle
from betimes.agent.cluster.settings import for_actors, for_cluster
from betimes.agent.cluster.trainer import Trainer
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.settings import load_settings
from betimes.agent.store import schema
from betimes.agent.store.database import Database, StoreError, StoreTaken
from betimes.agent.store.durable import DurableEngine
from betimes.plugins.contracts.events import Erasure, Feedback, ItemChange, Profile, Request
from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Query

pytestmark = pytest.mark.slow

NOW = 1_900_000_000.0
ITEMS = [Item("good", keywords=("jazz",)), Item("bad", keywords=("polka",))]


class Cluster:
    def __init__(self, stack, settings):
        self.stack = stack
        self.settings = for_actors(for_cluster(load_settings(settings, ServiceSettings)))
        self.database = stack.enter_context(Database(self.settings.store))
        self.refits = stack.enter_context(ThreadPoolExecutor(1))
        self.change(put=ITEMS)
        self.divide(2)

    def divide(self, shards):
        self.plan = settle(self.database, digest(self.settings), shards)
        self.shards = [self.open(shard) for shard in range(shards)]
        self.trainer = self.new_trainer()

    def open(self, shard):
        store = ShardEngine(self.settings, self.plan, shard)
        self.stack.callback(store._release)
        return store

    def new_trainer(self):
        return Trainer(self.database, self.settings, self.plan, self.refits)

    def change(self, **change):
        change_items(self.database, [ItemChange(**change)])

    def users_of(self, shard):
        names = (f"person{number}x" for number in itertools.count())
        return (name for name in names if self.plan.shard_of(name) == shard)

    def step(self, user, *events):
        return self.shards[self.plan.shard_of(user)].step(NOW, events)

    def teach(self, user, item="good", reward=1.0):
        (decision,) = self.step(user, Request(user, [item], may_stay_silent=False)).decisions
        self.step(user, Feedback(decision.id, reward))
        return self.shards[0].records.decision(decision.id)

    def tally(self, user):
        export = self.shards[self.plan.shard_of(user)].export_user(user)
        return [taste["mean"] for taste in export["tastes"]]

    def train(self):
        self.trainer.advance()
        self.refits.submit(int).result()  # after any refit
        self.trainer.advance()
        for shard in self.shards:
            shard.follow()

    def dump(self):
        with self.database.reading() as connection:
            tables = schema.metadata.tables.values()
            return repr([tuple(row) for table in tables for row in connection.execute(table.select())])


@pytest.fixture
def start(postgres_url, monkeypatch):
    monkeypatch.setattr(engine, "ADOPTING_SHARE", 1e9)
    with ExitStack() as stack:
        yield lambda **settings: Cluster(stack, {"store": postgres_url, "guards": [], **settings})


@pytest.fixture
def cluster(start, tally):
    return start(**tally)


def test_a_shard_that_has_been_replaced_can_write_nothing(cluster):
    user, old = next(cluster.users_of(0)), cluster.shards[0]
    cluster.teach(user)
    cluster.shards[0] = cluster.open(0)
    with pytest.raises(StoreTaken):
        old.step(NOW, [Request(user, ["good"])])
    assert len(old.records.recent()) == 1
    cluster.teach(user)
    assert cluster.tally(user) == [2, 2]


def test_a_trainer_that_has_been_replaced_can_publish_nothing(cluster):
    cluster.teach("ann")
    cluster.new_trainer()
    with pytest.raises(StoreTaken):
        cluster.trainer.advance()
    cluster.shards[0].follow()
    assert cluster.teach(next(cluster.users_of(0)))["version"] == 0


def test_another_number_of_shards_fences_the_old_ones_and_keeps_what_was_learned(cluster):
    users = [f"user{number}" for number in range(12)]
    ids = [cluster.teach(user)["id"] for user in users]
    old_plan, old_shard, old_trainer = cluster.plan, cluster.shards[1], cluster.trainer
    cluster.divide(3)
    for attempt in (
        old_shard.commit,
        old_trainer.advance,
        lambda: ShardEngine(cluster.settings, old_plan, 0),
    ):
        with pytest.raises(StoreTaken):
            attempt()
    ids += [cluster.teach(user)["id"] for user in users]
    assert len(set(ids)) == 24
    assert [cluster.tally(user) for user in users] == [[2, 2]] * 12


def test_a_single_process_takes_the_store_only_after_the_cluster(cluster):
    cluster.teach("ann")
    with pytest.raises(StoreTaken):
        DurableEngine(cluster.settings)
    for shard in cluster.shards:
        shard.close()
    single = DurableEngine(cluster.settings)
    assert [taste["mean"] for taste in single.export_user("ann")["tastes"]] == [1, 1]
    with pytest.raises(StoreError, match="Another process"):
        cluster.open(0)
    single.step(NOW, [Profile("ann")])
    single.close()


def test_versions_go_on_from_one_trainer_to_the_next(cluster):
    versions = []
    for _ in range(3):
        versions.append(cluster.teach("ann")["version"])
        cluster.trainer = cluster.new_trainer()
        cluster.train()
    assert versions == [0, 1, 2]


def test_the_trainer_waits_for_an_entry_that_commits_late(cluster):
    slow, quick = next(cluster.users_of(0)), next(cluster.users_of(1))
    store, advancing = cluster.shards[0], []

    def overtake(_):
        cluster.teach(quick)
        advancing.append(cluster.refits.submit(cluster.trainer.advance))
        time.sleep(0.5)

    (decision,) = store.engine.step(NOW, [Request(slow, ["good"], may_stay_silent=False)]).decisions
    store.engine.step(NOW, [Feedback(decision.id, 1.0)])
    store.commit(overtake)
    advancing[0].result()
    assert cluster.trainer.pupil.learner.totals == {slow: [1, 1], quick: [1, 1]}


def test_the_trainer_holds_only_the_latest_entries(cluster, monkeypatch):
    monkeypatch.setattr(trainer, "SPAN", 4)
    for number in range(20):
        cluster.teach(f"user{number}")
        cluster.trainer.advance()
        assert f"user{number}" in cluster.trainer.pupil.learner.totals
        assert len(cluster.trainer.pupil.learner.totals) <= 4


@pytest.mark.parametrize("notices", ["kept", "dropped"])
def test_shards_follow_the_catalog(cluster, notices):
    owner = next(cluster.users_of(1))
    cluster.change(put=[Item("new"), Item("own", user=owner)])
    cluster.shards[0].follow()
    cluster.change(remove=["bad"])
    if notices == "dropped":
        with cluster.database.transaction() as connection:
            drop_notices(connection, 10)
    cluster.train()
    first, second = (shard.engine.catalog for shard in cluster.shards)
    assert (set(first.items), set(second.items)) == ({"good", "new"}, {"good", "new", "own"})
    assert first.version == second.version


def test_a_catalog_that_is_sent_again_changes_nothing(cluster):
    before = cluster.dump()
    cluster.change(put=ITEMS)
    assert cluster.dump() == before


def test_an_expiry_spares_an_item_that_was_just_renewed(cluster):
    cluster.change(put=[Item("offer", expires=NOW - KEPT_AFTER_EXPIRY)])
    cluster.train()
    cluster.change(put=[renewed := Item("offer", expires=NOW + 60)])
    with pytest.raises(StoreError):
        cluster.shards[0].step(NOW)
    cluster.shards[0].step(NOW)
    assert cluster.shards[0].records.item("offer") == renewed


def test_an_erasure_takes_an_item_that_the_shard_has_not_heard_of(cluster):
    cluster.change(put=[Item("diary", user="Zebedee")])
    with pytest.raises(StoreError):
        cluster.step("Zebedee", Erasure("Zebedee"))
    cluster.step("Zebedee", Erasure("Zebedee"))
    cluster.train()
    assert "diary" not in cluster.dump() and "Zebedee" not in cluster.dump()


def test_what_one_shard_learns_reaches_the_other_and_outlasts_a_restart(start):
    cluster = start()
    stranger = Query(0, next(cluster.users_of(1)), ["good", "bad"], {}, NOW, False)

    def lead():
        good, bad = cluster.shards[1].engine.learner.assess([stranger])[0].means
        return good - bad

    for user in itertools.islice(cluster.users_of(0), 12):
        cluster.teach(user, "good", 1.0)
        cluster.teach(user, "bad", 0.0)
    assert abs(lead()) < 0.05
    cluster.train()
    assert lead() > 0.5
    cluster.shards[1] = cluster.open(1)
    assert lead() > 0.5


def test_a_shard_replays_choices_of_an_item_that_its_snapshot_passed_over(start):
    cluster = start()
    user = next(cluster.users_of(0))
    cluster.change(put=[Item("new")])
    cluster.shards[0].commit(snapshot=True)
    cluster.shards[0].follow()
    cluster.teach(user, "new")
    tastes = cluster.tally(user)
    cluster.shards[0] = cluster.open(0)
    assert cluster.tally(user) == pytest.approx(tastes)


def test_an_erased_user_is_in_no_shard_no_table_and_not_in_the_trainer(start):
    cluster = start()
    user, other = next(cluster.users_of(0)), next(cluster.users_of(1))
    cluster.change(put=[Item("diary", keywords=("secret",), user=user)])
    cluster.train()
    cluster.step(user, Profile(user, features={"diet": "halal"}))
    for who, item in ((user, "diary"), (user, "good"), (other, "good")):
        cluster.teach(who, item)
    cluster.step(user, Request(user, ["good"], may_stay_silent=False))
    cluster.shards[1] = cluster.open(1)  # it replays the journal, and must pass over the diary
    cluster.train()

    def held():
        learners = [cluster.trainer.pupil.learner, *(shard.engine.learner for shard in cluster.shards)]
        states = [*(b"".join(learner.save().values()) for learner in learners), cluster.dump().encode()]
        return [any(word.encode() in state for word in (user, "diary", "secret")) for state in states]

    assert held() == [True, True, False, True]
    cluster.step(user, Erasure(user))
    cluster.train()
    assert held() == [False] * 4
    assert other in cluster.trainer.pupil.users
    cluster.teach(user)
    cluster.train()
    assert len(cluster.shards[0].export_user(user)["decisions"]) == 1
