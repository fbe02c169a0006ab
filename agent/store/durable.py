"""An engine whose every step is on disk before anyone hears of it."""

import os
import secrets
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import orjson
import sqlalchemy as sa

from betimes.agent.changes import Record, Step
from betimes.agent.engine import Engine, make_learner
from betimes.agent.settings import Settings
from betimes.agent.store.catalog import Filing
from betimes.agent.store.database import Database, StoreError, StoreTaken
from betimes.agent.store.learning import Learning, fingerprint
from betimes.agent.store.lease import Lease
from betimes.agent.store.moves import Moves
from betimes.agent.store.records import Records
from betimes.agent.store.schema import BUCKETS, in_shard, open_decisions, properties, users
from betimes.agent.store.writing import Done, beginning, chunks, note_deliveries, write_steps
from betimes.plugins.contracts.events import Event
from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Fact
from betimes.plugins.registry import Registry

Write = Callable[[sa.Connection], object]

_USERS = sa.select(users.c.state)
_NAMED = _USERS.where(users.c.user_id.in_(sa.bindparam("ids", expanding=True)))


class RecordedEngine(Engine):
    """Keeps its steps until they are committed, whoever takes them."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, durable=True, **options)
        self.unsaved: list[Done] = []
        # These follow the steps in their transaction.
        self.deliveries: dict[str, tuple[str, str | None]] = {}  # status and detail, by decision
        self.writes: list[Write] = []

    def step(self, now: float | None, events: Iterable[Event] = ()) -> Step:
        step = super().step(now, events)
        pushed = {act.decision: act for act in step.acts}
        records = [
            decision.record() | beginning(pushed.get(decision.id) or self.act(decision), decision.pushed)
            for decision in step.decisions
        ]
        self.unsaved.append(Done(step, records))
        return step


def store_prefix(database: Database) -> str:
    """Each store has its own, so that a button from another store's days settles nothing here."""
    with database.alone() as connection:
        prefix = connection.scalar(sa.select(properties.c.value).where(properties.c.name == "prefix"))
        if prefix is None:
            prefix = "".join(secrets.choice(string.ascii_lowercase) for _ in range(5))
            database.upsert(connection, properties, [("prefix", prefix)])
    return str(prefix)


class DurableEngine:
    """`items` are those of the catalog file; with None the stored catalog stays as it is.

    Shard `shard` of `shards` holds that share of the buckets. It takes them from whoever had them, whereas
    the only shard of a store refuses to start beside another process.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        items: Iterable[Item] | None = None,
        facts: Sequence[Fact] = (),
        seed: int = 0,
        registry: Registry | None = None,
        background: bool = False,
        rebuild: bool = False,
        shard: int = 0,
        shards: int = 1,
    ) -> None:
        self._settings, self._facts, self._seed = settings, facts, seed
        self._registry, self._background = registry or Registry(settings.plugins), background
        self._shard, self._shards = shard, shards
        self.buckets = BUCKETS[shard * len(BUCKETS) // shards : (shard + 1) * len(BUCKETS) // shards]
        self._engine: RecordedEngine | None = None
        self._occupied = ExitStack()
        self.database = Database(str(settings.store))
        self.records = Records(self.database)
        try:
            self._occupy()
            self._lease = Lease(self.database, self.buckets)
            self._prefix = store_prefix(self.database)
            self._restore(rebuild)
            if items is not None:
                self._file(items)
        except BaseException:
            self._release()
            raise

    def _occupy(self) -> None:
        self._occupied.close()
        if self._shards == 1:
            self._occupied = self.database.occupy()

    def _restore(self, rebuild: bool = False) -> RecordedEngine:
        self._moves = Moves(self.database, self.buckets)
        self._moves.recover(self._lease)
        learner = make_learner(self._settings, self._registry, self._seed, self._background)
        described = fingerprint(self._settings, self._seed, self._facts)
        self.learning = Learning(self.database, self.buckets, learner, described)
        afresh = self.learning.restore(self._facts, rebuild=rebuild)
        engine = RecordedEngine(
            self._settings,
            items=self.records.items(),
            registry=self._registry,
            learner=learner,
            prefix=self._prefix,
            shard=self._shard,
            shards=self._shards,
        )
        ours = sa.select(open_decisions.c.state).where(in_shard(open_decisions, self.buckets))
        theirs = _USERS.where(users.c.user_id.in_(ours.with_only_columns(open_decisions.c.user_id)))
        with self.database.reading() as connection:
            suggestions = [orjson.loads(state) for state in connection.scalars(ours)]
            people = [orjson.loads(state) for state in connection.scalars(theirs)]
        engine.restore(self._lease.next_number, suggestions, people)
        self._engine = engine
        # A library's agent must decide as if it had never stopped, so it parks nobody just for a restart.
        parking = self.learning.parking
        if self._background or len(parking.present) > self._settings.max_users:
            parking.idle += parking.present
        if afresh:
            self.commit(snapshot=True)
        return engine

    def _file(self, items: Iterable[Item]) -> None:
        with self.database.transaction() as connection:
            filing = Filing(connection, items)
        if filing.change.put or filing.change.remove:
            self.engine.step(None, [filing.change])
            self.commit(filing.write, snapshot=True)

    @property
    def engine(self) -> RecordedEngine:
        """After a failure, this first makes sure that the store takes writes, and then reads it afresh."""
        if self._engine is not None:
            return self._engine
        # A write that changes nothing succeeds on a full disk too.
        for filler in (os.urandom(2**17).hex(), ""):
            with self._lease.writing() as connection:
                self.database.upsert(connection, properties, [("probe", filler)])
        try:
            self._occupy()
        except StoreTaken as error:  # the lease is ours, so it is a connection of our own that lingers
            raise StoreError(str(error)) from None
        return self._restore()

    @contextmanager
    def changing(self) -> Iterator[RecordedEngine]:
        """If the block fails, all that it has not committed is forgotten."""
        engine = self.engine
        try:
            yield engine
        except BaseException:
            self._engine = None
            raise

    def load_users(self, ids: Iterable[str]) -> None:
        engine = self.engine
        missing = {id for id in ids if id not in engine.users}
        if not missing:
            return
        states: dict[str, Record] = {}
        unsaved = [done.step.changes for done in engine.unsaved]
        for some in chunks(missing.difference(*(changes.erased for changes in unsaved))):
            with self.changing(), self.database.transaction() as connection:
                for state in map(orjson.loads, connection.scalars(_NAMED, {"ids": some})):
                    states[state["id"]] = state
                self.learning.parking.wake(connection, states.keys() & some)
        # The store is behind for a user who was changed and unloaded since the last commit.
        for changes in unsaved:
            for id in changes.erased:
                states.pop(id, None)
            states |= {id: changes.users[id] for id in missing & changes.users.keys()}
        engine.restore_users(states.values())

    def load(self, events: Iterable[Event]) -> None:
        self.load_users(self.engine.missing(events))

    def commit(self, *more: Write, snapshot: bool = False) -> list[Done]:
        """Write all that the engine did since the last commit, and then `more`, in one transaction."""
        with self.changing() as engine:
            steps, writes = engine.unsaved, [*engine.writes, *more]
            deliveries = engine.deliveries
            engine.unsaved, engine.writes, engine.deliveries = [], [], {}
            erasing = any(done.step.changes.erased for done in steps)
            for done in steps:
                self.learning.tail += len(done.step.changes.journal)
                self.learning.parking.follow(done.step)
            with self._lease.writing(steps[-1].step.changes.number if steps else 0) as connection:
                write_steps(self.database, connection, steps)
                # Only a service commits of its own accord, and so is sure to clear the moves away soon.
                self._moves.write(
                    connection,
                    [done.step.changes for done in steps],
                    engine.users,
                    now=snapshot or erasing or not self._background,
                )
                note_deliveries(connection, deliveries)
                for write in writes:
                    write(connection)
                self.learning.keep_up(connection, engine.users, now=snapshot or erasing)
            if erasing:
                self.database.scrub()
            return steps

    def step(self, now: float | None, events: Sequence[Event] = ()) -> Step:
        self.engine.check(events)
        self.load(events)
        with self.changing() as engine:
            step = engine.step(now, events)
        self.commit()
        return step

    def decision(self, id: str) -> Record | None:
        return self.records.decision(id)

    def export_user(self, id: str) -> Record | None:
        self.load_users([id])
        export = self.engine.export_user(id)
        return export and export | self.records.history(id)

    def close(self) -> None:
        """Leave a snapshot, so that the next start has nothing to replay."""
        try:
            if self._engine is not None and (self.learning.behind or self._moves.waiting):
                self.commit(snapshot=True)
        finally:
            self._release()

    def _release(self) -> None:
        self._occupied.close()
        self.database.close()
