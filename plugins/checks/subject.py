"""The plugin under test, and what the checks of all kinds have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from time import process_time
from typing import Any

import numpy as np

from betimes.plugins.checks.samples import ENCODER
from betimes.plugins.errors import PluginError
from betimes.plugins.posteriors.isolation import seeded
from betimes.plugins.registry import Pick, Registry

SLOWEST = 100  # times a built-in's processor time


@dataclass(frozen=True)
class Subject:
    registry: Registry
    kind: str
    pick: Pick

    def build(self, seed: int = 0, **supplied: Any) -> Any:
        with seeded(seed):
            return self.registry.create(
                self.kind, self.pick, seed=seed, shapes=ENCODER.shapes, registry=self.registry, **supplied
            )

    def builtin(self, name: str) -> "Subject":
        return Subject(self.registry, self.kind, name)


Check = Callable[[Subject], None]


def require(condition: object, fault: str) -> None:
    """`fault` says what was found and how to mend it."""
    if not condition:
        raise PluginError(fault)


def alike(first: Any, second: Any) -> bool:
    """Equal but for single-precision rounding."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    slack = 1e-4 * np.abs(first).max(initial=0) + 1e-7
    return first.shape == second.shape and bool((np.abs(first - second) <= slack).all())


def require_pace(own: Callable[[], object], builtin: Callable[[], object], name: str) -> None:
    """Processor time, so a busy machine slows neither side."""

    def seconds(call: Callable[[], object]) -> float:
        call()
        start, calls = process_time(), 0
        while (spent := process_time() - start) < 0.03:
            call()
            calls += 1
        return spent / calls

    ratio = seconds(own) / seconds(builtin)
    require(
        ratio < SLOWEST,
        f"It takes {ratio:.0f} times as long as {name}; the limit is {SLOWEST}. "
        "Replace loops over rows or candidates by operations on the whole batch.",
    )
