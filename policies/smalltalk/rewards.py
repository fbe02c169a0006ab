"""The paper's rewards, two that counter its collapse, and their weighted sum."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np

from betimes.plugins.contracts.chat import Backbone, History, Reward, Scores
from betimes.plugins.errors import InputError, PluginError
from betimes.plugins.registry import Registry
from betimes.policies.smalltalk.corpus import words
from betimes.policies.smalltalk.dullness import DULL_REPLIES, OVERLAP, is_dead_end, overlap

# For each reward's name, its weight, or a mapping of "weight" and the reward's settings.
Weights = Mapping[str, float | Mapping[str, Any]]

CONVERSATION: Weights = {"ease": 0.25, "flow": 0.25, "coherence": 0.5}
MUTUAL_INFORMATION: Weights = {"mmi": 1.0}
# A few stock phrases score best on the paper's three rewards, so training needs more than those.
SELF_PLAY: Weights = {
    **CONVERSATION,
    "survival": 3.5,
    "variety": 5.0,
    "mmi": {"weight": 0.1, "backward": 1.0},
}


@dataclass(frozen=True)
class EaseOfAnswering:
    """Minus the mean log-likelihood a token of the dull replies, as answers to this reply."""

    dull: Sequence[str] = DULL_REPLIES

    def __post_init__(self) -> None:
        if isinstance(self.dull, str) or not self.dull:
            raise InputError("The setting `dull` must be a list of at least one reply.")

    def __call__(self, backbone: Backbone, histories: Sequence[History], replies: Sequence[str]) -> Scores:
        asked = [[reply] for reply in replies for _ in self.dull]
        likelihood = backbone.forward(asked, [*self.dull] * len(replies))
        return np.asarray(-likelihood.per_token.reshape(len(replies), -1).mean(1))


@dataclass(frozen=True)
class InformationFlow:
    """Minus the log cosine between the reply and the same speaker's last turn, and 0 if there is none.

    The cosine is held above `floor`, or a change of subject would earn without bound.
    """

    floor: float = 0.1

    def __post_init__(self) -> None:
        if not 0 < self.floor < 1:
            raise InputError(f"The setting `floor` must lie between 0 and 1, not {self.floor}.")

    def __call__(self, backbone: Backbone, histories: Sequence[History], replies: Sequence[str]) -> Scores:
        before = [h[-2] if len(h) > 1 else reply for h, reply in zip(histories, replies, strict=True)]
        vectors = backbone.encode([*before, *replies])
        old, new = np.split(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9), 2)
        return np.asarray(-np.log((old * new).sum(1).clip(self.floor, 1)))


class Coherence:
    """The forward plus the backward log-likelihood, each a token."""

    def __call__(self, backbone: Backbone, histories: Sequence[History], replies: Sequence[str]) -> Scores:
        backward = backbone.backward([history[-1] for history in histories], replies)
        return backbone.forward(histories, replies).per_token + backward.per_token


@dataclass(frozen=True)
class MutualInformation:
    """(1 - l) log p(reply | history) + l log p(last turn | reply), where l is `backward`."""

    backward: float = 0.9

    def __post_init__(self) -> None:
        if not 0 <= self.backward <= 1:
            raise InputError(f"The setting `backward` must lie between 0 and 1, not {self.backward}.")

    def __call__(self, backbone: Backbone, histories: Sequence[History], replies: Sequence[str]) -> Scores:
        forward = backbone.forward(histories, replies).total
        backward = backbone.backward([history[-1] for history in histories], replies).total
        return np.asarray((1 - self.backward) * forward + self.backward * backward)


class Survival:
    """0 for a reply that is dull or repeats something, and up to 1 as it keeps clear of repeating.

    With all or nothing, samples learn to miss a repeat by one word, and the greedy reply then hits it.
    """

    def __call__(self, backbone: Backbone, histories: Sequence[History], replies: Sequence[str]) -> Scores:
        return np.array([self._margin(*pair) for pair in zip(histories, replies, strict=True)], np.float32)

    def _margin(self, history: History, reply: str) -> float:
        if is_dead_end(history, reply):
            return 0
        said = words(reply)
        return 0.6 ** (len(said) - len(set(said))) * (1 - (overlap(history, reply) / OVERLAP) ** 4)


class Variety:
    """The reply's pairs of words, a word. A pair's worth is split among the histories that it answered.

    A batch is too small to show which phrases are overused, so the latest `memory` histories count too.
    """

    def __init__(self, memory: int = 1000) -> None:
        if memory < 0:
            raise InputError(f"The setting `memory` must be 0 or more, not {memory}.")
        self._recent: deque[set[tuple[str, str]]] = deque(maxlen=int(memory))

    def __call__(self, backbone: Backbone, histories: Sequence[History], replies: Sequence[str]) -> Scores:
        spoken = [words(reply) for reply in replies]
        answers: dict[tuple[str, ...], set[tuple[str, str]]] = defaultdict(set)
        for history, said in zip(histories, spoken, strict=True):
            answers[tuple(history)].update(pairwise(said))
        uses = Counter(chain(*self._recent, *answers.values()))
        self._recent.extend(answers.values())
        worth = [math.fsum(1 / uses[pair] for pair in set(pairwise(said))) for said in spoken]
        return np.asarray(np.divide(worth, [len(said) or 1 for said in spoken]), np.float32)


class Blend:
    """A weighted sum of reward plugins."""

    def __init__(self, registry: Registry, weights: Weights) -> None:
        if not weights:
            raise InputError("Name at least one reward.")
        self.weights = weights
        self._parts: dict[str, tuple[float, Reward]] = {}
        for name, value in weights.items():
            settings = dict(value) if isinstance(value, Mapping) else {"weight": value}
            weight = settings.pop("weight", 1.0)
            if not isinstance(weight, int | float) or not math.isfinite(weight):
                raise InputError(f"The weight of the reward {name} must be a number, not {weight!r}.")
            self._parts[name] = weight, registry.create("chat_rewards", {**settings, "name": name})

    def __call__(self, backbone: Backbone, histories: Sequence[History], replies: Sequence[str]) -> Scores:
        total = np.zeros(len(replies), np.float32)
        for name, (weight, reward) in self._parts.items():
            scores = np.asarray(reward(backbone, histories, replies))
            if scores.shape != total.shape or not np.isfinite(scores).all():
                raise PluginError(f"The reward {name} must give one finite number for each reply.")
            total += weight * scores
        return total
