"""Plays variants of a scenario on the same seeds, and so on the same trips, and sets them side by side."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from betimes.plugins.errors import InputError, did_you_mean
from betimes.plugins.registry import Registry
from betimes.scenarios.live import Service
from betimes.scenarios.run import Job, Result, run
from betimes.scenarios.scenario import Scenario, named_agents, swept

# With more variants than this, each is set against the first alone.
ALL_PAIRS = 5


class Estimate(NamedTuple):
    """A mean over runs and its 95% Student interval, which a single run does not have."""

    mean: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, values: ArrayLike) -> "Estimate":
        values = np.asarray(values, float)
        mean, reach = float(values.mean()), float(margin(values))
        return cls(mean, mean - reach, mean + reach) if len(values) > 1 else cls(mean, None, None)

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low is not None and self.high is not None and self.low * self.high > 0

    def spelt(self, sign: str = "") -> str:
        digits = ",.0f" if abs(self.mean) >= 100 else ",.1f"
        reach = "" if self.high is None else f" ± {self.high - self.mean:{digits}}"
        return f"{self.mean:{sign}{digits}}{reach}"


def margin(runs: Any) -> Any:
    """Half the width of the 95% interval of a mean over the first axis."""
    count = len(runs)
    return stats.t.ppf(0.975, count - 1) * stats.sem(runs) if count > 1 else 0 * runs[0]


class Row(NamedTuple):
    variant: str
    reward: Estimate
    regret: Estimate
    decisions: float
    suggestions: float
    acceptance: float


class Difference(NamedTuple):
    """`variant` less `baseline`, taken seed by seed."""

    variant: str
    baseline: str
    reward: Estimate
    regret: Estimate


@dataclass(frozen=True)
class Comparison:
    results: Mapping[str, Sequence[Result]]  # by variant, each in the order of the seeds

    @property
    def seeds(self) -> list[int]:
        return [result.seed for result in next(iter(self.results.values()))]

    def figures(self, variant: str, name: str) -> Any:
        """One attribute of `Result`, as an array over the seeds."""
        return np.array([getattr(result, name) for result in self.results[variant]])

    def row(self, variant: str) -> Row:
        reward, regret, decisions, suggestions, accepted = (
            self.figures(variant, name)
            for name in ("reward", "regret", "decisions", "suggestions", "accepted")
        )
        acceptance = float(accepted.sum() / max(suggestions.sum(), 1))
        means = float(decisions.mean()), float(suggestions.mean())
        return Row(variant, Estimate.of(reward), Estimate.of(regret), *means, acceptance)

    def difference(self, variant: str, baseline: str) -> Difference:
        gaps = (self.figures(variant, name) - self.figures(baseline, name) for name in ("reward", "regret"))
        return Difference(variant, baseline, *map(Estimate.of, gaps))

    def rows(self) -> list[Row]:
        return [*map(self.row, self.results)]

    def differences(self) -> list[Difference]:
        first, *others = self.results
        pairs = (
            combinations(self.results, 2) if len(self.results) <= ALL_PAIRS else ((first, o) for o in others)
        )
        return [self.difference(variant, baseline) for baseline, variant in pairs]


def variants_of(
    scenario: Scenario, names: Sequence[str] = (), sweep: Mapping[str, list[Any]] | None = None
) -> dict[str, Scenario]:
    """The named variants, models and learners, each with every combination of the sweep.

    With no names they are the scenario's own variants, or else its agent, against random unless it is swept.
    """
    sweep = {**scenario.sweep, **(sweep or {})}
    agents = named_agents(Registry(scenario.agent.plugins))
    known = {name: {"agent": changes} for name, changes in agents.items()} | scenario.variants
    chosen = {}
    for name in names or scenario.variants or (["agent"] if sweep else ["random", "agent"]):
        key = name if name in known else name.lower()
        if key not in known:
            raise InputError(f"No variant, model or learner is named {name!r}. {did_you_mean(name, known)}")
        for label, changes in swept(sweep).items():
            title = f"{key} {label}".strip() if key != "agent" or not label else label
            chosen[title] = scenario.variant(known[key], *changes, source=title)
    return chosen


def compare(
    variants: Mapping[str, Scenario],
    seeds: Sequence[int],
    *,
    executor: Executor | None = None,
    progress: Callable[[float], None] = lambda runs: None,
    scenes: bool = False,
    service: Service | None = None,
) -> Comparison:
    """With no executor the runs are made here, one by one. `progress` is told how many are done."""
    jobs = [
        Job(scenario, name, seed, scenes and seed == seeds[0], service)
        for seed in seeds
        for name, scenario in variants.items()
    ]
    results: list[Result] = []
    here = (run(job, lambda share: progress(len(results) + share)) for job in jobs)
    for result in executor.map(run, jobs) if executor else here:
        results.append(result)
        progress(len(results))
    return Comparison({name: [result for result in results if result.variant == name] for name in variants})


@contextmanager
def processes(count: int) -> Iterator[Executor | None]:
    """An executor for `compare` with a core to each run, or None for a count of one."""
    if count <= 1:
        yield None
        return
    # A fork would copy the state of torch's threads without the threads.
    pool = ProcessPoolExecutor(count, get_context("spawn"), os.putenv, ("OMP_NUM_THREADS", "1"))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
