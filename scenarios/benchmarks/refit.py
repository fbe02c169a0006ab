"""The delay from an event to its act at half of peak load, while a refit runs and while none does."""

import asyncio
import gc
import math
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
import orjson
import uvloop

from betimes.agent.service.local import REFIT_BEGUN, REFIT_ENDED, TICK_SECONDS
from betimes.plugins.errors import BetimesError
from betimes.scenarios.benchmarks.client import Client, encode
from betimes.scenarios.benchmarks.events import arrive, fixes
from betimes.scenarios.benchmarks.inputs import Region, Walkers
from betimes.scenarios.benchmarks.servers import LOG, service, write_catalog
from betimes.scenarios.benchmarks.speed import Figure, Trial

ANSWER_EVERY = 20  # requests
# Handing out the job comes just before the log's first line, and a snapshot follows its second.
BEFORE, AFTER = 0.2, 1.0  # seconds
PATIENCE = 600  # seconds


def _refits(log: Path) -> list[tuple[float, float]]:
    """When each began and ended, by the service's log."""
    lines = [orjson.loads(line) for line in log.read_bytes().splitlines() if line.endswith(b"}")]
    begun, ended = (
        [datetime.fromisoformat(line["at"]).timestamp() for line in lines if line["message"] == message]
        for message in (REFIT_BEGUN, REFIT_ENDED)
    )
    return [(start - BEFORE, end + AFTER) for start, end in zip(begun, [*ended, math.inf], strict=False)]


def _traffic(walkers: Walkers) -> Iterator[bytes]:
    region = walkers.region
    while True:
        yield from fixes(walkers, ANSWER_EVERY - 1)
        yield encode("/v1/events", region.credit(region.random.choice(walkers.users)))


async def _rest(log: Path) -> None:
    """Until no refit runs or is due."""
    await asyncio.sleep(2 * TICK_SECONDS)
    while any(time.time() < end for _, end in _refits(log)):
        await asyncio.sleep(TICK_SECONDS)


async def _paced(
    client: Client, traffic: Iterator[bytes], rate: float, log: Path
) -> list[tuple[float, float]]:
    """Until a refit has come and gone: when each event that led to an act was due, and the delay since.

    Events are due at a steady rate whether or not earlier ones were answered, so a stall counts in full.
    """
    delays: list[tuple[float, float]] = []
    earlier, started, sent, finish = len(_refits(log)), time.time(), 0, math.inf

    async def send(request: bytes, due: float) -> None:
        if b'"act":{' in await client.send(request):
            delays.append((due, time.time() - due))

    async with asyncio.TaskGroup() as group:
        while time.time() < finish:
            if time.time() > started + PATIENCE:
                raise BetimesError(f"No refit came to an end within {PATIENCE} seconds.")
            for _ in range(100):
                while (due := started + sent / rate) <= time.time():
                    group.create_task(send(next(traffic), due))
                    sent += 1
                await asyncio.sleep(0.001)
            finish = min((end + AFTER for _, end in _refits(log)[earlier:]), default=math.inf)
    return delays


async def _measure(trial: Trial) -> list[Figure]:
    region, log, count = Region(trial.size(10_000)), trial.folder / LOG, trial.size(20_000)
    walkers = Walkers(region, trial.size(10_000), seconds=120, stay=50)
    traffic = _traffic(walkers)
    async with service(trial.folder, write_catalog(trial.folder, region)) as client:
        await arrive(client, walkers)
        for _ in range(10):
            await client.call(
                "/v1/events",
                [region.credit(user) for user in region.random.sample(walkers.users, count // 20)],
            )
        await _rest(log)
        peak = count / await client.flood(islice(traffic, count))
        await _rest(log)
        gc.disable()  # this process's pauses are not the service's
        try:
            dues, delays = np.transpose(await _paced(client, traffic, peak / 2, log))
        finally:
            gc.enable()
    during = np.any([(start <= dues) & (dues <= end) for start, end in _refits(log)], axis=0)
    calm, busy = (
        float(np.quantile(delays[when], 0.99)) if when.any() else math.nan for when in (~during, during)
    )
    return [
        Figure("half of peak load", peak / 2, "/s"),
        Figure("acts during a refit", int(during.sum()), ""),
        Figure("p99 from event to act with no refit", 1000 * calm, "ms"),
        Figure("during a refit, over that", busy / calm, "x", most=3),
    ]


def measure(trial: Trial) -> list[Figure]:
    return uvloop.run(_measure(trial))
