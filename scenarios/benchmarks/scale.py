"""Memory and the cost of a decision with a million items and 100,000 users, beside a hundredth of each."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from statistics import median

from betimes.agent.library import Agent
from betimes.scenarios.benchmarks.inputs import DAY, MORNING, Region
from betimes.scenarios.benchmarks.speed import Figure, Trial

ROUNDS, BATCH = 40, 100


class _World:
    """An agent whose every user has a position and has answered."""

    def __init__(self, items: int, users: int, answers: int) -> None:
        self._region, self._at = Region(items), MORNING
        self._agent, self._users = Agent(self._region.items()), [f"u{number}" for number in range(users)]
        for start in range(0, answers, BATCH):
            if start % users < BATCH:
                self._at += DAY
            self._visit(some := self._users[start % users :][:BATCH])
            self._agent.publish(list(map(self._region.credit, some)), self._at)

    def _visit(self, users: Sequence[str]) -> float:
        """The seconds for each decision, from parsing the fixes to wording the suggestions."""
        fixes = list(map(self._region.fix, users))
        started = time.perf_counter()
        step = self._agent.publish(fixes, self._at)
        seconds = time.perf_counter() - started
        self._agent.feedback_many(
            {"decision": act.decision, "outcome": self._region.outcome(act.user, act.item)}
            for act in step.acts
        )
        return seconds / len(step.decisions)

    def day(self) -> float:
        self._at += DAY
        return self._visit(self._region.random.sample(self._users, min(BATCH, len(self._users))))


_world = cache(_World)


def _day(items: int, users: int, answers: int) -> tuple[float, int]:
    """Also gives the most bytes that this process has held."""
    seconds, peak = _world(items, users, answers).day(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak * (1 if sys.platform == "darwin" else 1024)


def measure(trial: Trial) -> Iterator[Figure]:
    items, users, spawn = trial.size(1_000_000), trial.size(100_000), multiprocessing.get_context("spawn")
    # Both learn from as many answers, so that their models are at the same stage.
    sizes = (items, users, users), (items // 100, max(users // 100, BATCH), users)
    with ProcessPoolExecutor(1, spawn) as first, ProcessPoolExecutor(1, spawn) as second:
        worlds = list(zip((first, second), sizes, strict=True))
        for built in [process.submit(_day, *size) for process, size in worlds]:
            built.result()
        days = [[process.submit(_day, *size).result() for process, size in worlds] for _ in range(ROUNDS)]
    large, small = (median(seconds for seconds, _ in world) for world in zip(*days, strict=True))
    yield Figure("a decision with 10,000 items and 1,000 users", 1e6 * small, "us")
    yield Figure("with 1,000,000 items and 100,000 users, over that", large / small, "x", most=1.5)
    yield Figure("the most memory held at that size", days[-1][0][1] / 1e9, "GB", most=4)
