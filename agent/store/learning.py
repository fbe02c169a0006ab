"""Brings a learner back from its snapshot and the journal since, and keeps both of them small."""

import hashlib
import logging
import time
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any

import orjson
import sqlalchemy as sa

from betimes.agent.changes import Changes
from betimes.agent.journal import replay
from betimes.agent.settings import Settings
from betimes.agent.store.database import Database
from betimes.agent.store.schema import bucket_of, in_shard, journal, parked
from betimes.agent.store.snapshot import Snapshot
from betimes.agent.store.writing import chunks
from betimes.plugins.contracts.learner import Fact, Learner
from betimes.plugins.errors import InputError

TAIL_ENTRIES = 5000
IDLE_USERS = 1000
# Snapshots that are merely due may take this share of the time.
SNAPSHOT_SHARE = 0.005

_PARKED = sa.select(*parked.c["user_id", "state"]).where(
    parked.c.user_id.in_(sa.bindparam("ids", expanding=True))
)

log = logging.getLogger(__name__)


def fingerprint(settings: Settings, seed: int, facts: Sequence[Fact]) -> str:
    """Changes with whatever makes a snapshot that of another learner."""
    picks = {"learner": settings.learner, **settings.learner_parts()}
    spelled = {part: {"name": pick} if isinstance(pick, str) else pick for part, pick in picks.items()}
    described = [spelled, seed, [list(fact) for fact in facts]]
    options = orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS
    return hashlib.sha256(orjson.dumps(described, default=repr, option=options)).hexdigest()


def _named(entries: Iterable[Sequence[Any]]) -> set[str]:
    """The users that the learner holds after these calls. To own an item is not to be held."""
    return {user for user, call, _ in entries if call not in ("put_items", "forget")}


class Learning:
    """The stored side of one shard's learner."""

    def __init__(self, database: Database, shard: range, learner: Learner, fingerprint: str) -> None:
        self._database, self._shard = database, shard
        self._learner, self._fingerprint = learner, fingerprint
        self._snapshot = Snapshot(database, shard)
        self.position = 0  # of the last journal entry that the snapshot holds
        self.tail = 0  # journal entries that the snapshot lacks
        self.outdated = False  # the snapshot lacks something that no entry records
        self._not_before = 0.0
        self._present: set[str] = set()  # the users that the learner has in memory
        self._afresh = False

    def restore(self, facts: Sequence[Fact], *, rebuild: bool) -> bool:
        """Whether it had to start from nothing, in which case a snapshot must follow."""
        with self._database.reading() as connection:
            header = self._snapshot.read_header(connection)
            if header and not rebuild and header["fingerprint"] == self._fingerprint:
                try:
                    self._learner.load(self._snapshot.read_parts(connection))
                except InputError as error:
                    raise InputError(
                        f"The learner's snapshot in {self._database.name} is unreadable. {error} "
                        "Restore a backup, or learn again from the log with `betimes serve --rebuild`."
                    ) from None
                self.position, self._present = header["position"], set(header["present"])
                self._replay(connection)
                return False
            if header:
                log.info("Learning again from the log.")
            self._snapshot.distrust()
            self._afresh = True
            if facts:
                self._learner.put_facts(facts)
            self._replay(connection)
            return True

    def _replay(self, connection: sa.Connection) -> None:
        query = (
            sa.select(*journal.c["user_id", "call", "arguments"])
            .where(
                journal.c.position > self.position,
                journal.c.bucket.is_(None) | in_shard(journal, self._shard),
            )
            .order_by(journal.c.position)
        )
        for rows in connection.execute(query.execution_options(yield_per=2000)).partitions():
            named = _named(rows)
            self.wake(connection, named)
            self._present |= named
            replay(self._learner, [(user, call, orjson.loads(arguments)) for user, call, arguments in rows])
            self.tail += len(rows)

    def wake(self, connection: sa.Connection, users: Iterable[str]) -> None:
        """Give the learner back those of these users who were parked."""
        if self._afresh:
            return
        for some in chunks(user for user in users if user not in self._present):
            for user, state in connection.execute(_PARKED, {"ids": some}):
                self._learner.resume(user, state)
                self._present.add(user)

    def follow(self, changes: Changes) -> None:
        self.tail += len(changes.journal)
        self._present.difference_update(changes.erased)
        self._present |= _named(changes.journal)

    def due(self, active: Collection[str]) -> bool:
        wanted = self.outdated or self.tail >= TAIL_ENTRIES or len(self._present) >= len(active) + IDLE_USERS
        return wanted and time.monotonic() >= self._not_before

    def _park(self, connection: sa.Connection, active: Collection[str]) -> None:
        """Only with a snapshot, so that the journal since is always about users as they were then."""
        if self._afresh:
            connection.execute(parked.delete().where(in_shard(parked, self._shard)))
            self._afresh = False
        idle = (user for user in self._present if user not in active)
        # Decisions wait meanwhile, so a crowd that leaves at once is parked over several snapshots.
        leaving = list(islice(idle, max(IDLE_USERS, len(self._present) // 10)))
        self._database.upsert(
            connection, parked, [(user, bucket_of(user), self._learner.park(user)) for user in leaving]
        )
        self._present.difference_update(leaving)

    def save(self, connection: sa.Connection, active: Collection[str]) -> None:
        """Call it once all that the learner was told is written. Users who are not active may be parked."""
        self._park(connection, active)
        started = time.thread_time()
        self.position = connection.scalar(sa.select(sa.func.max(journal.c.position))) or 0
        header = {"position": self.position, "fingerprint": self._fingerprint, "present": list(self._present)}
        self._snapshot.write(connection, header, self._learner.save())
        self.tail, self.outdated = 0, False
        self._not_before = time.monotonic() + (time.thread_time() - started) / SNAPSHOT_SHARE
