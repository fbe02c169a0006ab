"""Hands idle users from the learner's memory to the store, and back when they are needed.

A snapshot counts on the parked states of its time, because the journal since is replayed onto them. So a
state is filed under the generation of the snapshot to come, and replaces the old one only with that snapshot.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from betimes.agent.changes import Step
from betimes.agent.store.database import Database
from betimes.agent.store.schema import bucket_of, in_shard, parked
from betimes.agent.store.writing import chunks
from betimes.plugins.contracts.learner import Learner

FEW, MOST = 10, 200  # users parked with one commit

_STATES = (
    sa.select(*parked.c["user_id", "state"])
    .where(
        parked.c.user_id.in_(sa.bindparam("ids", expanding=True)),
        parked.c.generation <= sa.bindparam("latest"),
    )
    .order_by(parked.c.generation)
)


def _named(entries: Iterable[Sequence[Any]]) -> set[str]:
    """The users that the learner holds after these calls. To own an item is not to be held."""
    return {user for user, call, _ in entries if call not in ("put_items", "forget")}


class Parking:
    def __init__(self, database: Database, shard: range, learner: Learner) -> None:
        self._database, self._shard, self._learner = database, shard, learner
        self.generation = 0  # of the latest snapshot; 0 while learning from nothing
        self.present: set[str] = set()  # the users that the learner has in memory
        self.idle: list[str] = []  # to be parked, unless they come back first
        self._lately = 0  # how many fell idle since the last commit

    def _resume(self, connection: sa.Connection, users: Iterable[str], latest: int) -> None:
        for some in chunks(user for user in users if user not in self.present):
            rows = connection.execute(_STATES, {"ids": some, "latest": latest})
            for user, state in {row.user_id: row.state for row in rows}.items():
                self._learner.resume(user, state)
                self.present.add(user)

    def wake(self, connection: sa.Connection, users: Iterable[str]) -> None:
        self._resume(connection, users, self.generation + 1)

    def prepare_replay(self, connection: sa.Connection, entries: Iterable[Sequence[Any]]) -> None:
        named = _named(entries)
        self._resume(connection, named, self.generation)
        self.present |= named

    def follow(self, step: Step) -> None:
        self.present.difference_update(step.changes.erased)
        self.present |= _named(step.changes.journal)
        self.idle += step.unloaded
        self._lately += len(step.unloaded)

    def park(self, connection: sa.Connection, active: Collection[str]) -> None:
        """As many as have just fallen idle, and a few of any backlog, since decisions wait meanwhile."""
        count, self._lately = min(self._lately, max(MOST, len(self.idle) // 100)) + FEW, 0
        if not self.idle or not self.generation:
            return
        leaving = [
            user for user in dict.fromkeys(self.idle[:count]) if user in self.present and user not in active
        ]
        del self.idle[:count]
        rows = [(user, self.generation + 1, bucket_of(user), self._learner.park(user)) for user in leaving]
        self._database.upsert(connection, parked, rows)
        self.present.difference_update(leaving)

    def advance(self, connection: sa.Connection) -> None:
        """Call it with each snapshot, to delete the states that only the one before needed."""
        newer = parked.alias()
        replaced = sa.select(newer.c.user_id).where(
            newer.c.generation == self.generation + 1, in_shard(newer, self._shard)
        )
        old = parked.c.user_id.in_(replaced) & (parked.c.generation <= self.generation)
        connection.execute(parked.delete().where(old if self.generation else in_shard(parked, self._shard)))
        self.generation += 1
