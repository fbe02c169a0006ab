"""Rows of occasions to speak, in columns, and their translation into a reward model's batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from betimes.plugins.contracts.model import Batch, Slot
from betimes.plugins.inputs.compiled import Array, compiled, mix
from betimes.plugins.inputs.encoder import CODE_WIDTH, Encoder
from betimes.plugins.inputs.memory import CONTEXT, DISLIKED, EMPTY, FACT, LIKED, SLOTS

HEADER = np.dtype(
    [
        ("user", np.int32),  # a row number
        ("name", np.uint32),  # the hash of the user's id
        ("count", np.int32),  # of candidates
        ("turn", np.int32),
        ("minute", np.int32),
        ("clock", np.int32),  # the minute, but never far ahead of the decision before
        (
            "lull",
            np.float32,
        ),  # decisions since the user last answered, plus a share of those since anyone did
        ("private", np.bool_),
    ]
)
VECTOR = len(Slot)


@compiled
def _encode(
    headers: Array, items: Array, signals: Array, memory: Array, vectors: Array, centre: float, scale: float
) -> tuple[Array, ...]:
    rows, width = len(headers), vectors.shape[1]
    context = np.zeros((rows, CODE_WIDTH), np.float32)
    user = np.zeros((rows, CODE_WIDTH), np.float32)
    candidates = np.zeros((rows, items.shape[1], width), np.float32)
    slots = np.zeros((rows, SLOTS, VECTOR + width), np.float32)
    mask = np.zeros((rows, SLOTS), np.bool_)
    for b in range(rows):
        header = headers[b]
        # Users and signals have no fixed vocabulary, so each stands for a random pattern of signs.
        name = mix(header["name"], 0)
        for j in range(CODE_WIDTH):
            user[b, j] = ((name >> j & 1) - 0.5) / 2
        for signal in signals[b]:
            code, key = user if signal["profile"] else context, signal["key"]
            for j in range(CODE_WIDTH):
                code[b, j] += ((key >> j & 1) - 0.5) / 2 * signal["value"]
        for k in range(header["count"]):
            for j in range(width):
                candidates[b, k, j] = vectors[items[b, k], j]
        seen = 0
        for m in range(SLOTS - 1, -1, -1):
            slot = memory[b, m]
            kind = slot["kind"]
            if kind == EMPTY:
                continue
            mask[b, m] = True
            slots[b, m, kind - 1] = 1
            if kind in (LIKED, DISLIKED):
                slots[b, m, Slot.REWARD.value] = max(-4.0, min(slot["reward"] / scale - centre / scale, 4.0))
            slots[b, m, Slot.NEWEST.value] = 1 - (seen >> kind & 1)
            seen |= 1 << kind
            if kind != FACT:
                slots[b, m, Slot.RECENT.value] = 0.8 ** min(header["turn"] - slot["turn"], 64)
                slots[b, m, Slot.FRESH.value] = 60 / (60 + max(header["minute"] - slot["minute"], 0))
            if kind == CONTEXT:
                for place in range(2):
                    key = mix(slot["about"], place)
                    slots[b, m, VECTOR + (key >> 1) % width] += (key & 1) * 1.4 - 0.7
            else:
                for j in range(width):
                    slots[b, m, VECTOR + j] = vectors[slot["about"], j]
    return context, user, candidates, slots, mask


@dataclass(slots=True)
class Situations:
    """Index it with a slice or an array of row numbers; `batch` gives what a reward model reads."""

    headers: Array  # [B] of HEADER
    items: Array  # [B, K] rows of the encoder's vectors
    tokens: Array  # [B, C] of TOKEN
    memory: Array  # [B, SLOTS] of MEMORY, as it was at the time
    encoder: Encoder

    def __len__(self) -> int:
        return len(self.headers)

    def __getitem__(self, rows: slice | Array | Sequence[int]) -> Self:
        columns = self.headers, self.items, self.tokens, self.memory
        a, b, c, d = (column[rows] if isinstance(rows, slice) else column.take(rows, 0) for column in columns)
        return type(self)(a, b, c, d, self.encoder)

    @property
    def users(self) -> Array:
        return self.headers["user"]

    @property
    def counts(self) -> Array:
        return self.headers["count"]

    @property
    def private(self) -> Array:
        return self.headers["private"]

    def signals(self) -> Array:
        return self.encoder.signals(self.tokens)

    def batch(self) -> Batch:
        vectors, centre, scale = self.encoder.vectors, self.encoder.centre, self.encoder.scale
        parts = _encode(self.headers, self.items, self.signals(), self.memory, vectors, centre, scale)
        return Batch(*map(torch.from_numpy, parts))
