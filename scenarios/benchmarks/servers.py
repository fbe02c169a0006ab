"""Starts servers as processes of their own, on free ports of loopback."""

import asyncio
import csv
import os
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path

from betimes.plugins.errors import BetimesError
from betimes.scenarios.benchmarks.client import Client
from betimes.scenarios.benchmarks.inputs import Region

BETIMES = "from betimes.cli import main; main()"
LOG, STORE = "log.jsonl", "store.db"


def write_catalog(folder: Path, region: Region) -> Path:
    folder.mkdir(exist_ok=True)
    with (path := folder / "places.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["id", "name", "keywords", "lat", "lon"])
        writer.writeheader()
        writer.writerows(item | {"keywords": ";".join(item["keywords"])} for item in region.items())
    return path


@asynccontextmanager
async def _running(log: Path, *arguments: str | Path) -> AsyncIterator[Client]:
    # The operator's own token must not lock the benchmark out.
    environment = {name: value for name, value in os.environ.items() if name != "BETIMES_TOKEN"}
    with log.open("w") as errors:
        process = await asyncio.create_subprocess_exec(
            sys.executable, *arguments, stdout=asyncio.subprocess.PIPE, stderr=errors, env=environment
        )
    try:
        if not process.stdout or not (address := await process.stdout.readline()):
            raise BetimesError(f"A server did not start. It said: {log.read_text()[-2000:]}")
        client = Client(int(address.rpartition(b":")[2]))
        try:
            yield client
        finally:
            client.close()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def service(folder: Path, catalog: Path | None = None) -> AbstractAsyncContextManager[Client]:
    """`betimes serve` with its defaults, but for a clock that is moved by hand. It ends by being killed."""
    options = ("--port", "0", "--virtual-clock", "--store", folder / STORE)
    return _running(
        folder / LOG, "-c", BETIMES, "serve", *options, *(("--items", catalog) if catalog else ())
    )


def bare_handler(folder: Path) -> AbstractAsyncContextManager[Client]:
    return _running(folder / "bare.log", "-m", f"{__package__}.bare")
