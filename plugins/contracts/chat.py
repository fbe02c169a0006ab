"""What small talk asks of a language model, and of the rewards that train it and rank its replies.

Everything works on batches of plain text, so any reward goes with any backbone.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

# The turns of two speakers in alternation, oldest first; at least one. The other speaker is to reply.
History = Sequence[str]
Scores = NDArray[np.float32]


class Likelihood(NamedTuple):
    """Log-probabilities of whole turns, and the numbers of tokens that they are sums over."""

    total: Scores
    tokens: Scores

    @property
    def per_token(self) -> Scores:
        return self.total / self.tokens


class Backbone(Protocol):
    """Factories are supplied with `model`, the file, folder or hub name that the user gave."""

    def propose(self, histories: Sequence[History], count: int, seed: int) -> list[list[str]]:
        """`count` replies to each history: first the greedy one, then samples that depend on `seed`."""

    def forward(self, histories: Sequence[History], replies: Sequence[str]) -> Likelihood:
        """log p(reply | history), pair by pair."""

    def backward(self, turns: Sequence[str], replies: Sequence[str]) -> Likelihood:
        """log p(turn | the reply that followed it), pair by pair."""

    def encode(self, turns: Sequence[str]) -> Scores:
        """A vector for each turn, [turns, width]. Turns that mean much the same have a high cosine."""


class Reward(Protocol):
    def __call__(self, backbone: Backbone, histories: Sequence[History], replies: Sequence[str]) -> Scores:
        """A finite score for each reply to its history. Higher is better."""
