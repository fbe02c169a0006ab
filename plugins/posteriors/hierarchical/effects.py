"""Independent Gaussian effects, in a hash table that holds only those that an answer has touched."""

import numpy as np

from betimes.plugins.inputs.compiled import Array, compiled, inner

TERMS = 5
ALONE, BY_VECTOR, BY_ITEM, BY_USER, BY_USER_ITEM = range(TERMS)
SHARED = -1  # as an owner
ERASED = -1  # as a key: the slot stays taken, so that searches pass over it
EFFECT = np.dtype(
    [
        ("key", np.int64),  # 0 where the slot is free
        ("mean", np.float32),
        ("variance", np.float32),
        ("minute", np.int32),
        ("field", np.int16),
        ("term", np.int16),
        ("owner", np.int32),
        ("slope", np.int32),  # for a signal's own effect, its row among the slopes; else 0
    ]
)


@inner
def find(table: Array, key: int) -> int:
    """The slot that holds the key, or the free one where it belongs."""
    last = len(table) - 1
    slot = key & last
    while table[slot]["key"] != key and table[slot]["key"] != 0:
        slot = (slot + 1) & last
    return slot


@compiled
def _move(source: Array, target: Array) -> None:
    for slot in range(len(source)):
        if source[slot]["key"] > 0:
            target[find(target, source[slot]["key"])] = source[slot]


def table_of(effects: Array, room: int) -> Array:
    """A table of these effects that is at most half full when it holds `room`."""
    table = np.zeros(1 << (2 * room).bit_length(), EFFECT)
    _move(effects, table)
    return table
