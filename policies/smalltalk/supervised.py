"""Stage 1: cross-entropy on real dialogs, forward from the last two turns and backward from the reply."""

import functools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import torch
from torch import Tensor

from betimes.plugins.contracts.chat import History
from betimes.policies.smalltalk.precision import fast_arithmetic
from betimes.policies.smalltalk.seq2seq import Seq2Seq
from betimes.policies.smalltalk.vocabulary import Vocabulary
from betimes.policies.training import train

BATCH = 64
RATE = 3e-3


class Run(TypedDict):
    """How a training loop is shown, and told apart from others when it resumes."""

    label: str
    checkpoint: Path
    settings: Mapping[str, Any]
    seed: int


class Examples:
    """Contexts with their true replies, in batches of like length. A batch depends only on its number."""

    def __init__(
        self, vocabulary: Vocabulary, histories: Sequence[History], replies: Sequence[str], seed: int
    ) -> None:
        self._contexts, self._replies = vocabulary.contexts(histories), vocabulary.replies(replies)
        self.batches = math.ceil(len(replies) / BATCH)
        self._epoch = functools.lru_cache(1)(functools.partial(self._shuffle, seed))

    def _shuffle(self, seed: int, epoch: int) -> list[list[int]]:
        random = np.random.default_rng([seed, epoch])
        order = sorted(
            random.permutation(len(self._replies)).tolist(),
            key=lambda row: (len(self._replies[row]) // 7, len(self._contexts[row]) // 4),
        )
        return [order[batch * BATCH : (batch + 1) * BATCH] for batch in random.permutation(self.batches)]

    def loss(self, network: Seq2Seq, number: int) -> Tensor:
        """Cross-entropy a token on one batch."""
        epoch, batch = divmod(number, self.batches)
        rows = self._epoch(epoch)[batch]
        replies = [self._replies[row] for row in rows]
        with fast_arithmetic():
            scores = network.log_likelihood(network.encode([self._contexts[row] for row in rows]), replies)
        return -scores.sum() / sum(map(len, replies))


def descend(network: Seq2Seq, optimizer: torch.optim.Optimizer, rate: float, number: int, steps: int) -> None:
    """Apply the gathered gradients, at a rate that rises briefly and then falls to nothing."""
    optimizer.param_groups[0]["lr"] = rate * min((number + 1) / (0.02 * steps + 1), 1 - number / steps)
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()


def fit(network: Seq2Seq, examples: Examples, epochs: int, run: Run) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.1, fused=True)
    steps = epochs * examples.batches

    def step(number: int) -> dict[str, float]:
        loss = examples.loss(network, number)
        loss.backward()
        descend(network, optimizer, RATE, number, steps)
        return {"cross-entropy": loss.item()}

    train(step, steps, module=network.train(), optimizer=optimizer, **run)
    network.eval()
