"""The hidden topics of a city: latent Dirichlet allocation over the bigrams of reviews."""

import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from betimes.plugins.errors import InputError
from betimes.scenarios.ground import Floats
from betimes.scenarios.reviews import Lexicon, Review, invent_reviews, read_reviews
from betimes.scenarios.spec import ReviewFile

# Counting authors keeps out an advertisement that one of them pasted everywhere.
FEWEST_AUTHORS = 3
FEWEST_BIGRAMS = 5
MOST_BIGRAMS = 20_000
PASSES = 8


@dataclass(frozen=True)
class Topics:
    lexicon: Lexicon
    bigrams: list[str]  # [V]
    chances: Floats  # [T, V] how likely each topic makes each bigram
    labels: list[str]  # [T]
    families: list[str]  # [T] real reviews have no known families, so there each topic is its own
    reviewed: list[str]  # [R] ids of the reviewed places
    texts: list[str]  # [R] their bigrams, run together
    mixes: Floats  # [R, T]

    def top(self, topic: int, count: int) -> list[str]:
        return [self.bigrams[index] for index in np.argsort(-self.chances[topic], kind="stable")[:count]]

    def keywords(self, mix: Floats, draws: int, rng: np.random.Generator) -> tuple[str, ...]:
        """All that a place shows of its mix."""
        drawn = rng.choice(len(self.bigrams), draws, p=mix @ self.chances)
        return tuple(self.bigrams[index] for index in np.unique(drawn))

    def meatiness(self) -> Floats:
        """The share of each topic's bigrams that name meat or fish."""
        meaty = [not self.lexicon.meat.isdisjoint(bigram.split()) for bigram in self.bigrams]
        return np.asarray(self.chances @ meaty)

    def routine(self) -> Floats:
        """[T, T]: 1 where the second topic's family comes next in a day out."""
        order = list(dict.fromkeys([*(theme.family for theme in self.lexicon.themes), *self.families]))
        _, place = np.unique([order.index(family) for family in self.families], return_inverse=True)
        return np.asarray(np.equal.outer((place + 1) % (place.max() + 1), place), float)


# The fit depends on no seed and costs more than the rest of a world, so the runs of a process share it.
@lru_cache(maxsize=2)
def fit_topics(source: ReviewFile | None, count: int) -> Topics:
    lexicon = Lexicon.load()
    reviews = list(read_reviews(source) if source else invent_reviews(lexicon))
    bigrams, described = _describe(reviews, lexicon)
    if len(described) < count:
        raise InputError(
            f"{source.file if source else 'city.topics'}: too little text for {count} topics. "
            f"As many places need {FEWEST_BIGRAMS} bigrams each that {FEWEST_AUTHORS} reviewers have used."
        )
    counts = CountVectorizer(analyzer=list, vocabulary=bigrams).transform(described.values())
    model = _allocate(counts.astype(float), count)
    mixes = model.transform(counts)
    chances = normalize(model.components_, "l1")
    if source:
        labels = families = [bigrams[index] for index in chances.argmax(axis=1)]
    else:
        overlap = chances @ np.array([np.isin(bigrams, theme.bigrams) for theme in lexicon.themes]).T
        themes = [lexicon.themes[index] for index in overlap.argmax(axis=1)]
        labels, families = [theme.name for theme in themes], [theme.family for theme in themes]
    texts = [" ".join(words) for words in described.values()]
    return Topics(lexicon, bigrams, chances, labels, families, list(described), texts, mixes)


def _allocate(counts: csr_matrix, topics: int) -> LatentDirichletAllocation:
    """Batch variational Bayes from a factorisation, as a random start merges and splits topics."""
    places = counts.shape[0]
    with warnings.catch_warnings(action="ignore"):  # a rough factorisation is start enough
        start = NMF(topics, max_iter=50, random_state=0).fit(TfidfTransformer().fit_transform(counts))
    model = LatentDirichletAllocation(
        topics, doc_topic_prior=0.1, learning_decay=0, batch_size=places, total_samples=places, random_state=0
    ).partial_fit(counts[:1])
    model.exp_dirichlet_component_ = normalize(start.components_ + 1e-3, "l1")
    for _ in range(PASSES):
        model.partial_fit(counts)
    return model


def _describe(reviews: list[Review], lexicon: Lexicon) -> tuple[list[str], dict[str, list[str]]]:
    """The shared bigrams, and those of them said about each place that has enough."""
    by_author, by_place = defaultdict[str, set[str]](set), defaultdict[str, list[str]](list)
    for place, author, text in reviews:
        found = lexicon.bigrams(text)
        by_author[author].update(found)
        by_place[place] += found
    authors = Counter(bigram for used in by_author.values() for bigram in sorted(used))
    shared = {bigram for bigram, count in authors.most_common(MOST_BIGRAMS) if count >= FEWEST_AUTHORS}
    described = {place: [bigram for bigram in found if bigram in shared] for place, found in by_place.items()}
    return sorted(shared), {
        place: found for place, found in described.items() if len(found) >= FEWEST_BIGRAMS
    }
