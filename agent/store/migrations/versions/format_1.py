"""Create the store."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "leases",
        sa.Column("epoch", Serial, primary_key=True),
        sa.Column("first_bucket", sa.SmallInteger, nullable=False),
        sa.Column("last_bucket", sa.SmallInteger, nullable=False),
        sa.Column("next_number", sa.BigInteger, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "users",
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("bucket", sa.SmallInteger, nullable=False),
        sa.Column("stored_at", sa.Double, nullable=False),
        sa.Column("state", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "moves",
        sa.Column("first_bucket", sa.SmallInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("last_bucket", sa.SmallInteger, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "tokens",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, nullable=False, index=True),
    )
    op.create_table(
        "items",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("body", sa.LargeBinary),
        sa.Column("filed", sa.LargeBinary),
    )
    op.create_table(
        "decisions",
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
    op.create_table(
        "journal",
        sa.Column("position", Serial, primary_key=True),
        sa.Column("user_id", sa.Text, index=True),
        sa.Column("bucket", sa.SmallInteger),
        sa.Column("stored_at", sa.Double, nullable=False, index=True),
        sa.Column("call", sa.Text, nullable=False),
        sa.Column("number", sa.BigInteger),
        sa.Column("arguments", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "snapshots",
        sa.Column("first_bucket", sa.SmallInteger, primary_key=True),
        sa.Column("last_bucket", sa.SmallInteger, primary_key=True),
        sa.Column("piece", sa.Text, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "parked",
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("generation", sa.BigInteger, primary_key=True, index=True),
        sa.Column("bucket", sa.SmallInteger, nullable=False),
        sa.Column("state", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "models",
        sa.Column("version", Serial, primary_key=True),
        sa.Column("stored_at", sa.Double, nullable=False),
        sa.Column("settings", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "open_decisions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, nullable=False, index=True),
        sa.Column("bucket", sa.SmallInteger, nullable=False),
        sa.Column("pushed", sa.Boolean, nullable=False),
        sa.Column("state", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "properties",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
