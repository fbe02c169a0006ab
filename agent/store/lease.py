"""The right to write a range of buckets, checked by the database in every write."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from betimes.agent.store.database import Database, StoreTaken
from betimes.agent.store.schema import leases, overlaps, snapshots

_RENEW = (
    leases.update().where(leases.c.epoch == sa.bindparam("held")).values(next_number=sa.bindparam("number"))
)


class Lease:
    """Taking one ends every lease that overlaps it, once their transactions in flight have ended."""

    def __init__(self, database: Database, shard: range) -> None:
        self.database = database
        self._renew = str(_RENEW.compile(database.engine))  # every commit runs it
        first, last = shard[0], shard[-1]
        with database.alone() as connection:
            ended = connection.scalars(
                leases.delete().where(overlaps(leases, shard)).returning(leases.c.next_number)
            )
            # Kept here because the newest decision may have been erased, and numbers must not repeat.
            self.next_number: int = max([0, *ended, *connection.scalars(sa.select(leases.c.next_number))])
            taken = leases.insert().values(first_bucket=first, last_bucket=last, next_number=self.next_number)
            self.epoch = connection.scalar(taken.returning(leases.c.epoch))
            # A snapshot of another division into shards would go stale, and erasure would miss it.
            differs = (snapshots.c.first_bucket != first) | (snapshots.c.last_bucket != last)
            connection.execute(snapshots.delete().where(overlaps(snapshots, shard) & differs))

    @contextmanager
    def writing(self, next_number: int = 0, *, alone: bool = False) -> Iterator[sa.Connection]:
        """A transaction that commits only while the lease is held."""
        # A commit that seems to fail may have happened, so its numbers are spent either way.
        self.next_number = max(self.next_number, next_number)
        with self.database.alone() if alone else self.database.transaction() as connection:
            if not connection.exec_driver_sql(self._renew, (self.next_number, self.epoch)).rowcount:
                raise StoreTaken(f"Another process has taken over the store {self.database.name}.")
            yield connection
