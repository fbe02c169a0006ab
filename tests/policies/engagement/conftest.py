from itertools import count

import numpy as np
import pytest

from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Answer, Query
from betimes.policies.engagement.bandit import Bandit

WORDS = ["jazz", "ramen", "park", "tea"]


class Trial:
    """A bandit with two items of each word, such as jazz0 and jazz1."""

    def __init__(self, seed=0, **settings):
        self.bandit, self.rng, self.numbers = (
            Bandit(seed=seed, **settings),
            np.random.default_rng(seed),
            count(),
        )
        self.ids = [f"{word}{n}" for n in range(2) for word in WORDS]
        self.bandit.put_items([Item(id, keywords=(id[:-1],)) for id in self.ids])

    def query(self, user="u", candidates=None, context=None, silent=False):
        number = next(self.numbers)
        return Query(number, user, candidates or self.ids, context or {}, 1.8e9 + 60 * number, silent)

    def play(self, reward, *args, **keywords):
        """One decision, answered at once with `reward(item)`. Returns the reward, which is 0 for silence."""
        query = self.query(*args, **keywords)
        item = self.bandit.decide([query])[0].item
        earned = 0.0 if item is None else float(reward(item))
        self.bandit.learn([Answer(query.number, earned, query.at)])
        return earned

    def tell(self, user, item, reward, context=None):
        self.play(lambda _: reward, user, [item], context)

    def weigh(self, *args, **keywords):
        return self.bandit.assess([self.query(*args, **keywords)])[0]

    def best(self, *args, **keywords):
        """The word of the item with the highest expected reward."""
        return self.ids[np.argmax(self.weigh(*args, **keywords).means)][:-1]


@pytest.fixture
def new_trial():
    return Trial


@pytest.fixture
def trial():
    return Trial()
