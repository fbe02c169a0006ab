"""A user's memory: a fixed number of slots that span their whole history, densest near the present."""

import numpy as np

from betimes.plugins.inputs.compiled import Array, compiled

SLOTS = 16
EMPTY, LIKED, DISLIKED, CONTEXT, FACT = range(5)
MEMORY = np.dtype(
    [
        ("about", np.uint32),  # the row of an item or fact, or the hash of a context
        ("reward", np.float32),
        ("turn", np.int32),  # how many decisions the user had had
        ("minute", np.int32),
        ("kind", np.uint8),
    ]
)


@compiled
def _most_redundant(slots: Array, turn: int) -> int:
    """The slot whose neighbours of the same kind are closest together for their age.

    Always dropping that one leaves ages in about geometric progression, from the first to the latest.
    """
    choice, smallest = SLOTS - 1, np.inf
    for m in range(SLOTS):
        kind = slots[m]["kind"]
        older, newer = m - 1, m + 1
        while older >= 0 and slots[older]["kind"] != kind:
            older -= 1
        while newer < SLOTS and slots[newer]["kind"] != kind:
            newer += 1
        if kind != FACT and older >= 0 and newer < SLOTS:
            gap = (turn - slots[older]["turn"] + 1.0) / (turn - slots[newer]["turn"] + 1.0)
            if gap < smallest:
                choice, smallest = m, gap
    return choice


@compiled
def remember(memories: Array, users: Array, entries: Array) -> None:
    """Add each entry to its user's row of `memories`, where slots in use come first, oldest first."""
    for i in range(len(users)):
        slots = memories[users[i]]
        free = 0
        while free < SLOTS and slots[free]["kind"] != EMPTY:
            free += 1
        if free == SLOTS:
            free -= 1
            for m in range(_most_redundant(slots, entries[i]["turn"]), free):
                slots[m] = slots[m + 1]
        slots[free] = entries[i]
