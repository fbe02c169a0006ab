"""Drawing actions from their probabilities, and keeping what is needed to say why."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from betimes.plugins.contracts.learner import Reasons, Recollection
from betimes.plugins.contracts.posterior import Estimate
from betimes.plugins.inputs.compiled import Array, compiled, mix
from betimes.plugins.inputs.memory import CONTEXT, EMPTY, FACT
from betimes.policies.engagement.shelf import FACT_MARK

MEMORIES_SHOWN = 5
EAGERNESS, BOLDEST = 0.15, 8.0  # the least and the most bonus against silence, in standard deviations
PATIENCE = 20  # decisions with no answer that add one more


def unseen_gain(average: float, answers: int) -> float:
    """While every answer has been a loss: the doubt that better ones exist, which no posterior has seen."""
    return 3 * abs(average) / math.sqrt(min(max(answers, 1), 400))


@compiled
def actions(
    means: Array, own: Array, shared: Array, worth: Array, counts: Array, silent: Array, lulls: Array
) -> tuple[Array, Array, Array]:
    """An explorer's arguments. Doubt that all candidates share matters only against silence.

    Silence teaches nothing, so against it the bonus grows with the lull since anything was last heard.
    """
    rows, most = means.shape
    values = np.full((rows, most + 1), -np.inf)
    spreads, bonuses = np.zeros((rows, most + 1)), np.zeros((rows, most + 1))
    for b in range(rows):
        restless = silent[b] * min(EAGERNESS + np.sqrt(lulls[b] / PATIENCE), BOLDEST)
        for k in range(counts[b]):
            values[b, k] = means[b, k]
            spreads[b, k] = np.hypot(own[b, k], shared[b]) if silent[b] else own[b, k]
            bonuses[b, k] = worth[b, k] + spreads[b, k] * restless
        if silent[b]:
            values[b, most] = 0.0
    return values, spreads, bonuses


@compiled
def draw(chances: Array, seed: int, numbers: Array) -> tuple[Array, Array]:
    """An action for each row and its chance, by a draw that depends on the seed and `numbers` alone."""
    picks, taken = np.zeros(len(chances), np.int64), np.zeros(len(chances))
    for b in range(len(chances)):
        left = mix(mix(seed, numbers[b]), 0) / 2.0**63
        for a in range(chances.shape[1]):
            if chances[b, a] > 0 and left >= 0:
                picks[b], taken[b] = a, min(chances[b, a], 1.0)
                left -= chances[b, a]
    return picks, taken


class Weighing(NamedTuple):
    """The figures behind a batch of choices. Nothing in it changes afterwards."""

    counts: Array
    estimate: Estimate
    chances: Array
    memory: Array
    ids: Sequence[str]
    notes: Sequence[Mapping[int, str] | None]

    def reasons(self, row: int, pick: int) -> Reasons:
        count, (means, own, shared, influence, _) = self.counts[row], self.estimate
        memories = []
        if influence is not None:
            # Silence is explained by the candidate that came nearest to being worth a word.
            weights = influence[row, pick if pick < count else means[row, :count].argmax()].tolist()
            slots = self.memory[row].tolist()
            felt = [slot for slot, weight in enumerate(weights) if weight and slots[slot][-1] != EMPTY]
            for slot in sorted(felt, key=lambda slot: -abs(weights[slot]))[:MEMORIES_SHOWN]:
                (about, reward, _, minute, kind), weight = slots[slot], weights[slot]
                if kind == CONTEXT:
                    memory = Recollection(
                        "context", (self.notes[row] or {})[about], None, 60.0 * minute, weight
                    )
                elif kind == FACT:
                    memory = Recollection("fact", self.ids[about].removeprefix(FACT_MARK), None, None, weight)
                else:
                    memory = Recollection(
                        "answer", self.ids[about], float(f"{reward:.6g}"), 60.0 * minute, weight
                    )
                memories.append(memory)
        return Reasons(
            means[row, :count].tolist(),
            np.hypot(own[row, :count], shared[row]).tolist(),
            self.chances[row, :count].tolist(),
            float(self.chances[row, -1]),
            memories,
        )


class Drawn(NamedTuple):
    item: str | None
    probability: float
    version: int
    weighing: Weighing
    row: int
    pick: int

    def reasons(self) -> Reasons:
        return self.weighing.reasons(self.row, self.pick)
