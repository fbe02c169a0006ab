"""Items as mixtures of topics that are found in the catalog's own words."""

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import PositiveInt
from scipy import sparse

from betimes.plugins.contracts.posterior import Array, State

MOST_WORDS = 20_000
FEWEST_TOPICS = 10
ROUNDS = 15


class Topics:
    """Non-negative topics, about as many as stand out from noise. A few words are simply a topic each."""

    def __init__(self, seed: int = 0, most: PositiveInt = 24) -> None:
        self.seed, self.most = seed, most
        self._use([], np.zeros((1, 0)))
        self.links = np.zeros(0)  # for each word, its share of an average item's links to others

    def _use(self, words: Sequence[str], topics: Array) -> None:
        self.columns, self.topics = {word: column for column, word in enumerate(words)}, topics

    def _matrix(self, descriptions: Sequence[Sequence[str]]) -> sparse.csr_array:
        rows = [[self.columns[word] for word in words if word in self.columns] for words in descriptions]
        columns = np.array([column for row in rows for column in row], np.int32)
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), len(self.columns)))

    def fit(self, descriptions: Sequence[Sequence[str]]) -> None:
        counts = Counter(word for words in descriptions for word in words)
        if len(counts) > self.most:  # a word of one item alone links it to no other
            counts = Counter({word: count for word, count in counts.items() if count > 1})
        self.links = np.zeros(0)
        words = sorted(word for word, _ in counts.most_common(MOST_WORDS))
        self._use(words, np.eye(max(len(words), 1), len(words)))
        if len(words) > self.most:
            matrix = self._matrix(descriptions)
            self.topics, self.links = self._factorise(matrix), matrix.sum(0)
            self.links /= (matrix @ self.links).mean()

    def _factorise(self, matrix: sparse.csr_array) -> Array:
        from sklearn.decomposition import NMF  # a second to import, which a restart has no need to spend
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.utils.extmath import randomized_svd

        def spectrum(counts: sparse.csr_array) -> Array:
            rows, columns = (sparse.diags_array(np.maximum(counts.sum(axis), 1) ** -0.5) for axis in (1, 0))
            return np.asarray(
                randomized_svd(rows @ counts @ columns, self.most + 1, random_state=self.seed)[1]
            )

        # Parallel analysis: a topic is real if it is stronger than any among the same words dealt at random.
        dealt = np.random.default_rng(self.seed).permutation(matrix.indices)
        noise = spectrum(sparse.csr_array((matrix.data.copy(), dealt, matrix.indptr.copy()), matrix.shape))[1]
        count = min(max(int((spectrum(matrix) > noise).sum()), FEWEST_TOPICS), self.most, *matrix.shape)
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            factors = NMF(count, init="nndsvda", random_state=self.seed).fit(matrix)
        topics = factors.components_ + 1e-4
        return np.asarray(topics / topics.sum(1, keepdims=True))

    def transform(self, descriptions: Sequence[Sequence[str]]) -> Array:
        matrix = self._matrix(descriptions)
        lengths = np.maximum(np.diff(matrix.indptr), 1)[:, None]
        if len(self.columns) <= self.most:
            return np.asarray(matrix @ self.topics.T / np.sqrt(lengths), np.float32)
        # Expectation-maximisation of each item's mixture, with the topics fixed.
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        words = self.topics.T[matrix.indices]
        mixes = np.ones((matrix.shape[0], len(self.topics)))
        # How many words an item shares with others tells how well known it is, so that is one more dimension.
        fame = 0.4 * (np.minimum(matrix @ self.links, 5) - 1)
        # A word counts by how much it belongs to one topic.
        weights = (words.max(1, initial=0) / words.sum(1)) ** 1.5
        for _ in range(ROUNDS):
            matrix.data = weights / np.einsum("wt,wt->w", mixes[rows], words)
            mixes *= matrix @ self.topics.T / lengths
        return np.asarray(np.c_[mixes / np.maximum(mixes.sum(1, keepdims=True), 1e-9), fame], np.float32)

    def labels(self) -> Sequence[str]:
        words = list(self.columns)
        labels = [", ".join(words[w] for w in np.argsort(-t)[:3] if t[w] > t.max() / 4) for t in self.topics]
        return labels if len(words) <= self.most else [*labels, ""]

    def state(self) -> State:
        return {"words": np.array(list(self.columns), str), "topics": self.topics, "links": self.links}

    def load(self, state: State) -> None:
        self._use(state["words"].tolist(), state["topics"])
        self.links = state["links"]
