"""Events from a JSON Lines file."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from pathlib import Path

import orjson

from betimes.agent.parsing import parse_event
from betimes.plugins.contracts.events import Event
from betimes.plugins.errors import InputError

MAX_LINE = 1_000_000
POLL_SECONDS = 0.2

log = logging.getLogger(__name__)


class EventFile:
    """One event a line. With `follow`, it takes the lines added from now on, as `tail -f` does.

    A bad line is logged by its position and passed over.
    """

    def __init__(self, path: Path, follow: bool = False) -> None:
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        self.path, self.follow = path, follow
        self._start = path.stat().st_size if follow else 0

    async def events(self) -> AsyncIterator[Event]:
        with self.path.open("rb") as file:
            file.seek(self._start)
            while True:
                offset = file.tell()
                line = file.readline(MAX_LINE)
                if self.follow and not line.endswith(b"\n") and len(line) < MAX_LINE:
                    # A file that has shrunk was emptied, as by a rotation of logs.
                    file.seek(offset if offset <= os.fstat(file.fileno()).st_size else 0)
                    await asyncio.sleep(POLL_SECONDS)
                elif not line:
                    return
                elif line.strip():
                    try:
                        yield parse_event(orjson.loads(line.decode("utf-8-sig")))
                    except ValueError as error:
                        log.warning("The line at byte %d of %s was passed over: %s", offset, self.path, error)
