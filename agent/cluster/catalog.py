"""A change to the catalog is written once, with a numbered notice from which each shard catches up."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import orjson
import sqlalchemy as sa

from betimes.agent.changes import Changes, Step
from betimes.agent.cluster import board
from betimes.agent.journal import Journal
from betimes.agent.parsing import item_record, parse_item
from betimes.agent.store.catalog import Filing
from betimes.agent.store.database import Database
from betimes.agent.store.entries import last_position
from betimes.agent.store.schema import items, properties
from betimes.agent.store.writing import Done, chunks, write_steps
from betimes.plugins.contracts.events import ItemChange
from betimes.plugins.contracts.item import Item
from betimes.policies.engagement.chance import Chance

# Beyond these, a shard reads the whole catalog.
MOST_IDS, MOST_NOTICES = 10_000, 1000

_NOTICES = properties.c.name.startswith("items ")


class Difference(NamedTuple):
    ids: set[str]
    owners: set[str]  # the users whose own items they are or were
    after: int  # its entries in the journal lie beyond this position


def _notice(revision: int) -> str:
    return f"items {revision:018}"


def revision_of(connection: sa.Connection) -> int:
    return board.read(connection, "catalog") or 0


def _write(database: Database, connection: sa.Connection, change: ItemChange) -> None:
    put = {item.id: item for item in change.put}
    before = stored_items(connection, {*put, *change.remove})
    for item in before:
        if put.get(item.id) == item:  # the journal keeps items for good, so a repeat must add none
            del put[item.id]
    records = {id: item_record(item) for id, item in put.items()} | dict.fromkeys(change.remove)
    if not records:
        return
    scribe, step = Journal(Chance(), keep=True), Step()
    scribe.put_items([*put.values()])
    step.changes = Changes(0, (), {}, {}, records, scribe.entries, {}, ())
    after = last_position(connection)
    write_steps(database, connection, [Done(step, [])])
    revision = revision_of(connection) + 1
    owners = {item.user for item in (*before, *put.values()) if item.user}
    notice = [list(records), list(owners), after] if len(records) <= MOST_IDS else None
    board.post(database, connection, [("catalog", revision), (_notice(revision), notice)])


def change_items(database: Database, changes: Sequence[ItemChange]) -> None:
    with database.alone() as connection:
        for change in changes:
            _write(database, connection, change)


def file_items(database: Database, filed: Iterable[Item]) -> None:
    with database.alone() as connection:
        filing = Filing(connection, filed)
        _write(database, connection, filing.change)
        filing.write(connection)


def difference(connection: sa.Connection, known: int, latest: int) -> Difference | None:
    """What changed between two revisions, or None if the notices no longer tell."""
    if latest - known > MOST_NOTICES:
        return None
    notices = [board.read(connection, _notice(revision)) for revision in range(known + 1, latest + 1)]
    if not all(notices):
        return None
    ids, owners, afters = zip(*notices, strict=True)
    return Difference(set(chain(*ids)), set(chain(*owners)), afters[0])


def stored_items(connection: sa.Connection, ids: Iterable[str]) -> list[Item]:
    query = sa.select(items.c.body).where(items.c.body.is_not(None))
    return [
        parse_item(orjson.loads(body))
        for some in chunks(ids)
        for body in connection.scalars(query.where(items.c.id.in_(some)))
    ]


def drop_notices(connection: sa.Connection, through: int) -> None:
    connection.execute(properties.delete().where(_NOTICES, properties.c.name <= _notice(through)))


def drop_notices_of(users: set[str], connection: sa.Connection) -> None:
    notices = connection.execute(properties.select().where(_NOTICES, properties.c.value != "null"))
    if theirs := [name for name, notice in notices if users.intersection(orjson.loads(notice)[1])]:
        connection.execute(properties.delete().where(properties.c.name.in_(theirs)))
