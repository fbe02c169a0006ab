"""Thompson sampling with exact probabilities."""

import math

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from betimes.plugins.inputs.compiled import Array, compiled

REACH = 4.0  # standard deviations, beyond which a draw is taken never to fall
STEPS = 24


@compiled
def _chances(means: Array, spreads: Array, width: float) -> Array:
    """Each action's chance of having the highest draw, by summing over where the highest draw falls."""
    chances = np.zeros(means.shape)
    actions = means.shape[1]
    centres, scales, below, now = np.empty(actions), np.empty(actions), np.empty(actions), np.empty(actions)
    rivals = np.empty(actions, np.int64)
    for b in range(len(means)):
        low, high, count = -np.inf, -np.inf, 0
        for a in range(actions):
            centres[a], scales[a] = means[b, a], width * spreads[b, a]
            low, high = max(low, centres[a] - REACH * scales[a]), max(high, centres[a] + REACH * scales[a])
        for a in range(actions):
            if centres[a] + REACH * scales[a] >= low:
                rivals[count], below[count] = a, 0.0
                count += 1
        # Step 0 is for a highest draw of exactly `low`, as when silence, which is certain, wins.
        reached, total = 0.0, 0.0
        for step in range(STEPS + 1 if count > 1 else 0):
            x, all_below, rise = low + (high - low) * step / STEPS, 1.0, 0.0
            for r in range(count):
                gap, scale = x - centres[rivals[r]], scales[rivals[r]]
                now[r] = 0.5 * math.erfc(-gap / scale / math.sqrt(2)) if scale > 0 else 1.0
                all_below *= now[r]
                below[r] = (now[r] - below[r]) / (now[r] + below[r]) if step else 1.0 * (scale == 0)
                rise += below[r]
            for r in range(count):
                if rise > 0:
                    share = (all_below - reached) * below[r] / rise
                    chances[b, rivals[r]] += share
                    total += share
                below[r] = now[r]
            reached = all_below
        for r in range(count):
            chances[b, rivals[r]] = chances[b, rivals[r]] / total if total > 0 else 1 / count
    return chances


class Thompson:
    """Takes each action as often as it would be best under a draw from the posterior.

    Plain Thompson sampling (`width` 1, `optimism` 0) explores too much for people who answer only dozens of
    times, so draws are narrowed to `width` and raised by `optimism` times the bonus.
    """

    def __init__(self, width: PositiveFloat = 0.1, optimism: NonNegativeFloat = 1.0) -> None:
        self.width, self.optimism = float(width), float(optimism)

    def probabilities(self, means: Array, spreads: Array, bonuses: Array) -> Array:
        return _chances(means + self.optimism * bonuses, spreads, self.width)
