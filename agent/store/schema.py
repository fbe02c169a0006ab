"""The tables as they are now. Any change to them needs a migration in `migrations/versions`."""

import zlib

import sqlalchemy as sa

FORMAT = "1"
BUCKETS = range(1024)

metadata = sa.MetaData()

# SQLite counts up, and never reuses a value, only in a column declared exactly INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def bucket_of(user: str) -> int:
    """The same in every process and release. A shard is a range of buckets."""
    return zlib.crc32(user.encode()) % len(BUCKETS)


def in_shard(table: sa.FromClause, shard: range) -> sa.ColumnElement[bool]:
    return table.c.bucket.between(shard[0], shard[-1])


def overlaps(table: sa.Table, shard: range) -> sa.ColumnElement[bool]:
    return (table.c.first_bucket <= shard[-1]) & (table.c.last_bucket >= shard[0])


properties = sa.Table(
    "properties",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

# Who may write to a range of buckets. A new holder deletes the row of the old one.
leases = sa.Table(
    "leases",
    metadata,
    sa.Column("epoch", Serial, primary_key=True),
    sa.Column("first_bucket", sa.SmallInteger, nullable=False),
    sa.Column("last_bucket", sa.SmallInteger, nullable=False),
    sa.Column("next_number", sa.BigInteger, nullable=False),
    sqlite_autoincrement=True,
)

users = sa.Table(
    "users",
    metadata,
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("bucket", sa.SmallInteger, nullable=False),
    sa.Column("stored_at", sa.Double, nullable=False),
    sa.Column("state", sa.LargeBinary, nullable=False),
)

# Positions and event ids that the users' rows may lack, in batches. They are kept for some seconds.
moves = sa.Table(
    "moves",
    metadata,
    sa.Column("first_bucket", sa.SmallInteger, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("last_bucket", sa.SmallInteger, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, nullable=False, index=True),
)

# `body` is null for a removed item. `filed` is the digest of the item as the catalog file last had it.
items = sa.Table(
    "items",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("body", sa.LargeBinary),
    sa.Column("filed", sa.LargeBinary),
)

# `record` is the decision as it was made. What came of it is filled in later.
decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("number", Serial, primary_key=True, autoincrement=False),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("user_id", sa.Text, nullable=False),
    sa.Column("bucket", sa.SmallInteger, nullable=False),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("stored_at", sa.Double, nullable=False, index=True),
    sa.Column("item", sa.Text),
    sa.Column("test", sa.Boolean, nullable=False),
    sa.Column("delivery", sa.Text),
    sa.Column("detail", sa.Text),
    sa.Column("outcome", sa.Text),
    sa.Column("settlement", sa.LargeBinary),
    sa.Column("act", sa.LargeBinary),
    sa.Column("record", sa.LargeBinary, nullable=False),
    sa.Index("ix_decisions_user_id", "user_id", "number"),
)

# The suggestions that are not settled yet, with their timers.
open_decisions = sa.Table(
    "open_decisions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, nullable=False, index=True),
    sa.Column("bucket", sa.SmallInteger, nullable=False),
    sa.Column("pushed", sa.Boolean, nullable=False),
    sa.Column("state", sa.LargeBinary, nullable=False),
)

# Every call that changed the learner, in order. Calls about shared items have no bucket.
journal = sa.Table(
    "journal",
    metadata,
    sa.Column("position", Serial, primary_key=True),
    sa.Column("user_id", sa.Text, index=True),
    sa.Column("bucket", sa.SmallInteger),
    sa.Column("stored_at", sa.Double, nullable=False, index=True),
    sa.Column("call", sa.Text, nullable=False),
    sa.Column("number", sa.BigInteger),
    sa.Column("arguments", sa.LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

# A shard's learner as it was at one position of the journal, in pieces.
snapshots = sa.Table(
    "snapshots",
    metadata,
    sa.Column("first_bucket", sa.SmallInteger, primary_key=True),
    sa.Column("last_bucket", sa.SmallInteger, primary_key=True),
    sa.Column("piece", sa.Text, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# What the learner knew of a user when they fell idle.
parked = sa.Table(
    "parked",
    metadata,
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("generation", sa.BigInteger, primary_key=True, index=True),
    sa.Column("bucket", sa.SmallInteger, nullable=False),
    sa.Column("state", sa.LargeBinary, nullable=False),
)

# Shared models that one trainer publishes to all shards.
models = sa.Table(
    "models",
    metadata,
    sa.Column("version", Serial, primary_key=True),
    sa.Column("stored_at", sa.Double, nullable=False),
    sa.Column("settings", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)
