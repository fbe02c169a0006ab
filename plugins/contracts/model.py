"""What a reward model is given.

A reward model is a plain `torch.nn.Module`. Its factory is supplied with `shapes`, and its `forward` maps a
`Batch` to features `[B, K, D]`, with any D. A posterior puts the head on them.

A model may also have `recall(batch) -> [B, H, M]`: the weights of H heads of fixed attention over memory.
They need no training, so the hierarchical posterior learns from what they read from the first answer on.
"""

from enum import IntEnum
from typing import NamedTuple

from torch import Tensor


class Shapes(NamedTuple):
    """The last dimension of each part of a batch."""

    context: int
    user: int
    item: int
    memory: int


class Slot(IntEnum):
    """The first columns of a memory slot. The vector of the item, context or fact follows, item-wide."""

    LIKED = 0  # 1 for an answer above the average reward
    DISLIKED = 1  # 1 for any other answer
    CONTEXT = 2  # 1 for a context event
    FACT = 3  # 1 for outside knowledge about the user
    REWARD = 4  # in standard deviations from the average
    NEWEST = 5  # 1 for the latest of its kind
    RECENT = 6  # falls with each later decision for this user: 1, 0.8, 0.64, ...
    FRESH = 7  # falls with time: 1 / (1 + hours)


class Batch(NamedTuple):
    """B decisions with K candidates and M memory slots each. All but the mask are float32."""

    context: Tensor  # [B, shapes.context]
    user: Tensor  # [B, shapes.user]
    candidates: Tensor  # [B, K, shapes.item]; those that only pad a row are scored and ignored
    memory: Tensor  # [B, M, shapes.memory], oldest first
    mask: Tensor  # [B, M], true where a slot is in use; a row may have none
