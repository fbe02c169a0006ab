"""95% intervals for averages over decisions, where those of one user hang together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Floats = NDArray[np.float64]
Groups = NDArray[np.intp]


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    def widened(self, below: float, above: float) -> "Interval":
        return Interval(self.value, self.low - below, self.high + above)


def groups_of(users: Sequence[str | None]) -> Groups:
    """A number for each user. A decision that names none stands alone."""
    numbers: dict[object, int] = {}
    keys = (row if user is None else user for row, user in enumerate(users))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def effective_count(weights: Floats) -> float:
    """How many equal weights would give an average as precise as these do (Kish)."""
    sizes = np.abs(weights)
    return float(sizes.sum() ** 2 / np.square(sizes).sum()) if sizes.any() else 0.0


def interval(value: float, influence: Floats, groups: Groups, level: float = 0.95) -> Interval:
    """Around an estimate whose error is about the sum of `influence`, which has one term a decision.

    Terms are summed per group first. Weighted rewards are skewed, and a small estimate then comes with a
    small standard error, so Student's quantiles go through the inverse of Hall's transformation.
    """
    totals = np.bincount(groups, influence)
    users = effective_count(np.bincount(groups).astype(float))
    spread = np.sqrt(np.square(totals).sum())
    if spread == 0:
        return Interval(value, value, value)
    error = spread * np.sqrt(users / (users - 1))
    skew = np.power(totals / spread, 3).sum()
    quantile = stats.t.ppf((1 + level) / 2, users - 1)
    shifted = np.array([quantile, -quantile]) - skew / 6
    root = np.cbrt(1 + skew * shifted)
    low, high = value - error * 3 * shifted / (root**2 + root + 1)
    return Interval(value, float(low), float(high))


def average(terms: Floats, groups: Groups, level: float = 0.95) -> Interval:
    return interval(float(terms.mean()), (terms - terms.mean()) / len(terms), groups, level)
