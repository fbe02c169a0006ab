"""Keeps the stored catalog in step with the catalog file, without undoing changes made while serving."""

import hashlib
from collections.abc import Iterable

import sqlalchemy as sa

from betimes.agent.parsing import item_record
from betimes.agent.store.schema import items
from betimes.agent.store.writing import dump
from betimes.plugins.contracts.events import ItemChange
from betimes.plugins.contracts.item import Item


class Filing:
    """What has changed in the file since the store last saw it."""

    def __init__(self, connection: sa.Connection, filed: Iterable[Item]) -> None:
        query = sa.select(items.c.id, items.c.filed).where(items.c.filed.is_not(None))
        before = dict(connection.execute(query).all())
        put = []
        self._digests: dict[str, bytes | None] = {}
        for item in filed:
            digest = hashlib.blake2b(dump(item_record(item)), digest_size=12).digest()
            if before.pop(item.id, None) != digest:
                put.append(item)
                self._digests[item.id] = digest
        self._digests |= dict.fromkeys(before)
        self.change = ItemChange(put, list(before))

    def write(self, connection: sa.Connection) -> None:
        """Call it in the transaction that writes the change."""
        if self._digests:
            update = (
                items.update().where(items.c.id == sa.bindparam("item")).values(filed=sa.bindparam("digest"))
            )
            connection.execute(
                update, [{"item": id, "digest": digest} for id, digest in self._digests.items()]
            )
            connection.execute(items.delete().where(items.c.body.is_(None), items.c.filed.is_(None)))
