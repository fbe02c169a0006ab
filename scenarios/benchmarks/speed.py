"""The parts of the speed benchmark, and what each is given and gives back."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

# Each name is a module of this package that defines `measure(trial)`.
PARTS = {
    "peer": "Deciding and learning beside Vowpal Wabbit.",
    "events": "Durable location events over HTTP, beside a bare handler.",
    "refit": "The delay from event to act while the model is refitted.",
    "scale": "A million items and 100,000 users.",
    "history": "A user with 10,000 past answers.",
    "restart": "A restart with a million stored decisions.",
    "imports": "The help, and importing the Rasa actions.",
    "interfaces": "Plain timings of every interface, small and large.",
    "soak": "Memory while users come and go. It runs only when named.",
}
USUAL = [name for name in PARTS if name != "soak"]


class Skipped(Exception):
    """A part cannot run here. The message says why."""


class Figure(NamedTuple):
    what: str
    value: float
    unit: str
    least: float | None = None
    most: float | None = None

    @property
    def missed(self) -> bool:
        # Written so that a value that is not a number misses.
        return (self.least is not None and not self.value >= self.least) or (
            self.most is not None and not self.value <= self.most
        )


@dataclass(frozen=True)
class Trial:
    folder: Path  # empty, and deleted afterwards
    quick: bool
    minutes: float  # of the soak

    def size(self, full: int) -> int:
        return max(full // 100, 1) if self.quick else full


def measure(part: str, *, quick: bool = False, minutes: float = 30) -> Iterator[Figure]:
    """A quick run has a hundredth of the sizes, at which the targets say nothing, so it gives none."""
    with TemporaryDirectory(prefix="betimes-speed-") as folder:
        for figure in importlib.import_module(f"{__package__}.{part}").measure(
            Trial(Path(folder), quick, minutes)
        ):
            yield figure._replace(least=None, most=None) if quick else figure
