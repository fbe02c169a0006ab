"""The reward model of the doubly robust estimate. A poor fit costs precision, and adds no bias."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import normalize

from betimes.plugins.contracts.item import Item
from betimes.policies.evaluation.entry import Entry, ids_in
from betimes.policies.evaluation.intervals import Floats

SITUATION_WIDTH, ITEM_WIDTH = 2048, 128
BLOCKS = 10
MOST_ROWS = 20_000  # in one fit, and in one block
DAMPING = 3.0


def _situation_words(entry: Entry) -> Iterator[str]:
    yield f"user {entry.user}"
    for key, value in entry.context.items():
        # A number counts by its sign and order of magnitude, so that its scale need not be known.
        yield f"{key} {value if isinstance(value, str) else (value > 0, math.frexp(value)[1])}"


def _vectors(words: Iterator[Iterator[str] | list[str]], width: int) -> sparse.csr_array:
    """Hashed words, of unit length, beside a constant that carries the other side's main effects."""
    hashed = normalize(FeatureHasher(width, input_type="string").transform(words))
    return sparse.csr_array(
        sparse.hstack([hashed[:, np.unique(hashed.indices)], np.ones((hashed.shape[0], 1))])
    )


def _fit(situations: sparse.csr_array, items: Floats, rewards: Floats) -> Floats:
    """Ridge regression for `reward = situation @ weights @ item`, without building the crossed features."""
    shape = (situations.shape[1], items.shape[1])
    design = LinearOperator(
        (len(rewards), shape[0] * shape[1]),
        matvec=lambda weights: ((situations @ weights.reshape(shape)) * items).sum(1),
        rmatvec=lambda errors: (situations.T @ (items * errors[:, None])).ravel(),
        dtype=float,
    )
    weights: Floats = lsqr(design, rewards, damp=DAMPING, iter_lim=20)[0]
    return weights.reshape(shape)


class Regression:
    """Predicts each block of the log from the blocks before it, so no prediction has seen its own reward."""

    def __init__(self, entries: Sequence[Entry], items: Mapping[str, Item]) -> None:
        ids = ids_in(entries)
        self._columns = {item: column for column, item in enumerate(ids)}
        described = (items.get(item, Item(item)) for item in ids)
        words = ([f"id {item.id}", f"category {item.category}", *item.keywords] for item in described)
        self._items = _vectors(words, ITEM_WIDTH)
        self._situations = _vectors(map(_situation_words, entries), SITUATION_WIDTH)
        self._entries = entries

        answered = np.flatnonzero([entry.item is not None and entry.reward is not None for entry in entries])
        rewards = np.array([entries[row].reward for row in answered.tolist()], np.float64)
        chosen = np.array([self._columns[str(entries[row].item)] for row in answered.tolist()], np.intp)
        edges = np.linspace(0, len(entries), max(BLOCKS, len(entries) // MOST_ROWS) + 1).astype(int)
        self._fits: list[tuple[slice, float, Floats]] = []
        for start, stop in pairwise(edges):
            if known := int(np.searchsorted(answered, start)):
                past = slice(max(0, known - MOST_ROWS), known)
                centre = float(rewards[past].mean())
                seen = self._situations[answered[past]], self._items[chosen[past]].toarray()
                self._fits.append((slice(start, stop), centre, _fit(*seen, rewards[past] - centre)))

    def expected(self, chances: Sequence[Sequence[float]]) -> Floats:
        """For each decision, the predicted rewards of its candidates, summed with these weights."""
        columns = [self._columns[candidate] for entry in self._entries for candidate in entry.candidates]
        starts = np.cumsum([0, *map(len, chances)])
        shape = (len(chances), len(self._columns))
        mixes = sparse.csr_array((np.concatenate(chances), columns, starts), shape)
        expected = np.zeros(len(chances))
        for block, centre, weights in self._fits:
            items = (mixes[block] @ self._items).toarray()
            expected[block] = centre * items[:, -1] + ((self._situations[block] @ weights) * items).sum(1)
        return expected
