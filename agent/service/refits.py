"""Runs refits in another process at the lowest priority, so that they hold up no decision."""

import asyncio
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from betimes.plugins.registry import Registry

log = logging.getLogger(__name__)


def _prepare(lifeline: Connection, plugins: Sequence[Path]) -> None:
    def end_with_the_service() -> None:
        lifeline.poll(None)
        os._exit(0)

    threading.Thread(target=end_with_the_service, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(19)
    Registry(plugins)  # a job may hold classes from plugin files


class RefitProcess:
    """Starts with the first job, and ends when it is closed or the service is killed."""

    def __init__(self, plugins: Sequence[Path]) -> None:
        self._plugins = plugins
        self._theirs, self._ours = multiprocessing.Pipe(duplex=False)
        self._pool: ProcessPoolExecutor | None = None

    async def run(self, job: Callable[[], object]) -> object | None:
        """The job's result, or None if it failed."""
        if self._pool is None:
            spawn = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(1, spawn, _prepare, (self._theirs, self._plugins))
        try:
            return await asyncio.wrap_future(self._pool.submit(job))
        except Exception as error:
            log.exception("A refit failed. The model stays as it was.")
            if isinstance(error, BrokenExecutor):
                self._pool = None
            return None

    def close(self) -> None:
        self._ours.close()
        self._theirs.close()
        if self._pool:
            self._pool.shutdown(wait=False)
