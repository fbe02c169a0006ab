"""A learner's saved state in the store, in pieces that are named by their digests.

So a piece that has not changed is not written again, and a new snapshot can be written over many
transactions while the old one stays whole. The header, which lists the pieces, is what switches over.
"""

import hashlib
from collections import deque
from collections.abc import Mapping
from typing import Any

import orjson
import sqlalchemy as sa

from betimes.agent.store.database import Database
from betimes.agent.store.schema import snapshots
from betimes.plugins.errors import InputError

PIECE_BYTES = 2**19
_HEADER = "header"


class Snapshot:
    def __init__(self, database: Database, shard: range) -> None:
        self._database, self._shard = database, shard
        self._ours = (snapshots.c.first_bucket == shard[0]) & (snapshots.c.last_bucket == shard[-1])
        self._piece = sa.select(snapshots.c.data).where(
            self._ours, snapshots.c.piece == sa.bindparam("piece")
        )
        self._stored: set[str] = set()
        self._sound: set[str] = set()  # stored, and checked or written by this process
        self._unwritten: deque[tuple[str, memoryview]] = deque()
        self._unwanted: set[str] = set()  # stored, and part of neither this snapshot nor the coming one
        self.coming: dict[str, Any] | None = None  # the header of the snapshot that is being written

    def _read(self, connection: sa.Connection, piece: str) -> bytes | None:
        data: bytes | None = connection.scalar(self._piece, {"piece": piece})
        return data

    def _put(self, connection: sa.Connection, piece: str, data: bytes | memoryview) -> None:
        self._database.upsert(connection, snapshots, [(self._shard[0], self._shard[-1], piece, data)])

    def _adopt(self, header: Mapping[str, Any]) -> None:
        self._unwanted = self._stored.difference(*header["parts"].values())

    def read_header(self, connection: sa.Connection) -> Any:
        """None if there is no snapshot."""
        self._stored = set(connection.scalars(sa.select(snapshots.c.piece).where(self._ours))) - {_HEADER}
        try:
            return orjson.loads(self._read(connection, _HEADER) or b"null")
        except orjson.JSONDecodeError:
            raise InputError("Its header is damaged.") from None

    def read_parts(self, connection: sa.Connection, header: Mapping[str, Any]) -> dict[str, Any]:
        """As bytearrays, which a learner may keep and write to in place of a copy."""
        parts = {}
        for part, digests in header["parts"].items():
            parts[part] = whole = bytearray()
            for digest in digests:
                piece = self._read(connection, digest) or b""
                if hashlib.sha256(piece).hexdigest() != digest:
                    raise InputError(f"Its part {part!r} is damaged.")
                whole += piece
            self._sound.update(digests)
        self._adopt(header)
        return parts

    def begin(self, header: Mapping[str, Any], parts: Mapping[str, bytes]) -> None:
        """It takes the place of any that was begun before."""
        self.coming = {**header, "parts": {part: [] for part in parts}}
        self._unwritten = deque(
            (part, memoryview(data)[start : start + PIECE_BYTES])
            for part, data in parts.items()
            for start in range(0, len(data), PIECE_BYTES)
        )

    def proceed(self, connection: sa.Connection, pieces: int) -> Any:
        """Write this many pieces, and delete as many old. Returns the new header once it has switched."""
        header = None
        if self.coming:
            for _ in range(min(pieces, len(self._unwritten))):
                part, data = self._unwritten.popleft()
                self.coming["parts"][part].append(digest := hashlib.sha256(data).hexdigest())
                self._unwanted.discard(digest)
                if digest not in self._sound:
                    self._put(connection, digest, data)
                    self._stored.add(digest)
                    self._sound.add(digest)
            if not self._unwritten:
                header, self.coming = self.coming, None
                self._put(connection, _HEADER, orjson.dumps(header))
                self._adopt(header)
        for _ in range(min(pieces, len(self._unwanted))):
            digest = self._unwanted.pop()
            connection.execute(snapshots.delete().where(self._ours, snapshots.c.piece == digest))
            self._stored.discard(digest)
            self._sound.discard(digest)
        return header
