"""A refit builds a challenger from a copy of the log, and tests it on the latest answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from betimes.plugins.contracts.featurizer import Featurizer
from betimes.plugins.contracts.model import Shapes
from betimes.plugins.contracts.posterior import Array, Posterior, State
from betimes.plugins.inputs.encoder import Encoder
from betimes.plugins.posteriors.isolation import seeded
from betimes.plugins.registry import Pick, Registry
from betimes.policies.engagement.sheet import Sheet

WINDOW = 50_000  # the latest answers, from which scales and quantiles are taken
CHUNK = 4096
SAMPLE = 5000  # items from which topics are learned
FEWEST_TRIED, MOST_TRIED = 20, 400


@dataclass(frozen=True)
class Recipe:
    """Enough to build the learner's parts anew, in any process."""

    registry: Registry
    model: Pick
    posterior: Pick
    featurizer: Pick
    seed: int

    def new_posterior(self, shapes: Shapes) -> Posterior:
        with seeded(self.seed):
            model = self.registry.create("models", self.model, shapes=shapes)
            made: Posterior = self.registry.create(
                "posteriors", self.posterior, model=model, shapes=shapes, seed=self.seed
            )
        return made

    def new_featurizer(self) -> Featurizer:
        made: Featurizer = self.registry.create("featurizers", self.featurizer, seed=self.seed)
        return made


def vectors_of(featurizer: Featurizer, descriptions: Sequence[Sequence[str]]) -> Array:
    starts = range(0, max(len(descriptions), 1), CHUNK)
    return np.concatenate(
        [featurizer.transform(descriptions[s : s + CHUNK]) for s in starts], dtype=np.float32
    )


def featurize(featurizer: Featurizer, descriptions: Sequence[Sequence[str]], shared: Sequence[int]) -> Array:
    featurizer.fit([descriptions[row] for row in shared[:: len(shared) // SAMPLE + 1]])
    return vectors_of(featurizer, descriptions)


def resolved(rewards: Array, encoder: Encoder) -> Array:
    """What a user says they like or dislike is logged as an infinite reward, and counts as a clear one."""
    return np.where(np.isinf(rewards), encoder.centre + np.sign(rewards) * 1.5 * encoder.scale, rewards)


def take_in(posterior: Posterior, log: Sheet, rows: Array, encoder: Encoder) -> Array:
    """Update the posterior with these rows of the log, and return what it expected of each."""
    everything, expected = log.situations(0, log.length, encoder), [np.zeros(0)]
    for start in range(0, len(rows), CHUNK):
        chunk = rows[start : start + CHUNK]
        expected.append(posterior.update(everything[chunk], resolved(log.rewards[chunk], encoder)))
    return np.concatenate(expected)


class Challenger(NamedTuple):
    encoder: Encoder
    posterior: State
    start: State
    featurizer: State | None


@dataclass(frozen=True)
class Refit:
    recipe: Recipe
    log: Sheet
    encoder: Encoder
    start: State
    # Every row's description and the rows to learn topics from, if the catalog has outgrown its topics.
    catalog: tuple[Sequence[Sequence[str]], Sequence[int]] | None

    def __call__(self) -> Challenger | None:
        with threadpool_limits(1):  # on matrices this small, more threads only spin
            return self._challenge()

    def _challenge(self) -> Challenger | None:
        """None if it predicts the latest answers worse than the learner did, by more than chance explains."""
        log, encoder, start, featurizer = self.log, self.encoder, self.start, None
        if self.catalog:
            featurizer = self.recipe.new_featurizer()
            encoder, start = Encoder(featurize(featurizer, *self.catalog), encoder.names), {}
        private = log.headers["private"]
        public = np.flatnonzero(~private)
        encoder = encoder.fitted(log.tokens.take(public[-WINDOW:], 0), log.rewards[public[-WINDOW:]])
        held = min(len(public) // 12, MOST_TRIED) if len(public) >= 12 * FEWEST_TRIED else 0
        known, tried = np.split(public, [len(public) - held])

        posterior = self.recipe.new_posterior(encoder.shapes)
        if len(known):
            start = posterior.fit(log.situations(0, log.length, encoder)[known], log.rewards[known], start)
        take_in(posterior, log, np.flatnonzero(private), encoder)
        if held:
            truth = encoder.standardised(log.rewards[tried])
            new, old = map(
                encoder.standardised, (take_in(posterior, log, tried, encoder), log.expected[tried])
            )
            loss = (new - truth) ** 2 - (old - truth) ** 2
            if not loss.mean() <= 1.5 * loss.std() / np.sqrt(held):
                return None
        return Challenger(encoder, posterior.state(), start, featurizer.state() if featurizer else None)
