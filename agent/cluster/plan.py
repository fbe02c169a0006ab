"""How many shards there are, and with which settings. The latest front end to start has the say."""

import hashlib
import secrets
from contextlib import ExitStack
from importlib.metadata import version
from typing import NamedTuple

import sqlalchemy as sa

from betimes.agent.cluster import board
from betimes.agent.facts import load_facts
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.settings import Settings
from betimes.agent.store.database import Database, StoreError, StoreTaken
from betimes.agent.store.learning import fingerprint
from betimes.agent.store.schema import BUCKETS, bucket_of, leases, models, snapshots

DEFAULT_SHARDS = 4


class Plan(NamedTuple):
    generation: str
    shards: int
    settings: str  # their digest

    def shard_of(self, user: str) -> int:
        """The inverse of `DurableEngine.buckets`."""
        return ((bucket_of(user) + 1) * self.shards - 1) // len(BUCKETS)

    def confirm(self, connection: sa.Connection) -> None:
        if read_plan(connection) != self:
            raise StoreTaken("The cluster has other shards or settings now.")

    def join(self, database: Database) -> ExitStack:
        """Keep a single process out of the store while an actor of this plan works on it."""
        with database.transaction() as connection:
            self.confirm(connection)
        try:
            return database.occupy(shared=True)
        except StoreTaken as error:  # nobody has replaced this actor, so it only has to wait
            raise StoreError(str(error)) from None


def read_plan(connection: sa.Connection) -> Plan | None:
    found = board.read(connection, "plan")
    return Plan(*found) if found else None


def digest(settings: ServiceSettings) -> str:
    """Of all that an actor goes by. Front ends may differ in the rest, such as their port."""
    described = [
        version("betimes"),
        settings.model_dump_json(include=Settings.model_fields.keys() - {"store"}),
        fingerprint(settings, settings.seed, load_facts(settings.facts)),
        settings.service.retention_days,
        settings.service.limits.queue,
    ]
    return hashlib.sha256(repr(described).encode()).hexdigest()


def settle(database: Database, settings: str, shards: int | None, *, rebuild: bool = False) -> Plan:
    """The stored plan if it fits, or else a new one, after which no earlier actor can write."""
    with database.alone() as connection:
        old = read_plan(connection)
        shards = shards or (old.shards if old else DEFAULT_SHARDS)
        if old and (old.shards, old.settings) == (shards, settings) and not rebuild:
            return old
        # All leases end at once, or shards of two divisions could give out the same decision number.
        spent = connection.scalars(leases.delete().returning(leases.c.next_number)).all()
        connection.execute(
            leases.insert().values(first_bucket=0, last_bucket=BUCKETS[-1], next_number=max(spent, default=0))
        )
        plan = Plan(secrets.token_hex(6), shards, settings)
        board.post(database, connection, [("plan", [*plan]), ("trainer", None)])
        if rebuild:
            connection.execute(snapshots.delete())
            connection.execute(models.delete())
    return plan
