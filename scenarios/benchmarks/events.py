"""Durable location events over HTTP, beside a handler that only parses them."""

from collections.abc import Iterator
from statistics import mean

import uvloop

from betimes.scenarios.benchmarks.client import Client, encode
from betimes.scenarios.benchmarks.inputs import Region, Walkers
from betimes.scenarios.benchmarks.servers import bare_handler, service, write_catalog
from betimes.scenarios.benchmarks.speed import Figure, Trial

# Short turns, since a machine's speed wavers, and enough of them for the store's periodic work to count.
ROUNDS = 30
LIST = 100
TICK = 15  # seconds by which the clock moves


async def arrive(client: Client, walkers: Walkers) -> None:
    """Over an hour, so that they do not all fall due for their next suggestion together."""
    for minute in range(60):
        walkers.at += 60
        await client.call("/v1/clock", {"at": walkers.at})
        await client.call("/v1/events", list(map(walkers.fix, range(minute, len(walkers.users), 60))))


def fixes(walkers: Walkers, requests: int, each: int = 1) -> Iterator[bytes]:
    """Requests of so many fixes each, and between them those that move the clock."""
    for _ in range(requests):
        before = walkers.at
        yield encode("/v1/events", walkers.fix() if each == 1 else [walkers.fix() for _ in range(each)])
        if walkers.at // TICK > before // TICK:
            yield encode("/v1/clock", {"at": walkers.at})


async def _measure(trial: Trial) -> list[Figure]:
    region = Region(trial.size(10_000))
    walkers, count = Walkers(region, trial.size(10_000), seconds=30), trial.size(8000)
    plain = [encode("/v1/events", region.fix(user)) for user in walkers.users] * 2
    rounds, seconds = max(trial.size(ROUNDS), 2), []
    async with (
        service(trial.folder, write_catalog(trial.folder, region)) as ours,
        bare_handler(trial.folder) as theirs,
    ):
        await arrive(ours, walkers)
        decided = await ours.metric("betimes_decisions_total")
        for _ in range(rounds):
            seconds.append(
                (
                    await theirs.flood(plain) / len(plain),
                    await ours.flood(fixes(walkers, count)) / count,
                    await ours.flood(fixes(walkers, 10 * count // LIST, LIST)) / (10 * count),
                )
            )
        decided = await ours.metric("betimes_decisions_total") - decided
    bare, single, listed = (1 / mean(each) for each in zip(*seconds, strict=True))
    return [
        Figure("bare handler", bare, "/s"),
        Figure("events, one a request", single, "/s"),
        Figure("events in lists of 100", listed, "/s"),
        Figure("events that led to a decision", 100 * decided / (rounds * 11 * count), "%"),
        Figure("one a request, over the bare handler", single / bare, "x", least=1 / 3),
        Figure("lists of 100, over one a request", listed / single, "x", least=10),
    ]


def measure(trial: Trial) -> list[Figure]:
    return uvloop.run(_measure(trial))
