"""From starting the service to its first decision, on stores with few and with many answered decisions."""

import time
from pathlib import Path
from statistics import median

import uvloop

from betimes.agent.library import Agent
from betimes.scenarios.benchmarks.inputs import MORNING, Region
from betimes.scenarios.benchmarks.servers import STORE, service
from betimes.scenarios.benchmarks.speed import Figure, Trial

ROUNDS, BATCH = 3, 2000


def _fill(folder: Path, region: Region, users: int, decisions: int) -> None:
    # The guards would let only three a day through.
    with Agent(region.items(), {"store": str(folder / STORE), "guards": []}) as agent:
        for start in range(0, decisions, BATCH):
            numbers = range(start, min(start + BATCH, decisions))
            made = agent.decide_many(region.request(f"u{n % users}", MORNING + 10 * n) for n in numbers)
            agent.feedback_many(
                {"decision": each.id, "outcome": region.outcome(each.user, str(each.item))} for each in made
            )


async def _restart(folder: Path, region: Region) -> float:
    started = time.perf_counter()
    async with service(folder) as client:
        await client.call("/v1/decide", region.request("u0", MORNING) | {"asked": True})
        return time.perf_counter() - started


def measure(trial: Trial) -> list[Figure]:
    region, sizes = Region(1000), {trial.folder / str(n): trial.size(n) for n in (10_000, 1_000_000)}
    for folder, decisions in sizes.items():
        _fill(folder, region, trial.size(5000), decisions)
    rounds = [[uvloop.run(_restart(folder, region)) for folder in sizes] for _ in range(trial.size(ROUNDS))]
    few, many = map(median, zip(*rounds, strict=True))
    return [
        Figure("a restart with 10,000 decisions", few, "s"),
        Figure("with 1,000,000 decisions, over that", many / few, "x", most=2),
    ]
