"""The reward model's own contribution: what it can add to the score that the effects have missed."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from betimes.plugins.contracts.model import Batch
from betimes.plugins.contracts.posterior import Array

FEWEST, MOST = 300, 4000  # answers to train and test on
ROUNDS, STEPS, ROWS = 12, 25, 128
PATIENCE = 2  # rounds
# Standard errors. Less is mostly the luck of the best round, and the network makes a single call far dearer.
CLEAR = 5.0


class Network(nn.Module):
    """A linear head on the model's features. It starts at zero, and stays there unless it proves its use."""

    def __init__(self, model: nn.Module, example: Batch) -> None:
        super().__init__()
        self.model = model.eval()
        with torch.no_grad():
            self.head = nn.Parameter(torch.zeros(model(example).shape[-1]))

    def forward(self, batch: Batch) -> Tensor:
        scores: Tensor = self.model(batch) @ self.head
        return scores

    def fit(self, batch_from: Callable[[int], Batch], residuals: Array, variances: Array) -> bool:
        """Learn the filter's latest residuals. True if that clearly helps on later ones, held out.

        `batch_from` gives the batch of all rows from some row on.
        """
        # Early residuals are mostly what the effects have learned since.
        first = max(len(residuals) // 3, len(residuals) - MOST)
        count = len(residuals) - first
        if count < FEWEST:
            return False
        batch, cut = batch_from(first), count * 3 // 4
        targets, weights = (torch.tensor(a[first:], dtype=torch.float32) for a in (residuals, 1 / variances))
        later = Batch(*(part[cut:] for part in batch))
        optimiser = torch.optim.AdamW(self.parameters(), lr=0.01, weight_decay=0.1, fused=True)
        best, kept, waited = 0.0, {}, 0
        for _ in range(ROUNDS):
            self.train()
            for rows in torch.randint(cut, (STEPS, ROWS)):
                errors = self(Batch(*(part[rows] for part in batch)))[:, 0] - targets[rows]
                optimiser.zero_grad()
                (weights[rows] * errors**2).mean().backward()
                optimiser.step()
            with torch.no_grad():
                scores = self.eval()(later)[:, 0]
            # Regress the held-out residuals on the scores. The slope shrinks the head, and its t tests it.
            terms = weights[cut:] * scores * targets[cut:]
            t, slope = float(terms.sum() / terms.norm()), terms.sum() / (weights[cut:] * scores**2).sum()
            waited += 1
            if t > max(best, 1.5):
                best, waited, kept = t, 0, {name: value.clone() for name, value in self.state_dict().items()}
                kept["head"] *= slope.clamp(max=1)
            if waited == PATIENCE:
                break
        if best > CLEAR:
            self.load_state_dict(kept)
        return best > CLEAR

    def scores(self, batch: Batch) -> Array:
        with torch.no_grad():
            return np.ascontiguousarray(self(batch).numpy())
