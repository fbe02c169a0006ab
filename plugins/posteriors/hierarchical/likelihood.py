"""How a latent score becomes a reward."""

import math
from typing import NamedTuple

from betimes.plugins.inputs.compiled import inner
from betimes.plugins.inputs.encoder import Encoder

OUTLIER = 12.0  # standard deviations; the learner refits, and so rescales, when it meets more


class Link(NamedTuple):
    """The reward is `low + span * y`, where y is Normal(f, noise), or Phi(f) on average if `probit`."""

    probit: bool
    low: float
    span: float

    @classmethod
    def of(cls, encoder: Encoder) -> "Link":
        levels = encoder.levels.tolist()
        if len(levels) > 1 and math.isfinite(levels[-1] - levels[0]):
            return cls(True, levels[0], levels[-1] - levels[0])
        return cls(False, encoder.centre, encoder.scale)


@inner
def _cdf(x: float) -> float:
    return 0.5 * math.erfc(-x / math.sqrt(2))


@inner
def expectation(probit: bool, mean: float, variance: float, noise: float) -> tuple[float, float]:
    """The expected y, and its standard deviation per unit of the score's."""
    if not probit:
        return mean, 1.0
    # E[Phi(f)^2] - E[Phi(f)]^2 by the midpoint rule on Plackett's integral over the correlation.
    t, angle = mean / math.sqrt(noise + variance), math.asin(variance / (noise + variance))
    spread = math.sqrt(angle / (2 * math.pi) * math.exp(-t * t / (1 + math.sin(angle / 2))))
    return _cdf(t), spread / math.sqrt(variance)


@inner
def evidence(probit: bool, y: float, mean: float, variance: float) -> tuple[float, float, float]:
    """The log likelihood of y, its slope in the mean, and minus its curvature. `variance` includes noise."""
    if not probit:
        error = y - mean
        return -0.5 * (error * error / variance + math.log(variance)), error / variance, 1 / variance
    scale = math.sqrt(variance)
    t = max(-8.0, min(mean / scale, 8.0))
    density = math.exp(-0.5 * t * t) / math.sqrt(2 * math.pi)
    log, slope, curvature = 0.0, 0.0, 0.0
    # A level between the lowest and the highest counts as part success and part failure.
    for sign, share in ((1.0, y), (-1.0, 1 - y)):
        if share > 0:
            chance = _cdf(sign * t)
            ratio = density / chance
            log += share * math.log(chance)
            slope += share * sign * ratio
            curvature += share * ratio * (ratio + sign * t)
    return log, slope / scale, curvature / variance
