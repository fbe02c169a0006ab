"""Reads the journal."""

from collections.abc import Iterable, Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from betimes.agent.journal import Entry
from betimes.agent.store.schema import journal

ENTRIES = sa.select(*journal.c["user_id", "call", "arguments"]).order_by(journal.c.position)


def entries_in(rows: Iterable[Sequence[Any]]) -> list[Entry]:
    return [Entry(user, call, orjson.loads(arguments)) for user, call, arguments in rows]


def last_position(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(journal.c.position))) or 0
