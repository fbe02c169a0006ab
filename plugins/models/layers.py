"""Parts that the built-in models share, and that plugins may use."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from betimes.plugins.contracts.model import Batch, Slot


def with_each_candidate(batch: Batch, *more: Tensor) -> Tensor:
    """[B, K, context + item + user + more]: each candidate joined with its row's vectors."""
    count = batch.candidates.shape[1]
    context, *rest = (part[:, None].expand(-1, count, -1) for part in (batch.context, batch.user, *more))
    return torch.cat([context, batch.candidates, *rest], -1)


def perceptron(inputs: int, width: int, layers: int) -> nn.Sequential:
    sizes = pairwise([inputs, *[width] * layers])
    return nn.Sequential(*(part for size in sizes for part in (nn.Linear(*size), nn.ReLU())))


# Each head attends to one kind of slot, weighted by one of its columns.
_KINDS = [Slot.LIKED, Slot.LIKED, Slot.DISLIKED, Slot.CONTEXT, Slot.FACT]
_WEIGHTS = [Slot.NEWEST, Slot.RECENT, Slot.RECENT, Slot.FRESH, Slot.FACT]
_PICK = torch.eye(len(Slot))[:, _KINDS + _WEIGHTS]  # a product picks columns faster than an index


def fixed_attention(batch: Batch) -> Tensor:
    """[B, 5, M]: weights on the last liked item, recent likes, recent dislikes, fresh context, and facts."""
    kinds, weights = (batch.memory[..., : len(Slot)] @ _PICK).mT.chunk(2, 1)
    return kinds * weights * batch.mask[:, None]
