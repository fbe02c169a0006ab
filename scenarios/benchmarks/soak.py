"""The service's memory under a steady load, while users come, answer, leave and sometimes return."""

import asyncio
import sys
import time

import uvloop

from betimes.scenarios.benchmarks.inputs import Region, Walkers
from betimes.scenarios.benchmarks.servers import service, write_catalog
from betimes.scenarios.benchmarks.speed import Figure, Skipped, Trial

RATE, LIST = 1000, 100  # fixes a second, and in a request
ANSWERED = 0.8  # of the suggestions; the others expire


async def _measure(trial: Trial) -> list[Figure]:
    region = Region(trial.size(10_000))
    walkers = Walkers(region, trial.size(2000), seconds=1800, stay=8)
    seconds, sent, answered = 60 * trial.minutes, 0, 0
    peaks = [0.0] * 3  # in each third of the time
    async with service(trial.folder, write_catalog(trial.folder, region)) as client:
        started = time.monotonic()
        while (passed := time.monotonic() - started) < seconds:
            fixes = [walkers.fix() for _ in range(LIST)]
            await client.call("/v1/clock", {"at": walkers.at})
            answers = [
                {"decision": made["id"], "outcome": region.outcome(made["user"], made["item"])}
                for made in (await client.call("/v1/events", fixes))["decisions"]
                if made["item"] and region.random.random() < ANSWERED
            ]
            await client.call("/v1/feedback", answers)
            sent, answered, third = sent + LIST, answered + len(answers), int(3 * passed / seconds)
            if sent % RATE == 0 or not peaks[third]:
                peaks[third] = max(peaks[third], await client.metric("process_resident_memory_bytes"))
            await asyncio.sleep(started + sent / RATE - time.monotonic())
    return [
        Figure("events", sent, ""),
        Figure("answers", answered, ""),
        Figure("users", walkers.seen, ""),
        *(Figure(f"the most memory held in third {n}", peak / 1e6, "MB") for n, peak in enumerate(peaks, 1)),
        Figure(
            "the last third, over the second",
            peaks[2] / peaks[1] if peaks[1] else float("nan"),
            "x",
            most=1.05,
        ),
    ]


def measure(trial: Trial) -> list[Figure]:
    if sys.platform != "linux":
        raise Skipped("The service reports its memory only on Linux.")
    return uvloop.run(_measure(trial))
