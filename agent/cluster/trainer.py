"""Follows the journal of all shards and publishes numbered models.

It stores nothing else, so an erasure has no copy to miss. It starts from the latest entries, and does so
again when it has read twice as many. That bounds its memory and its lag, however large the cluster.
"""

import secrets
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

import orjson
import sqlalchemy as sa

from betimes.agent.cluster import board
from betimes.agent.cluster.catalog import drop_notices, revision_of
from betimes.agent.cluster.plan import Plan
from betimes.agent.cluster.pupil import Pupil
from betimes.agent.engine import make_learner
from betimes.agent.facts import load_facts
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.store.database import Database, StoreTaken
from betimes.agent.store.entries import ENTRIES, entries_in, last_position
from betimes.agent.store.learning import fingerprint
from betimes.agent.store.schema import journal, leases, models, properties
from betimes.plugins.registry import Registry

SPAN = 500_000  # entries of the journal
BATCH = 5000
KEPT_VERSIONS = 3
NOTICE_SECONDS = 30
ERASED = "erased "  # before a user's id, posted until the trainer has forgotten them

_LASTING = journal.c.call.in_(["put_items", "put_profile", "put_facts"])


class Trainer:
    """Making one ends the right of any earlier one to write. After a failure, make another."""

    def __init__(self, database: Database, settings: ServiceSettings, plan: Plan, refits: Executor) -> None:
        self._database, self._settings, self._refits = database, settings, refits
        self._registry, self._facts = Registry(settings.plugins), load_facts(settings.facts)
        self._fingerprint = fingerprint(settings, settings.seed, self._facts)
        self._token = secrets.token_hex(8)
        with database.alone() as connection:
            plan.confirm(connection)
            board.post(database, connection, [("trainer", self._token)])
        self.pupil: Pupil | None = None
        self._position = self._end = 0
        self._revision, self._next_tidying = 0, 0.0

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        held = sa.select(properties.c.value).where(properties.c.name == "trainer").with_for_update()
        with self._database.transaction() as connection:
            if orjson.loads(connection.scalar(held) or "null") != self._token:
                raise StoreTaken("Another trainer has taken over.")
            yield connection

    def _horizon(self) -> int:
        """A position up to which no more entries can appear.

        Writers commit in another order than they take positions, so those under way are waited for: the
        catalog's, which works alone, and each shard's, which holds the row of its lease.
        """
        with self._database.alone() as connection:
            horizon = last_position(connection)
            epochs = connection.scalars(sa.select(leases.c.epoch)).all()
        for epoch in epochs if horizon > self._position else ():
            with self._database.transaction() as connection:
                connection.execute(leases.select().where(leases.c.epoch == epoch).with_for_update(read=True))
        return int(horizon)

    def _begin(self, horizon: int) -> Pupil:
        learner = make_learner(self._settings, self._registry, self._settings.seed, background=True)
        pupil = Pupil(learner, self._refits)
        self._position = max(0, horizon - SPAN)
        self._end = self._position + 2 * SPAN
        if self._facts:
            pupil.learner.put_facts(self._facts)
        catalog = ENTRIES.where(journal.c.user_id.is_(None), journal.c.position <= self._position)
        with self._database.transaction() as connection:
            for rows in connection.execute(catalog.execution_options(yield_per=100)).partitions():
                pupil.take(entries_in(rows))
        return pupil

    def _read(self, pupil: Pupil, through: int) -> None:
        position = journal.c.position
        with self._database.reading() as connection:
            rows = connection.execute(ENTRIES.where(position > self._position, position <= through)).all()
            # Their profile may be older than the span, and it says whether they are a test user.
            strangers = journal.c.user_id.in_({row.user_id for row in rows} - pupil.users)
            earlier = connection.execute(ENTRIES.where(strangers, _LASTING, position <= self._position)).all()
        pupil.take(entries_in([*earlier, *rows]))
        self._position = through

    def _tidy(self) -> None:
        erased = properties.delete().where(properties.c.name.startswith(ERASED))
        with self._writing() as connection:
            users = connection.scalars(erased.returning(properties.c.value)).all()
            if self.pupil:
                self.pupil.forget([*map(orjson.loads, users)])
            if time.monotonic() >= self._next_tidying:
                drop_notices(connection, self._revision)
                self._revision = revision_of(connection)
                self._next_tidying = time.monotonic() + NOTICE_SECONDS

    def _publish(self, model: bytes) -> None:
        row = models.insert().values(stored_at=time.time(), settings=self._fingerprint, data=model)
        with self._writing() as connection:
            version = connection.execute(row.returning(models.c.version)).scalar_one()
            connection.execute(models.delete().where(models.c.version <= version - KEPT_VERSIONS))

    def advance(self) -> None:
        """Forget the erased, read what is new, and publish if a model is due."""
        self._tidy()
        horizon = self._horizon()
        if self.pupil is None or horizon > self._end:
            self.pupil = None  # so that there are never two in memory
            self.pupil = self._begin(horizon)
        while self._position < horizon:
            self._read(self.pupil, min(horizon, self._position + BATCH))
            self._tidy()  # an erasure must not wait for it to catch up
        if (model := self.pupil.train()) is not None:
            self._publish(model)
