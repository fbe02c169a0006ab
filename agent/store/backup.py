"""Copies a store as it was at one moment: for backups, restores and moves between databases."""

from pathlib import Path

import sqlalchemy as sa

from betimes.agent.store import schema
from betimes.agent.store.database import Database
from betimes.plugins.errors import InputError


def copy_store(source: str | Path, target: str | Path) -> dict[str, int]:
    """Copy all or nothing into an empty store, and return the number of rows by table."""
    counts = dict.fromkeys(schema.metadata.tables, 0)
    with (
        Database(source, create=False) as old,
        Database(target) as new,
        new.alone() as writer,
        old.reading() as reader,
    ):
        if writer.scalar(sa.select(sa.exists(schema.leases.select()))):
            raise InputError(f"{new.name} already holds a store, and nothing is overwritten. Name a new one.")
        for name, table in schema.metadata.tables.items():
            rows_at_once = 8 if table in (schema.snapshots, schema.models) else 1000
            for rows in reader.execute(table.select().execution_options(yield_per=rows_at_once)).partitions():
                with new.explaining():
                    new.upsert(writer, table, [tuple(row) for row in rows])
                counts[name] += len(rows)
            if table.autoincrement_column is not None:
                new.recount(writer, table.autoincrement_column)
    return counts
