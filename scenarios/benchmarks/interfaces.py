"""Plain timings of each way in, for one caller at a time, with a small and a large catalog."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import uvloop

from betimes.agent.changes import Record
from betimes.agent.formats.catalog import load_items
from betimes.agent.library import Agent
from betimes.plugins.errors import BetimesError
from betimes.scenarios.benchmarks.inputs import MORNING, Region
from betimes.scenarios.benchmarks.servers import service, write_catalog
from betimes.scenarios.benchmarks.speed import Figure, Trial
from betimes.scenarios.run import Job, run
from betimes.scenarios.scenario import load_scenario


def _library(catalog: Path, region: Region, users: list[str]) -> Iterator[Figure]:
    started = time.perf_counter()
    items = load_items(catalog)
    yield Figure("reading the catalog from CSV", time.perf_counter() - started, "s")
    agent, seconds = Agent(items), []
    for user in users:
        fix, started = region.fix(user), time.perf_counter()
        for act in agent.publish(fix, MORNING).acts:
            agent.feedback(act.decision, outcome=region.outcome(user, act.item))
            seconds.append(time.perf_counter() - started)
    yield Figure("library: a fix, its suggestion and the answer", 1000 * median(seconds), "ms")


def _asking(user: str) -> Record:
    tracker = {"sender_id": user, "latest_message": {"text": "Anything near?"}, "slots": {}, "events": []}
    return {"next_action": "action_betimes_suggest", "tracker": tracker, "domain": {}}


async def _served(catalog: Path, region: Region, users: list[str]) -> list[Figure]:
    seconds: dict[str, list[float]] = {}
    started = time.perf_counter()
    async with service(catalog.parent, catalog) as client:
        first = Figure("the service's first start", time.perf_counter() - started, "s")
        await client.call("/v1/clock", {"at": MORNING})

        async def timed(what: str, path: str, body: Record) -> Record:
            started = time.perf_counter()
            answer: Record = await client.call(path, body)
            seconds.setdefault(what, []).append(time.perf_counter() - started)
            return answer

        for user in users:
            await timed("HTTP: a fix and its decision", "/v1/events", region.fix(user))
            # An action that fails apologises, and so would pass for a quick one.
            if not (await timed("Rasa action: a suggestion", "/webhook", _asking(user)))["events"]:
                raise BetimesError("The Rasa action made no suggestion.")
            await timed("dialog turn", f"/v1/users/{user}/messages", {"text": "Something else, please."})
    return [
        first,
        *(Figure(what, 1000 * median(each), "ms") for what, each in seconds.items()),
        Figure("the first dialog turn", seconds["dialog turn"][0], "s"),
    ]


def measure(trial: Trial) -> Iterator[Figure]:
    users = [f"u{number}" for number in range(max(trial.size(200), 10))]
    for places in (1000, 100_000):
        region = Region(trial.size(places))
        catalog = write_catalog(trial.folder / str(places), region)
        for figure in (*_library(catalog, region, users), *uvloop.run(_served(catalog, region, users))):
            yield figure._replace(what=f"{region.places:,} places, {figure.what}")
    for people in (20, 400):
        crowd = {"count": trial.size(people), "trips": trial.size(10 * people)}
        scenario, started = load_scenario("demo").changed({"people": crowd}), time.perf_counter()
        occasions = run(Job(scenario, "default", 0)).occasions
        seconds = time.perf_counter() - started
        yield Figure(f"simulator: {crowd['count']} people, {occasions:,} occasions", seconds, "s")
