"""Joins a Ray cluster, and runs plain functions on it."""

import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from betimes.plugins.errors import BetimesError, InputError

Value = TypeVar("Value")


@contextmanager
def connected(address: str) -> Iterator[None]:
    try:
        import ray
    except ImportError:
        raise InputError("--ray needs Ray: pip install 'betimes[ray]'.") from None
    # With the address "local", Ray starts a cluster here, which would report to Ray's makers.
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        host, _, port = address.rpartition(":")
        if port.isdecimal() and "://" not in host:  # Ray would go on trying a wrong one for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot join a Ray cluster at {address!r}. {cause}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _attempt(folder: Path, call: Callable[[], Value]) -> Value | BetimesError:
    """Ray would bury the message of a raised one in a traceback."""
    with suppress(OSError):  # a node need not have the folder, unless paths are relative to it
        os.chdir(folder)
    try:
        return call()
    except BetimesError as error:
        return error


class Tasks(Executor):
    """Each call takes one of the cluster's cores. Ray runs it again elsewhere if its node is lost."""

    def __init__(self) -> None:
        import ray

        self._task: Any = ray.remote(num_cpus=1)(_attempt)

    def submit(self, function: Callable[..., Value], /, *args: Any, **options: Any) -> Future[Value]:
        future: Future[Value] = Future()

        def finish(done: Future[Any]) -> None:
            outcome = done.exception() or done.result()
            if not future.set_running_or_notify_cancel():
                return
            if isinstance(outcome, BaseException):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)

        self._task.remote(Path.cwd(), partial(function, *args, **options)).future().add_done_callback(finish)
        return future


@contextmanager
def ray_tasks(address: str) -> Iterator[Executor]:
    # Ray tells of a lost node on standard output, which would spoil the JSON there.
    with connected(address), redirect_stdout(sys.stderr):
        yield Tasks()
