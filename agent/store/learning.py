"""Brings a learner back from its snapshot and the journal since, and keeps both of them small."""

import hashlib
import logging
import time
from collections.abc import Sequence

import orjson
import sqlalchemy as sa

from betimes.agent.journal import replay
from betimes.agent.settings import Settings
from betimes.agent.store.database import Database
from betimes.agent.store.parking import Parking
from betimes.agent.store.schema import in_shard, journal
from betimes.agent.store.snapshot import Snapshot
from betimes.plugins.contracts.learner import Fact, Learner
from betimes.plugins.errors import InputError

# A snapshot stops decisions while it is made. With this many entries since the last one, the next is due,
# as long as snapshots take no more than this share of the time.
DUE = {5000: 0.005, 15_000: 0.1}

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
        self._saved_at = self._cost = 0.0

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
                self.position = header["position"]
                self.parking.generation, self.parking.present = header["generation"], set(header["present"])
                self._replay(connection)
                return False
            if header:
                log.info("Learning again from the log.")
            self._snapshot.distrust()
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
            self.parking.prepare_replay(connection, rows)
            replay(self._learner, [(user, call, orjson.loads(arguments)) for user, call, arguments in rows])
            self.tail += len(rows)

    @property
    def due(self) -> bool:
        tail, rested = max(self.tail, min(DUE) * self.outdated), time.monotonic() - self._saved_at
        return any(tail >= entries and self._cost <= rested * share for entries, share in DUE.items())

    def save(self, connection: sa.Connection) -> None:
        """Call it once all that the learner was told is written."""
        started = time.thread_time()
        self.parking.advance(connection)
        self.position = connection.scalar(sa.select(sa.func.max(journal.c.position))) or 0
        header = {
            "fingerprint": self._fingerprint,
            "position": self.position,
            "generation": self.parking.generation,
            "present": list(self.parking.present),
        }
        self._snapshot.write(connection, header, self._learner.save())
        self.tail, self.outdated = 0, False
        self._saved_at, self._cost = time.monotonic(), time.thread_time() - started
