"""Turns what the engine did into rows."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import orjson
import sqlalchemy as sa

from betimes.agent.changes import Record, Step
from betimes.agent.journal import Entry
from betimes.agent.store import schema
from betimes.agent.store.database import Database
from betimes.agent.store.schema import bucket_of, decisions, items, journal, open_decisions, users
from betimes.plugins.contracts.act import Act, Settlement

Value = TypeVar("Value")

# The details of a delivery that no sink has reported on.
RETURNED = "It was returned to the caller."
SENDING = "Sending began, and no receipt came."

_PERSONAL = [table for table in schema.metadata.tables.values() if "user_id" in table.c]
_ABOUT_A_DECISION = ("impose", "learn", "drop")

_this = decisions.c.id == sa.bindparam("decision")
_proved = sa.bindparam("proved", type_=sa.Text)
# A sink's receipt may come after the user's answer, which has proved the delivery.
_NOTE = (
    decisions.update()
    .where(_this, decisions.c.delivery != "delivered")
    .values(delivery=sa.bindparam("status"), detail=sa.bindparam("note"))
)
_SETTLE = (
    decisions.update()
    .where(_this)
    .values(
        outcome=sa.bindparam("ending"),
        settlement=sa.bindparam("whole"),
        detail=sa.case((_proved == "delivered", None), else_=decisions.c.detail),
        delivery=sa.case(
            (decisions.c.delivery.is_(None), None),
            (decisions.c.delivery == "pending", sa.func.coalesce(_proved, "undelivered")),
            else_=sa.func.coalesce(_proved, decisions.c.delivery),
        ),
    )
)
_PROVED = {"answer": "delivered", "visit": "delivered", "failure": "undelivered"}


class Done(NamedTuple):
    """A step, with its decisions as they are shown to clients."""

    step: Step
    records: list[Record]


def chunks(values: Iterable[Value]) -> Iterator[list[Value]]:
    """Few enough at a time for a database's limit on parameters."""
    values = list(values)
    return (values[start : start + 5000] for start in range(0, len(values), 5000))


def dump(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def course(
    act: Record | None, delivery: str | None, detail: str | None, settlement: Mapping[str, Any] | None
) -> Record:
    """The keys that the store adds to a decision's record."""
    ending = settlement or {}
    return {
        "act": act,
        "delivery": delivery,
        "delivery_detail": detail,
        "outcome": ending.get("outcome"),
        "reward": ending.get("reward"),
        "credited": ending.get("item"),
        "cause": ending.get("cause"),
        "settled_at": ending.get("at"),
    }


def beginning(act: Act | None, pushed: bool) -> Record:
    if act is None:
        return course(None, None, None, None)
    return course(act.record(), "pending" if pushed else "unconfirmed", None if pushed else RETURNED, None)


_COURSE = frozenset(beginning(None, False))


def _decision_row(record: Record, now: float) -> tuple[Any, ...]:
    made = {key: value for key, value in record.items() if key not in _COURSE}
    user, act = record["user"], record["act"]
    return (
        *(record["number"], record["id"], user, bucket_of(user), record["at"], now),
        *(record["item"], record["test"], record["delivery"], record["delivery_detail"]),
        *(None, None, act and dump(act), dump(made)),
    )


def _journal_row(entry: Entry, now: float) -> Record:
    user, call, arguments = entry
    return {
        "user_id": user,
        "bucket": None if user is None else bucket_of(user),
        "stored_at": now,
        "call": call,
        "number": arguments[0] if call in _ABOUT_A_DECISION else None,
        "arguments": dump(arguments),
    }


def _settlement_row(settlement: Settlement) -> Record:
    return {
        "decision": settlement.decision,
        "ending": settlement.outcome,
        "whole": dump(settlement._asdict()),
        "proved": _PROVED.get(settlement.cause),
    }


def note_deliveries(connection: sa.Connection, notes: Mapping[str, tuple[str, str | None]]) -> None:
    if notes:
        rows = [{"decision": id, "status": status, "note": note} for id, (status, note) in notes.items()]
        connection.execute(_NOTE, rows)


def _write_items(database: Database, connection: sa.Connection, changed: Mapping[str, Record | None]) -> None:
    for ids in chunks(changed):
        query = sa.select(items.c.id, items.c.filed).where(items.c.id.in_(ids))
        filed = dict(connection.execute(query).all())
        database.upsert(
            connection, items, [(id, changed[id] and dump(changed[id]), filed.get(id)) for id in ids]
        )
        connection.execute(
            items.delete().where(items.c.id.in_(ids), items.c.body.is_(None), items.c.filed.is_(None))
        )


def _write_open(database: Database, connection: sa.Connection, changed: Mapping[str, Record | None]) -> None:
    rows = [(id, r["user"], bucket_of(r["user"]), r["pushed"], dump(r)) for id, r in changed.items() if r]
    database.upsert(connection, open_decisions, rows)
    for ids in chunks(id for id, record in changed.items() if record is None):
        connection.execute(open_decisions.delete().where(open_decisions.c.id.in_(ids)))
    note_deliveries(
        connection, {id: ("delivered", None) for id, r in changed.items() if r and r["delivered"]}
    )


def write_users(database: Database, connection: sa.Connection, changed: Mapping[str, Record]) -> None:
    now = time.time()
    database.upsert(connection, users, [(id, bucket_of(id), now, dump(r)) for id, r in changed.items()])


def write_steps(database: Database, connection: sa.Connection, steps: Sequence[Done]) -> None:
    now = time.time()
    for step, records in steps:
        changes = step.changes
        for erased in chunks(changes.erased):
            for table in _PERSONAL:
                connection.execute(table.delete().where(table.c.user_id.in_(erased)))
        write_users(database, connection, changes.users)
        database.upsert(connection, decisions, [_decision_row(record, now) for record in records])
        _write_items(database, connection, changes.items)
        _write_open(database, connection, changes.open)
        if step.settlements:
            connection.execute(_SETTLE, [_settlement_row(settlement) for settlement in step.settlements])
        # An erasure is written with a snapshot, so the journal need not keep the name.
        if entries := [_journal_row(entry, now) for entry in changes.journal if entry.call != "forget"]:
            connection.execute(journal.insert(), entries)
