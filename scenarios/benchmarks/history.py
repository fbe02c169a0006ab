"""What a decision and its answer cost for a user with a long past, beside users with a short one."""

import time
from collections.abc import Iterator
from statistics import median

from betimes.agent.library import Agent
from betimes.scenarios.benchmarks.inputs import DAY, MORNING, Region
from betimes.scenarios.benchmarks.speed import Figure, Trial

TURNS = 10  # timed for each user with a short past, so that it stays short


def measure(trial: Trial) -> Iterator[Figure]:
    region = Region(trial.size(10_000))
    agent, others = Agent(region.items()), [f"u{number}" for number in range(trial.size(50))]
    past = ["regular"] * trial.size(10_000) + others * trial.size(100)
    region.random.shuffle(past)
    # The last came yesterday, so the guards remember the refusals of 30 days, as they would.
    gap = DAY / 10
    agent.warm_start(region.credit(user) | {"at": MORNING - DAY - n * gap} for n, user in enumerate(past))

    def turn(user: str, at: float) -> float:
        request = region.request(user, at)
        started = time.perf_counter()
        decision = agent.decide(**request, asked=True)
        agent.feedback(decision.id, outcome="refused" if region.random.random() < 0.5 else "accepted")
        return time.perf_counter() - started

    pairs = [
        (turn("regular", MORNING + n * gap), turn(user, MORNING + n * gap))
        for n, user in enumerate(others * TURNS)
    ]
    long, short = map(median, zip(*pairs, strict=True))
    yield Figure("a decision and its answer, after 100 answers", 1e6 * short, "us")
    yield Figure("the same after 10,000 answers, over that", long / short, "x", most=2)
