"""Explorers that take the best action by some score. Ties share equally, so order does not matter."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from betimes.plugins.contracts.posterior import Array


def _evenly(among: Array) -> Array:
    return np.asarray(among / among.sum(1, keepdims=True))


def _best(scores: Array) -> Array:
    return _evenly(scores == scores.max(1, keepdims=True))


class Greedy:
    """The highest expected reward."""

    def probabilities(self, means: Array, spreads: Array, bonuses: Array) -> Array:
        return _best(means)


class Epsilon:
    """The highest expected reward, or with chance `epsilon` any open action."""

    def __init__(self, epsilon: Annotated[float, Field(gt=0, le=1)] = 0.05) -> None:
        self.epsilon = epsilon

    def probabilities(self, means: Array, spreads: Array, bonuses: Array) -> Array:
        return (1 - self.epsilon) * _best(means) + self.epsilon * _evenly(means > -np.inf)


class UpperBound:
    """The highest expected reward plus `optimism` times the bonus."""

    def __init__(self, optimism: PositiveFloat = 1.0) -> None:
        self.optimism = optimism

    def probabilities(self, means: Array, spreads: Array, bonuses: Array) -> Array:
        return _best(means + self.optimism * bonuses)
