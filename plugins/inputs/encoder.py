"""What was learned about the inputs themselves: item vectors, the spread of numbers, the scale of rewards."""

import sys
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from betimes.plugins.contracts.item import Context
from betimes.plugins.contracts.model import Shapes, Slot
from betimes.plugins.inputs.compiled import Array, compiled, mix

CODE_WIDTH = 32
DEPTH = 5  # numbers are binned into halves, quarters and so on, this many times
QUANTILES = 2**DEPTH - 1
MOST_FIELDS = 96
MOST_LEVELS = 3
ABSENT, WORD, NUMBER = range(3)
TOKEN = np.dtype(
    [
        ("field", np.uint32),
        ("word", np.uint32),
        ("number", np.float32),
        ("kind", np.uint8),
        ("profile", np.bool_),
    ]
)
SIGNAL = np.dtype(
    [("key", np.int64), ("value", np.float32), ("field", np.int16), ("linear", "?"), ("profile", "?")]
)
Token = tuple[int, int, float, int, bool]


def word_hash(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))


def tokens_of(context: Context, profile: bool = False) -> list[Token]:
    """Only hashes of words are kept, so no vocabulary grows with what users send."""
    return [
        (word_hash(key), word_hash(str(value)), 0.0, WORD, profile)
        if isinstance(value, str | bool)
        else (word_hash(key), 0, max(-1e37, min(value, 1e37)), NUMBER, profile)
        for key, value in sorted(context.items())
    ]


@compiled
def _signals(tokens: Array, fields: Array, edges: Array) -> Array:
    most = 0
    for b in range(len(tokens)):
        count = 0
        for token in tokens[b]:
            count += DEPTH + 1 if token["kind"] == NUMBER else token["kind"] == WORD
        most = max(most, count)
    signals = np.zeros((len(tokens), most), SIGNAL)
    for b in range(len(tokens)):
        s = 0
        for token in tokens[b]:
            if token["kind"] == ABSENT:
                continue
            name, number = mix(token["field"], token["profile"]), token["number"]
            known = 0
            while known < len(fields) and fields[known] != token["field"]:
                known += 1
            binned = token["kind"] == NUMBER and known < len(fields) and not np.isnan(edges[known, 0])
            rank = 0
            while binned and rank < QUANTILES and edges[known, rank] < number:
                rank += 1
            for level in range(DEPTH + 1 if binned else 1):
                signal = signals[b, s]
                signal["field"], signal["profile"], signal["value"] = known, token["profile"], 1.0
                if token["kind"] == WORD:
                    signal["key"] = mix(name, token["word"])
                elif not binned:  # a number that no refit has seen yet is known by its order of magnitude
                    signal["key"] = mix(name, np.int64(np.floor(np.arcsinh(number) * 2)) + 1000)
                elif level < DEPTH:
                    signal["key"], signal["value"] = mix(mix(name, level), rank >> level), DEPTH**-0.5
                else:
                    spread = (edges[known, QUANTILES - 3] - edges[known, 2]) / 2.6
                    standard = (number - edges[known, QUANTILES // 2]) / spread if spread > 0 else 0.0
                    signal["key"], signal["value"], signal["linear"] = name, np.arcsinh(standard), True
                s += 1
    return signals


@dataclass
class Encoder:
    vectors: Array  # [items, T] from the featurizer; facts about users have rows here too
    names: Array  # [items] hashes of their ids; 0 for a mere vector, with no history of its own
    fields: Array = field(default_factory=lambda: np.zeros(0, np.uint32))  # hashes of the commonest keys
    edges: Array = field(default_factory=lambda: np.zeros((0, QUANTILES), np.float32))  # NaN for words
    levels: Array = field(default_factory=lambda: np.zeros(0))  # of the reward, if it has only a few
    centre: float = 0.0
    scale: float = 1.0
    highest: float = 1.0  # of the rewards

    @property
    def shapes(self) -> Shapes:
        width = self.vectors.shape[1]
        return Shapes(context=CODE_WIDTH, user=CODE_WIDTH, item=width, memory=len(Slot) + width)

    def signals(self, tokens: Array) -> Array:
        """[B, S] sparse features: one for a word; for a number, nested quantile bins and a linear term.

        Padding has the key 0. `field` is a position in `fields`, or one past the last.
        """
        return _signals(tokens, self.fields, self.edges)

    def standardised(self, rewards: Array) -> Array:
        return np.asarray(rewards / self.scale - self.centre / self.scale)

    def fitted(self, tokens: Array, rewards: Array) -> Self:
        used = tokens[tokens["kind"] != ABSENT]
        names, counts = np.unique(used["field"], return_counts=True)
        fields = np.sort(names[np.argsort(-counts, kind="stable")[:MOST_FIELDS]])
        edges = np.full((len(fields), QUANTILES), np.nan, np.float32)
        numbers = used[used["kind"] == NUMBER]
        for row, name in enumerate(fields):
            if len(values := numbers["number"][numbers["field"] == name]):
                edges[row] = np.quantile(
                    values, np.arange(1, QUANTILES + 1) / (QUANTILES + 1), method="lower"
                )
        # Dividing by the largest first keeps the squares of any finite rewards finite.
        largest = float(np.abs(rewards).max(initial=0)) or 1.0
        unit = rewards / largest if len(rewards) else np.zeros(1)
        centre, spread = float(unit.mean()), float(unit.std())
        if spread <= 1e-9:  # a few equal rewards say little of what others are like, or how far off
            centre, spread = centre * len(unit) / (len(unit) + 2), 1 + 3 / len(unit) * (len(rewards) > 0)
        scale = min(max(largest * spread, 1e-300), sys.float_info.max)
        levels = np.unique(rewards)
        levels = levels if len(levels) <= min(MOST_LEVELS, len(rewards) - 1) else levels[:0]
        highest = largest * float(unit.max())
        return type(self)(self.vectors, self.names, fields, edges, levels, largest * centre, scale, highest)

    def state(self) -> dict[str, Array]:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_state(cls, state: Mapping[str, Array]) -> Self:
        arrays = {name: state[name] for name in ("vectors", "names", "fields", "edges", "levels")}
        centre, scale, highest = (float(state[name]) for name in ("centre", "scale", "highest"))
        return cls(**arrays, centre=centre, scale=scale, highest=highest)
