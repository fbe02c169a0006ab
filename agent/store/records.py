"""Reads the store. Decisions come as their records, with the act and with what came of it."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from betimes.agent.changes import Record
from betimes.agent.parsing import parse_item
from betimes.agent.store.database import Database
from betimes.agent.store.schema import decisions, items, journal, open_decisions, tokens
from betimes.agent.store.writing import SENDING, chunks, course
from betimes.plugins.contracts.act import Act
from betimes.plugins.contracts.item import Item

_RECORDS = sa.select(*decisions.c["record", "act", "delivery", "detail", "settlement"])
_PUSHED = sa.select(open_decisions.c.id).where(open_decisions.c.pushed)
_WAITING = sa.select(*decisions.c["number", "act", "delivery", "test"]).where(
    (decisions.c.delivery == "pending")
    | ((decisions.c.delivery == "unconfirmed") & (decisions.c.detail != SENDING))
)


def _record(row: Sequence[Any]) -> Record:
    record, act, delivery, detail, settlement = row
    made: Record = orjson.loads(record)
    return made | course(act and orjson.loads(act), delivery, detail, settlement and orjson.loads(settlement))


class Records:
    def __init__(self, database: Database) -> None:
        self.database = database

    def _rows(self, query: sa.Executable) -> list[Any]:
        with self.database.transaction() as connection:
            return list(connection.execute(query))

    def decision(self, id: str) -> Record | None:
        rows = self._rows(_RECORDS.where(decisions.c.id == id))
        return _record(rows[0]) if rows else None

    def endings(self, ids: list[str]) -> dict[str, tuple[str, str | None]]:
        """The user and the outcome of each of these decisions that exists."""
        query = sa.select(*decisions.c["id", "user_id", "outcome"])
        rows = [row for some in chunks(ids) for row in self._rows(query.where(decisions.c.id.in_(some)))]
        return {id: (user, outcome) for id, user, outcome in rows}

    def decisions(
        self, user: str | None = None, since: float | None = None, until: float | None = None
    ) -> Iterator[Record]:
        """In the order they were made, streamed from one moment of the store."""
        query = _RECORDS.order_by(decisions.c.number).execution_options(yield_per=500)
        if user is not None:
            query = query.where(decisions.c.user_id == user)
        if since is not None:
            query = query.where(decisions.c.at >= since)
        if until is not None:
            query = query.where(decisions.c.at < until)
        with self.database.reading() as connection:
            yield from map(_record, connection.execute(query))

    def recent(self, user: str | None = None, before: int | None = None, limit: int = 100) -> list[Record]:
        """Newest first, from below the number `before`."""
        query = _RECORDS.order_by(decisions.c.number.desc()).limit(limit)
        if user is not None:
            query = query.where(decisions.c.user_id == user)
        if before is not None:
            query = query.where(decisions.c.number < before)
        return [_record(row) for row in self._rows(query)]

    def timeline(self, since: float, step_seconds: float) -> list[Record]:
        """Counts of decisions by the period they began in and by how they went. Test users are left out."""
        period = sa.func.floor((decisions.c.at - since) / step_seconds).label("period")
        spoke = decisions.c.item.is_not(None).label("spoke")
        each = sa.select(period, spoke, *decisions.c["delivery", "outcome"])
        rows = each.where(decisions.c.at >= since, ~decisions.c.test).subquery()
        query = sa.select(rows, sa.func.count()).group_by(*rows.c).order_by(rows.c.period)
        keys = ("spoke", "delivery", "outcome", "count")
        return [
            {"at": since + period * step_seconds, **dict(zip(keys, rest, strict=True))}
            for period, *rest in self._rows(query)
        ]

    def waiting(self, user: str | None = None) -> list[tuple[Act, bool]]:
        """The open acts that nobody is known to have got, each with whether a sink may still be given it."""
        pushed = _PUSHED if user is None else _PUSHED.where(open_decisions.c.user_id == user)
        # Sorted here, since to sort them SQLite would read every decision that it has.
        rows = sorted(self._rows(_WAITING.where(decisions.c.id.in_(pushed))))
        return [
            (Act.from_record(orjson.loads(act)), delivery == "pending" and not test)
            for _, act, delivery, test in rows
        ]

    def items(self, after: str = "", limit: int | None = None) -> list[Item]:
        """By id."""
        query = sa.select(items.c.body).where(items.c.body.is_not(None), items.c.id > after)
        return [
            parse_item(orjson.loads(body)) for (body,) in self._rows(query.order_by(items.c.id).limit(limit))
        ]

    def item(self, id: str) -> Item | None:
        rows = self._rows(sa.select(items.c.body).where(items.c.body.is_not(None), items.c.id == id))
        return parse_item(orjson.loads(rows[0].body)) if rows else None

    def history(self, user: str) -> Record:
        """A user's decisions, and all that the learner was told of them."""
        query = sa.select(*journal.c["stored_at", "call", "arguments"]).where(journal.c.user_id == user)
        return {
            "decisions": list(self.decisions(user)),
            "journal": [
                {"stored_at": at, "call": call, "arguments": orjson.loads(arguments)}
                for at, call, arguments in self._rows(query.order_by(journal.c.position))
            ],
        }

    def used(self) -> bool:
        """Whether the store has ever held an item."""
        return bool(self._rows(sa.select(journal.c.position).limit(1)))

    def owner_of(self, digest: str) -> str | None:
        rows = self._rows(sa.select(tokens.c.user_id).where(tokens.c.digest == digest))
        return rows[0].user_id if rows else None
