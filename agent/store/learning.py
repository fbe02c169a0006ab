"""Brings a learner back from its snapshot and the journal since, and keeps both of them small."""

import hashlib
import logging
import sys
import time
from collections.abc import Collection, Sequence

import orjson
import sqlalchemy as sa

from betimes.agent.journal import replay
from betimes.agent.settings import Settings
from betimes.agent.store.database import Database
from betimes.agent.store.entries import ENTRIES, entries_in, last_position
from betimes.agent.store.parking import Parking
from betimes.agent.store.schema import in_shard, journal
from betimes.agent.store.snapshot import Snapshot
from betimes.plugins.contracts.learner import Fact, Learner
from betimes.plugins.errors import InputError

# With this many journal entries since the last snapshot the next is due, as long as
# snapshots take no more than this share of the time.
DUE = {5000: 0.005, 15_000: 0.02, 100_000: 0.1}

log = logging.getLogger(__name__)


def fingerprint(settings: Settings, seed: int, facts: Sequence[Fact]) -> str:
    """Changes with whatever makes a snapshot that of another learner."""
    picks = {"learner": settings.learner, **settings.learner_parts()}
    spelled = {part: {"name": pick} if isinstance(pick, str) else pick for part, pick in picks.items()}
    described = [spelled, seed, [list(fact) for fact in facts]]
    options = orjson.OPT_SORT_KEYS | orjson.OPT_NON_STR_KEYS
    return hashlib.sha256(orjson.dumps(described, default=repr, option=options)).hexdigest()


class Learning:
    """The stored side of one shard's learner."""

    def __init__(self, database: Database, shard: range, learner: Learner, fingerprint: str) -> None:
        self._database, self._shard = database, shard
        self._learner, self._fingerprint = learner, fingerprint
        self._snapshot = Snapshot(database, shard)
        self.position = 0  # of the last journal entry that the snapshot holds
        self.tail = 0  # journal entries that the snapshot lacks
        self.outdated = False  # the snapshot lacks something that no entry records
        self.parking = Parking(database, shard, learner)
        self._begun_at = self._kept_at = self._cost = 0.0

    def restore(self, facts: Sequence[Fact], *, rebuild: bool) -> bool:
        """Whether it had to start from nothing, in which case a snapshot must follow."""
        with self._database.reading() as connection:
            try:
                header = self._snapshot.read_header(connection)
                if usable := header and not rebuild and header["fingerprint"] == self._fingerprint:
                    self._learner.load(self._snapshot.read_parts(connection, header))
            except InputError as error:
                if not rebuild:
                    raise InputError(
                        f"The learner's snapshot in {self._database.name} is unreadable. {error} "
                        "Restore a backup, or learn again from the log with `betimes serve --rebuild`."
                    ) from None
                header = usable = None
            if usable:
                self.position = header["position"]
                self.parking.generation, self.parking.present = header["generation"], set(header["present"])
            else:
                if header:
                    log.info("Learning again from the log.")
                if facts:
                    self._learner.put_facts(facts)
            self._replay(connection)
        return not usable

    def _replay(self, connection: sa.Connection) -> None:
        query = ENTRIES.where(
            journal.c.position > self.position, journal.c.bucket.is_(None) | in_shard(journal, self._shard)
        )
        for rows in connection.execute(query.execution_options(yield_per=2000)).partitions():
            self.parking.prepare_replay(connection, rows)
            replay(self._learner, entries_in(rows))
            self.tail += len(rows)

    @property
    def behind(self) -> bool:
        """Whether the learner knows anything that the stored snapshot lacks."""
        return bool(self.tail or self.outdated or self._snapshot.coming)

    @property
    def begun(self) -> int:
        """The position of the latest snapshot, whether or not it has been written to its end."""
        return int(self._snapshot.coming["position"]) if self._snapshot.coming else self.position

    def _due(self) -> bool:
        tail, rested = max(self.tail, min(DUE) * self.outdated), time.monotonic() - self._begun_at
        return any(tail >= entries and self._cost <= rested * share for entries, share in DUE.items())

    def _begin(self, connection: sa.Connection) -> None:
        header = {
            "fingerprint": self._fingerprint,
            "position": last_position(connection),
            "generation": self.parking.generation + 1,
            "present": list(self.parking.present),
        }
        self._snapshot.begin(header, self._learner.save())
        self.tail, self.outdated, self._begun_at, self._cost = 0, False, time.monotonic(), 0

    def keep_up(self, connection: sa.Connection, active: Collection[str], *, now: bool) -> None:
        """Do a little towards the next snapshot, or `now` all of one.

        Call it in each transaction, after all that the learner was told has been written.
        """
        if not self._snapshot.coming:
            self.parking.park(connection, active)
        begins = now or (not self._snapshot.coming and self._due())
        writes = begins or self._snapshot.coming
        started = time.thread_time() if writes else 0  # a system call, which most commits can do without
        if begins:
            self._begin(connection)
        # The longer since the last commit, the fewer clients a larger share can hold up.
        pieces = sys.maxsize if now else min(32, 1 + int((time.monotonic() - self._kept_at) / 0.02))
        if header := self._snapshot.proceed(connection, pieces):
            self.parking.advance(connection)
            self.position = header["position"]
        if writes:
            self._cost += time.thread_time() - started
        self._kept_at = time.monotonic()
