"""The small, fast model."""

from torch import Tensor, nn

from betimes.plugins.contracts.model import Batch
from betimes.plugins.models.layers import with_each_candidate


class Linear(nn.Module):
    """The features are the inputs themselves: no memory, and nothing to train but the posterior's head."""

    def forward(self, batch: Batch) -> Tensor:
        return with_each_candidate(batch)
