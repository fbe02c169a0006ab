import math
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from click.testing import CliRunner

from betimes import Agent
from betimes.agent.settings import Settings, load_settings
from betimes.agent.store import learning, schema, snapshot
from betimes.agent.store.backup import copy_store
from betimes.agent.store.database import Database, StoreError, StoreTaken
from betimes.agent.store.durable import DurableEngine
from betimes.agent.store.records import Records
from betimes.agent.store.retention import delete_older
from betimes.cli import main
from betimes.plugins.contracts.events import (
    ContextChange,
    Erasure,
    Feedback,
    ItemChange,
    Location,
    Profile,
    Request,
)
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError

ITEMS = [Item("a", keywords=("jazz",)), Item("b", keywords=("tea",)), Item("c", keywords=("jazz", "tea"))]


@pytest.fixture
def start(store, tally):
    opened = []

    def start(settings=(), **options):
        config = tally | {"store": store, "guards": []} | dict(settings)
        opened.append(DurableEngine(load_settings(config, Settings), **{"items": ITEMS} | options))
        return opened[-1]

    yield start
    for engine in opened:
        crash(engine)


def crash(durable):
    """Let go of the store with no last snapshot."""
    durable._release()


def ask(durable, user="ann"):
    return durable.step(None, [Request(user, ["a"], may_stay_silent=False, at=1e9)]).replies[0].id


def teach(durable, user="ann", reward=1):
    durable.step(None, [Feedback(ask(durable, user), reward)])


def learned(durable, user="ann"):
    durable.load_users([user])
    return [taste.mean for taste in durable.engine.learner.tastes(user)]


def count(durable, table):
    with durable.database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_the_migrations_make_the_schema(store):
    with Database(store) as database, database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_restart_replays_only_the_tail(start, monkeypatch):
    monkeypatch.setattr(learning, "DUE", {8: 1e9})
    first = start()
    for _ in range(9):
        teach(first)
    waiting = ask(first)
    crash(first)
    second = start()
    assert (second.learning.tail, learned(second), list(second.engine.users)) == (3, [9, 9], ["ann"])
    assert second.step(None, [Feedback(waiting, 1)]).settlements


@pytest.mark.parametrize("commits", [1, 2, 8])
def test_a_crash_while_a_snapshot_is_written_piece_by_piece_loses_nothing(start, monkeypatch, commits):
    monkeypatch.setattr(snapshot, "PIECE_BYTES", 2)
    monkeypatch.setattr(learning, "DUE", {2: 1e9})
    for life in range(1, 4):
        durable = start({"max_users": 2})
        for _ in range(commits):
            for user in ("ann", "bob", "cy"):
                teach(durable, user)
        assert learned(durable) == learned(durable, "cy") == [life * commits] * 2
        crash(durable)


def test_snapshots_that_follow_one_another_at_once_leave_no_pieces_behind(start, monkeypatch):
    monkeypatch.setattr(snapshot, "PIECE_BYTES", 8)
    monkeypatch.setattr(learning, "DUE", {1: 1e9})
    durable, pieces = start(), []
    for turn in range(150):
        teach(durable, reward=math.sqrt(turn))
        pieces.append(count(durable, schema.snapshots))
    whole = sum(-(-len(part) // 8) for part in durable.engine.learner.save().values())
    assert max(pieces) <= 3 * whole
    crash(durable)
    assert learned(start()) == learned(durable)


def test_idle_users_leave_the_learners_memory_and_come_back_whole(start):
    users = ["ann", "bob", "cy"]
    first = start({"max_users": 1})
    for user in users:
        teach(first, user)
    first.commit(snapshot=True)
    assert list(first.engine.learner.totals) == ["cy"]
    teach(first, "ann")
    teach(first, "cy")  # ann is parked again, in a state that the snapshot must not be replayed onto
    first.step(None, [ItemChange([Item("reminder", user="bob")])])
    crash(first)
    second = start()
    assert [learned(second, user) for user in users] == [[2, 2], [1, 1], [2, 2]]
    second.commit(snapshot=True)
    assert count(second, schema.parked) == 3
    crash(second)
    rebuilt = start({"learner": {"name": "tally", "scale": 10}})
    assert [learned(rebuilt, user) for user in users] == [[2, 20], [1, 10], [2, 20]]


def test_a_failed_commit_leaves_memory_as_the_disk_is(start):
    durable = start()
    id = ask(durable)
    durable.engine.step(None, [Feedback(id, 5)])
    with pytest.raises(StoreError):
        durable.commit(lambda connection: connection.exec_driver_sql("SELECT * FROM nowhere"), snapshot=True)
    assert learned(durable) == [0, 0]
    durable.step(None, [Feedback(id, 1)])
    durable.close()
    assert learned(start()) == [1, 1]


def test_a_user_erased_or_unloaded_before_the_commit_is_not_read_back_stale(start):
    durable = start({"max_users": 1})
    durable.step(None, [Profile("ann", language="fr"), Profile("bob", language="fr")])
    durable.load_users(["ann"])
    durable.engine.step(None, [Profile("ann", language="de"), Erasure("bob"), Profile("cy")])
    assert "ann" not in durable.engine.users
    durable.load_users(["ann", "bob"])
    assert durable.engine.users["ann"].language == "de" and "bob" not in durable.engine.users


def test_the_latest_fix_alone_is_stored_and_ends_with_an_opt_out(start):
    def state(durable):
        return durable.export_user("ann")["state"]

    settings = {"guards": ["min_gap"], "max_users": 1}
    first = start(settings, items=[Item("a", lat=1.0, lon=1.0)])
    teach(first)
    first.step(1e9 + 10, [Location("ann", 1.0001, 1.0)])
    cut = time.time()
    step = first.engine.step(1e9 + 20, [Location("ann", 1.0002, 1.0, 5.0, 2.0)])
    assert not step.changes.users, "a user who is held changes only in their position"
    before = state(first)
    assert (before["fix"], before["speed"]) == ([1.0002, 1.0, 5.0, 1e9 + 20], 2.0)
    assert first.engine.step(1e9 + 20, [Profile("bob")]).unloaded == ["ann"]
    assert state(first) == before
    first.commit()
    while delete_older(first, cut):
        pass
    crash(first)
    second = start(settings, items=None)
    assert state(second) == before
    second.step(1e9 + 30, [Profile("ann", opt_out=True), Location("bob", 1.0, 1.0), Location("cy", 1.0, 1.0)])
    second.step(1e9 + 30, [Erasure("bob"), Erasure("cy")])
    assert count(second, schema.moves) == 0 and "fix" not in state(second)


def test_more_rows_than_fit_one_statement_are_all_written(start):
    durable = start()
    durable.step(1e9, [Location(f"u{number}", number / 10, 1.0) for number in range(300)])
    crash(durable)
    again = start()
    assert [again.export_user(f"u{n}")["state"]["fix"][0] for n in range(300)] == [n / 10 for n in range(300)]


def test_a_changed_learner_is_rebuilt_from_the_log_with_removed_items_and_without_erased_users(start):
    first = start()
    for user in ("ann", "ann", "bob"):
        teach(first, user)
    last = ask(first, "bob")
    first.step(None, [Erasure("bob")])
    first.close()
    second = start({"learner": {"name": "tally", "scale": 10}}, items=[Item("a")])
    assert (learned(second), learned(second, "bob")) == ([2, 20], [0, 0])
    assert second.decision(ask(second))["number"] > int(last.removeprefix(second.engine.prefix))


def test_a_damaged_snapshot_stops_the_start_until_a_rebuild(start):
    first = start()
    teach(first)
    first.commit(snapshot=True)
    first.commit(
        lambda c: c.execute(
            schema.snapshots.update().where(schema.snapshots.c.piece != "header").values(data=b"{}")
        )
    )
    crash(first)
    with pytest.raises(InputError, match="--rebuild"):
        start()
    start(rebuild=True).close()
    assert learned(start()) == [1, 1]


def test_the_catalog_file_wins_only_where_it_changed(start):
    first = start()
    first.step(None, [ItemChange([Item("a", "edited"), Item("b", "edited"), Item("new")], ["c"])])
    first.close()
    second = start(items=[ITEMS[0], Item("b", "refiled"), ITEMS[2]])
    assert second.records.items() == [Item("a", "edited"), Item("b", "refiled"), Item("new")]
    second.close()
    start(items=[ITEMS[0]]).close()
    assert sorted(start(items=None).engine.catalog.items) == ["a", "new"]


def test_a_second_process_is_refused_and_a_new_shard_fences_the_old(start):
    whole = start()
    users = [f"u{number}" for number in range(8)]
    for user in users:
        teach(whole, user)
    with pytest.raises(StoreTaken, match="Another process"):
        start()
    halves = [start(shard=shard, shards=2) for shard in range(2)]
    with pytest.raises(StoreTaken, match="taken over"):
        teach(whole, "u0")
    for user in users:
        (owner,) = (half for half in halves if schema.bucket_of(user) in half.buckets)
        teach(owner, user)
        assert learned(owner, user) == [2, 2]
    assert count(halves[0], schema.decisions) == 16


def test_retention_deletes_the_old_and_keeps_an_opt_out_and_a_log_that_replays(start):
    durable = start()
    durable.step(None, [Profile("stop", opt_out=True, language="fr"), ContextChange("ann", {"rain": True})])
    teach(durable, "gone")
    teach(durable)
    slow, still_open = ask(durable), ask(durable)
    cut = time.time()
    durable.step(None, [Feedback(slow, 1)])
    teach(durable)
    while delete_older(durable, cut):
        pass
    assert durable.export_user("gone") is None
    assert durable.export_user("stop")["state"].keys() == {"id", "opt_out", "stamps"}
    assert [entry["call"] for entry in durable.export_user("ann")["journal"]] == ["impose", "impose", "learn"]
    crash(durable)
    again = start()
    assert learned(again) == [3, 3] and count(again, schema.decisions) == 2
    again.step(None, [Feedback(still_open, 1)])
    crash(again)
    assert learned(start(rebuild=True)) == [2, 2]


def test_the_acts_that_wait_at_a_start_are_found_without_reading_every_decision(tmp_path):
    plans = []

    def explain(connection, cursor, statement, parameters, *_):
        plans.extend(row[3] for row in cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters))

    with Database(tmp_path / "store.db") as database:
        sa.event.listen(database.engine, "before_cursor_execute", explain)
        assert Records(database).waiting() == []
    assert [plan.split()[0] for plan in plans if " decisions" in plan] == ["SEARCH"]


def test_the_timeline_counts_by_period(start):
    durable = start()
    durable.step(None, [Profile("tester", test=True)])
    for user in ("ann", "bob", "tester"):
        teach(durable, user)
    assert durable.records.timeline(1e9 - 90, 60) == [
        {"at": 1e9 - 30, "spoke": True, "delivery": "delivered", "outcome": "accepted", "count": 2}
    ]


def test_a_backup_taken_under_load_is_one_moment_and_can_be_restored(start, store, tmp_path, request):
    durable, stop = start(), threading.Event()
    teach(durable)

    def load():
        while not stop.is_set():
            teach(durable)

    writer = threading.Thread(target=load)
    writer.start()
    result = CliRunner().invoke(main, ["backup", str(tmp_path / "copy.db"), "--store", store])
    stop.set()
    writer.join()
    assert "Users: 1." in result.output
    with pytest.raises(InputError, match="nothing is overwritten"):
        copy_store(store, tmp_path / "copy.db")
    home = request.getfixturevalue("postgres").new_database() if "://" in store else str(tmp_path / "home.db")
    copy_store(tmp_path / "copy.db", home)
    restored = start({"store": home})
    teach(restored)
    crash(restored)
    restored = start({"store": home})
    answered = sum(record["outcome"] is not None for record in restored.records.decisions())
    assert learned(restored) == [answered, answered] and answered >= 2


def test_what_is_no_store_of_this_release_is_named(tmp_path):
    (tmp_path / "text.db").write_text("This is no database. " * 10)
    with pytest.raises(StoreError, match="not a database"):
        Database(tmp_path / "text.db")
    with pytest.raises(InputError, match="There is no store"):
        Database(tmp_path / "missing.db", create=False)
    with pytest.raises(InputError, match="postgresql://"):
        Database("mysql://ann:secret@localhost/x")
    Database(tmp_path / "later.db").close()
    with closing(sqlite3.connect(tmp_path / "later.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '99'")
    with pytest.raises(InputError, match="has format 99"):
        Database(tmp_path / "later.db")


def test_a_store_of_format_1_opens_and_goes_on(tmp_path, tally):
    path = tmp_path / "store.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(Path(__file__).with_name("format_1.sql").read_text())
    with Database(path, create=False) as database:
        records = list(Records(database).decisions())
    assert [(r["user"], r["outcome"]) for r in records] == [
        ("ann", "accepted"),
        ("ann", "refused"),
        ("ann", None),
    ]
    with Agent(config=tally | {"store": str(path)}) as agent:
        assert agent.feedback(records[-1]["id"], reward=2)
        assert [taste.mean for taste in agent.tastes("ann")] == [3, 2.5]
        assert agent.export_user("ann")["state"]["language"] == "fr"
        assert agent.export_user("ann")["state"]["fix"][:2] == [48.86, 2.36]
        assert agent.decide("bob", ["a"]).item is None  # he has opted out


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["random", "bandit"])
def test_a_stored_agent_that_keeps_crashing_decides_like_one_in_memory(tmp_path, learner):
    config, facts = {"learner": learner, "guards": []}, [("a", "is", "loud")]
    steady = Agent(ITEMS, config, facts=facts)
    for life in range(4):
        stored = Agent(ITEMS, config | {"store": str(tmp_path / f"{life}.db")}, facts=facts)
        for step in range(20):
            choices = []
            for agent in (steady, stored):
                at = 1e9 + 3600 * (20 * life + step)
                decision = agent.decide(f"u{step % 3}", ["a", "b", "c"], {"rain": step % 2 == 0}, at)
                agent.feedback(decision.id, 1 if decision.item == "a" else -0.2, at)
                choices.append((decision.item, round(decision.probability, 9)))
            assert choices[0] == choices[1]
        if life % 2:
            stored.close()
        for suffix in ("", "-wal")[: 2 - life % 2]:  # the files as a crash would leave them
            shutil.copy(tmp_path / f"{life}.db{suffix}", tmp_path / f"{life + 1}.db{suffix}")
        stored.close()
