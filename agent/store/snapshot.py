"""A learner's saved state in the store. Only the pieces that changed are written."""

import hashlib
from collections.abc import Mapping
from typing import Any

import orjson
import sqlalchemy as sa

from betimes.agent.store.database import Database
from betimes.agent.store.schema import snapshots
from betimes.plugins.errors import InputError

_PIECE = 2**20
# The part that holds the header, with the digests of all other parts. No learner's part is nameless.
_HEADER = ""


class Snapshot:
    def __init__(self, database: Database, shard: range) -> None:
        self._database, self._shard = database, shard
        self._ours = (snapshots.c.first_bucket == shard[0]) & (snapshots.c.last_bucket == shard[-1])
        self._digests: dict[str, list[str]] = {}

    def read_header(self, connection: sa.Connection) -> dict[str, Any] | None:
        data = connection.scalar(sa.select(snapshots.c.data).where(self._ours, snapshots.c.part == _HEADER))
        if data is None:
            return None
        header: dict[str, Any] = orjson.loads(data)
        self._digests = header["digests"]
        return header

    def read_parts(self, connection: sa.Connection) -> dict[str, bytes]:
        """The parts that the header lists."""
        parts = {}
        for part, digests in self._digests.items():
            select = sa.select(snapshots.c.data).where(self._ours, snapshots.c.part == part)
            pieces = connection.scalars(select.order_by(snapshots.c.piece)).all()
            if [hashlib.sha256(piece).hexdigest() for piece in pieces] != digests:
                raise InputError(f"Its part {part!r} is damaged.")
            parts[part] = b"".join(pieces)
        return parts

    def write(self, connection: sa.Connection, header: Mapping[str, Any], parts: Mapping[str, bytes]) -> None:
        def put(part: str, piece: int, data: bytes) -> None:
            self._database.upsert(
                connection, snapshots, [(self._shard[0], self._shard[-1], part, piece, data)]
            )

        digests: dict[str, list[str]] = {}
        for part, data in parts.items():
            before, digests[part] = self._digests.get(part, []), []
            for index, start in enumerate(range(0, len(data), _PIECE)):
                piece = data[start : start + _PIECE]
                digests[part].append(hashlib.sha256(piece).hexdigest())
                if before[index : index + 1] != digests[part][-1:]:
                    put(part, index, piece)
        for part, before in self._digests.items():
            if (kept := len(digests.get(part, []))) < len(before):
                surplus = (snapshots.c.part == part) & (snapshots.c.piece >= kept)
                connection.execute(snapshots.delete().where(self._ours, surplus))
        put(_HEADER, 0, orjson.dumps({**header, "digests": digests}))
        self._digests = digests

    def distrust(self) -> None:
        """Have the next write replace every piece."""
        self._digests = {part: [""] * len(digests) for part, digests in self._digests.items()}
