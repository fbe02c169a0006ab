"""Small named values in the store, by which the processes of a cluster tell each other things."""

from collections.abc import Iterable
from typing import Any

import orjson
import sqlalchemy as sa

from betimes.agent.store.database import Database
from betimes.agent.store.schema import properties


def read(connection: sa.Connection, name: str) -> Any:
    """None if nothing is posted under the name."""
    value = connection.scalar(sa.select(properties.c.value).where(properties.c.name == name))
    return orjson.loads(value or "null")


def post(database: Database, connection: sa.Connection, values: Iterable[tuple[str, object]]) -> None:
    database.upsert(connection, properties, [(name, orjson.dumps(value).decode()) for name, value in values])
