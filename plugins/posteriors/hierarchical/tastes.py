"""Each user's Gaussian head over item vectors.

The prior is a mixture over kinds of user with one covariance, so the posterior has a mean for each kind and
still one covariance. Two heads run side by side: the STANDING one, and a CHALLENGER that supposes the
user's taste was lately drawn afresh. When the challenger becomes near certain, it takes over.
"""

import math

import numpy as np

from betimes.plugins.inputs.compiled import Array, inner
from betimes.plugins.posteriors.hierarchical.likelihood import evidence

STANDING, CHALLENGER = 0, 1
TAKEOVER = 0.98
NEGLIGIBLE = 1e-3
STATUS = np.dtype([("changed", np.float32), ("minute", np.int32), ("era", np.int32)])


def blank_head(kinds: Array, shares: Array, spread: Array) -> Array:
    """[D + C, D + 1]: the covariance above the kinds' means; the last column holds the kinds' chances."""
    width = len(spread)
    head = np.zeros((width + len(kinds), width + 1), np.float32)
    head[:width, :width], head[width:, :width], head[width:, width] = spread, kinds, shares
    return head


@inner
def change_chance(status: np.void, hazard: float, minute: int) -> float:
    """The chance of a change since the user's last answer."""
    return -math.expm1(-hazard * max(minute - status["minute"], 0)) if status["era"] else 0.0


@inner
def project(head: Array, z: Array, along: Array) -> tuple[float, float, float]:
    """The mean of t . z, its variance within a kind and among kinds. `along` gets each row times z."""
    width = len(z)
    for row in range(len(head)):
        total = np.float32(0)
        for j in range(width):
            total += head[row, j] * z[j]
        along[row] = total
    within, mean, square = 0.0, 0.0, 0.0
    for j in range(width):
        within += along[j] * z[j]
    for row in range(width, len(head)):
        mean += head[row, width] * along[row]
        square += head[row, width] * along[row] * along[row]
    return mean, max(within, 1e-9), max(square - mean * mean, 0.0)


@inner
def condition(
    head: Array, along: Array, probit: bool, y: float, mean: float, variance: float
) -> tuple[float, float, float]:
    """Take in y, given the rest of the score's mean and all variance but that among kinds.

    Returns the likelihood, and the mean slope and mean of (curvature - slope^2) over the kinds.
    """
    width = head.shape[1] - 1
    total, slope, bend, shrink = 0.0, 0.0, 0.0, 0.0
    for row in range(width, len(head)):
        log, g, w = evidence(probit, y, mean + along[row], variance)
        weight = head[row, width] * math.exp(max(log, -80.0))
        head[row, width] = weight
        total, slope, bend, shrink = (
            total + weight,
            slope + weight * g,
            bend + weight * (w - g * g),
            shrink + weight * w,
        )
        for j in range(width):
            head[row, j] += np.float32(g) * along[j]
    for row in range(width, len(head)):
        head[row, width] = head[row, width] / total + 1e-6  # no kind is ever ruled out for good
    for row in range(width):
        step = np.float32(shrink / total) * along[row]
        for j in range(width):
            head[row, j] -= step * along[j]
    return total, slope / total, bend / total
