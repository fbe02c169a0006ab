"""Stores new positions, which under load come faster than their users' rows can be rewritten.

A commit that has more of them than it can afford appends them all as one row of `moves`. The users' rows
catch up bit by bit, and the moves that they then hold are deleted, so that no track builds up.
"""

import time
from collections.abc import Iterable, Mapping, Sequence

import orjson
import sqlalchemy as sa

from betimes.agent.changes import Changes
from betimes.agent.store.database import Database
from betimes.agent.store.lease import Lease
from betimes.agent.store.schema import moves, overlaps, users
from betimes.agent.store.writing import chunks, dump, write_users
from betimes.agent.users import Position, User

FEW, RATE = 8, 2000  # rows that a commit can afford: these, and so many for each second since the last
LONGEST_PAUSE = 0.5  # seconds that count toward that
GATHERING, CATCHING_UP = 20, 10  # seconds for which moves pile up, and in which the rows then catch up


class Moves:
    def __init__(self, database: Database, shard: range) -> None:
        self._database, self._shard = database, shard
        self._ours = overlaps(moves, shard)
        self._numbers = range(0)  # of our rows in the table
        self._gathered: set[str] = set()  # the users who have moved ...
        self._since = 0.0  # ... from this time on
        self._due: list[str] = []  # the users whose rows must catch up ...
        self._pace, self._covered = 0.0, 0  # ... so many a second, for the moves before this number to go
        self._written_at = 0.0

    def recover(self, lease: Lease) -> None:
        """Bring the users' rows up to date with the moves that a crash, or an earlier holder, has left."""
        with lease.writing(alone=True) as connection:
            positions: dict[str, Position | None] = {}
            ids: dict[str, list[str]] = {}
            query = sa.select(moves.c.data).where(self._ours).order_by(moves.c.number)
            for moved, heard in map(orjson.loads, connection.scalars(query)):
                positions |= moved
                for id, digest in heard:
                    ids.setdefault(id, []).append(digest)
            for some in chunks(positions.keys() | ids.keys()):
                states = connection.scalars(sa.select(users.c.state).where(users.c.user_id.in_(some)))
                found = [User.from_record(orjson.loads(state)) for state in states]
                for user in found:
                    user.catch_up(positions.get(user.id, user.position), ids.get(user.id, ()))
                self._write_rows(connection, found)
            connection.execute(moves.delete().where(self._ours))

    def _write_rows(self, connection: sa.Connection, people: Iterable[User | None]) -> None:
        write_users(self._database, connection, {u.id: u.take_record() for u in people if u and u.behind})

    @property
    def waiting(self) -> bool:
        return bool(self._numbers)

    def _append(self, connection: sa.Connection, steps: Sequence[Changes]) -> None:
        rows = [
            (self._shard[0], number, self._shard[-1], dump([step.positions, step.event_ids]))
            for number, step in enumerate(steps, self._numbers.stop)
        ]
        self._database.upsert(connection, moves, rows)
        self._numbers = range(self._numbers.start, self._numbers.stop + len(rows))

    def _delete(self, connection: sa.Connection, before: int) -> None:
        if before > self._numbers.start:
            connection.execute(moves.delete().where(self._ours, moves.c.number < before))
            self._numbers = range(before, self._numbers.stop)

    def write(
        self, connection: sa.Connection, steps: Sequence[Changes], present: Mapping[str, User], *, now: bool
    ) -> None:
        """Call it after the steps' other changes. With `now`, all rows catch up and no move is left."""
        clock = time.monotonic()
        pause, self._written_at = min(clock - self._written_at, LONGEST_PAUSE), clock
        if not self._gathered:
            self._since = clock
        steps = [step for step in steps if step.positions or step.event_ids]
        for step in steps:
            self._gathered.update(step.positions, (id for id, _ in step.event_ids))
        if now or len(self._gathered) + len(self._due) <= FEW + RATE * pause:
            self._write_rows(connection, map(present.get, self._gathered.union(self._due)))
            self._gathered, self._due = set(), []
            self._delete(connection, self._numbers.stop)
            return
        self._append(connection, steps)
        if not self._due and clock - self._since >= GATHERING:
            self._due, self._gathered, self._covered = list(self._gathered), set(), self._numbers.stop
            self._pace = max(len(self._due) / CATCHING_UP, RATE)
        if self._due:
            count = FEW + int(self._pace * pause)
            self._write_rows(connection, map(present.get, self._due[-count:]))
            del self._due[-count:]
            if not self._due:
                self._delete(connection, self._covered)
