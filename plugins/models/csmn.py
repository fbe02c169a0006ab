"""The Convolutional Selective Memory Network."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from betimes.plugins.contracts.model import Batch, Shapes, Slot
from betimes.plugins.models.layers import fixed_attention, perceptron, with_each_candidate


class CSMN(nn.Module):
    """Convolves the last `keep` memories whose reward exceeded `threshold`, in standard deviations.

    The filters are 3 wide; their tanh is averaged over the memories and joined with the other inputs.
    """

    def __init__(
        self,
        shapes: Shapes,
        keep: PositiveInt = 8,
        threshold: float = 0.0,
        filters: PositiveInt = 64,
        width: PositiveInt = 100,
        layers: PositiveInt = 4,
    ) -> None:
        super().__init__()
        self.keep, self.threshold = keep, threshold
        self.convolution = nn.Conv1d(shapes.memory, filters, 3, padding=1)
        self.hidden = perceptron(shapes.context + shapes.item + shapes.user + filters, width, layers)

    def recall(self, batch: Batch) -> Tensor:
        return fixed_attention(batch)

    def forward(self, batch: Batch) -> Tensor:
        good = batch.mask & (batch.memory[..., Slot.REWARD] > self.threshold)
        # Place 1 is the latest good memory, place 2 the one before it, and so on.
        place = good.flip(1).cumsum(1).flip(1) * good
        chosen = place[:, None] == torch.arange(self.keep, 0, -1)[:, None]  # [B, keep, M]
        selected, used = chosen.float() @ batch.memory, chosen.any(-1)[:, None]
        filtered = torch.tanh(self.convolution(selected.mT)) * used
        pooled = filtered.sum(-1) / used.sum(-1).clamp(min=1)
        features: Tensor = self.hidden(with_each_candidate(batch, pooled))
        return features
