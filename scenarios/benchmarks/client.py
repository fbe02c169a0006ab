"""An HTTP client that is cheap enough to saturate a bare handler from one core. aiohttp's own is not."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any

import orjson

from betimes.plugins.errors import BetimesError

CONNECTIONS = 128  # that are busy at once at peak load
MOST_CONNECTIONS = 800  # below the usual limit on open files
CLOCK = b"POST /v1/clock "


def encode(path: str, body: object = None) -> bytes:
    method, content = ("GET", b"") if body is None else ("POST", orjson.dumps(body))
    return (
        f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n".encode()
        + content
    )


class Client:
    def __init__(self, port: int) -> None:
        self._port = port
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self._room = asyncio.Semaphore(MOST_CONNECTIONS)
        self._clock = asyncio.Lock()

    async def _exchange(self, request: bytes) -> bytes:
        line = self._idle.pop() if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        reader, writer = line
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0]))
        self._idle.append(line)
        if not head.startswith(b"HTTP/1.1 200"):
            raise BetimesError(f"The service answered {head[9:12].decode()}: {body[:200].decode()}")
        return body

    async def send(self, request: bytes) -> bytes:
        # The clock refuses to go back, so its moves must not overtake one another.
        async with self._clock if request.startswith(CLOCK) else self._room:
            return await self._exchange(request)

    async def call(self, path: str, body: object = None) -> Any:
        return orjson.loads(await self.send(encode(path, body)))

    async def flood(self, requests: Iterable[bytes]) -> float:
        """Send them as fast as they are answered, and give the seconds that it took."""
        waiting = iter(list(requests))

        async def work() -> None:
            for request in waiting:
                await (self.send if request.startswith(CLOCK) else self._exchange)(request)

        started = time.perf_counter()
        await asyncio.gather(*(work() for _ in range(CONNECTIONS)))
        return time.perf_counter() - started

    async def metric(self, name: str) -> float:
        """The sum over all of its labels."""
        lines = (await self.send(encode("/metrics"))).decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def close(self) -> None:
        for _, writer in self._idle:
            writer.close()
