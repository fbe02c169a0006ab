"""One shard's engine, which keeps up with the catalog and with the trainer's models."""

import time
from collections.abc import Collection, Iterable
from functools import partial

import sqlalchemy as sa

from betimes.agent.cluster import board
from betimes.agent.cluster.catalog import difference, drop_notices_of, revision_of, stored_items
from betimes.agent.cluster.plan import Plan
from betimes.agent.cluster.trainer import ERASED
from betimes.agent.facts import load_facts
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.store.database import StoreError
from betimes.agent.store.durable import DurableEngine, RecordedEngine, Write
from betimes.agent.store.learning import fingerprint
from betimes.agent.store.schema import bucket_of, leases, models
from betimes.agent.store.writing import Done
from betimes.plugins.contracts.act import Act
from betimes.plugins.contracts.item import Item

# Requests wait while a model is adopted, so that may take no more than this share of the time.
ADOPTING_SHARE = 0.02


class ShardEngine(DurableEngine):
    """It holds the shared items and those of its own users. It learns from each answer and never refits."""

    def __init__(self, settings: ServiceSettings, plan: Plan, shard: int) -> None:
        facts = load_facts(settings.facts)
        self._plan, self._fingerprint = plan, fingerprint(settings, settings.seed, facts)
        self._revision = self._version = 0
        self._next_adoption = 0.0
        super().__init__(
            settings, facts=facts, seed=settings.seed, background=True, shard=shard, shards=plan.shards
        )

    def _occupy(self) -> None:
        """Before the lease is taken, so that an outdated actor does not unseat a current one."""
        self._occupied.close()
        self._occupied = self._plan.join(self.database)

    def _restore(self, rebuild: bool = False) -> RecordedEngine:
        with self.database.transaction() as connection:
            self._plan.confirm(connection)  # it may have changed while the lease was being taken
            self._revision, self._version = revision_of(connection), 0
        engine = super()._restore(rebuild)
        with self.changing():
            self._take(list(engine.catalog.items.values()), engine.catalog.items, lacking=True)
            self._adopt()
        return engine

    def _take(self, stored: Iterable[Item], ids: Collection[str], *, lacking: bool) -> None:
        """Make the items with these ids what the store has.

        `lacking` says that the latest snapshot may lie beyond their entries in the journal without holding
        them. A replay would then meet choices of items that it does not know, so another must follow.
        """
        engine = self.engine
        ours = [item for item in stored if item.user is None or bucket_of(item.user) in self.buckets]
        engine.catalog.change(ours, set(ids).difference(item.id for item in ours))
        # A front end compares the versions of different shards. Each counts its own removals on top.
        engine.catalog.version = self._revision << 32
        engine.learner.put_items(ours)
        if lacking:
            self.commit(snapshot=True)

    def follow_catalog(self) -> None:
        with self.changing() as engine:
            with self.database.transaction() as connection:
                if (latest := revision_of(connection)) == self._revision:
                    return
                changed = difference(connection, self._revision, latest)
                stored = stored_items(connection, changed.ids) if changed else self.records.items()
            self._revision = latest
            if changed:
                self._take(stored, changed.ids, lacking=self.learning.begun > changed.after)
            else:
                self._take(stored, engine.catalog.items, lacking=True)

    def _adopt(self) -> None:
        newer = (models.c.version > self._version) & (models.c.settings == self._fingerprint)
        latest = sa.select(*models.c["version", "data"]).where(newer).order_by(models.c.version.desc())
        with self.database.transaction() as connection:
            model = connection.execute(latest.limit(1)).first()
        if model:
            started = time.thread_time()
            self.engine.learner.adopt(model.data)
            self._version = model.version
            self._next_adoption = time.monotonic() + (time.thread_time() - started) / ADOPTING_SHARE

    def follow(self) -> None:
        """Take what the other processes have written."""
        self.follow_catalog()
        with self.changing() as engine:
            if time.monotonic() >= self._next_adoption:
                self._adopt()
            # A quiet shard skips ahead, so that decisions of all shards sort by number roughly as by time.
            with self.database.transaction() as connection:
                furthest = connection.scalar(sa.select(sa.func.max(leases.c.next_number))) or 0
            engine.restore(max(furthest, self._lease.next_number), (), ())

    def undelivered(self, act: Act) -> bool:
        """Whether it may still need sending. This only looks at memory, so any thread may ask."""
        if (engine := self._engine) is None:
            return True
        suggestion = engine.ledger.get(act.decision)
        return suggestion is not None and not suggestion.delivered

    def _spare(self, removed: set[str], erased: set[str], connection: sa.Connection) -> None:
        """Undo an expiry or an erasure that has crossed a front end's change to the same items."""
        if (latest := revision_of(connection)) != self._revision:
            changed = difference(connection, self._revision, latest)
            if changed is None or changed.ids & removed or changed.owners & erased:
                raise StoreError("An item was changed while it was being removed.")

    def commit(self, *more: Write, snapshot: bool = False) -> list[Done]:
        removed, erased = set[str](), set[str]()
        for step, records in self.engine.unsaved:
            removed.update(step.changes.items)
            erased.update(step.changes.erased)
            for record in records:  # the learner's own count starts again with each trainer
                record["version"] = self._version
        if removed or erased:
            more += (partial(self._spare, removed, erased),)
        if erased:
            notices = [(ERASED + user, user) for user in erased]
            more += (partial(drop_notices_of, erased), partial(board.post, self.database, values=notices))
        return super().commit(*more, snapshot=snapshot)
