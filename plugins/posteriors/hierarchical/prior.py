"""Everything that a refit estimates, and the beliefs that start from it."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from betimes.plugins.contracts.posterior import State
from betimes.plugins.inputs.compiled import Array, grown
from betimes.plugins.posteriors.hierarchical import filtering
from betimes.plugins.posteriors.hierarchical.effects import (
    ALONE,
    BY_ITEM,
    BY_USER,
    BY_USER_ITEM,
    BY_VECTOR,
    EFFECT,
    TERMS,
    table_of,
)
from betimes.plugins.posteriors.hierarchical.population import favourites
from betimes.plugins.posteriors.hierarchical.score import (
    CONSTANT,
    EFFECTS,
    FIELDS,
    HEADS,
    KEYED,
    NETWORK,
    RECALLED,
    SLOPES,
    VECTOR,
    Beliefs,
    Rows,
)
from betimes.plugins.posteriors.hierarchical.tastes import STATUS, blank_head

# After the effects' groups come those of the noise and of a head's constant and its topics.
NOISE_GROUP, LEVEL_GROUP, TOPIC_GROUP = range(FIELDS * TERMS, FIELDS * TERMS + 3)
RECALL_GROUPS = slice(RECALLED * TERMS, KEYED * TERMS)


def _families() -> tuple[Array, Array]:
    """Each group's family, and each family's usual scale in standard deviations of the reward (0: unused)."""
    usual = np.zeros((6, TERMS))
    usual[:, [ALONE, BY_VECTOR, BY_ITEM, BY_USER, BY_USER_ITEM]] = [
        [1.0, 0.4, 0.2, 0.0, 0.15],  # the constant; a user's own level is part of their head
        [0.3, 0.0, 0.0, 0.0, 0.0],  # the network
        [0.05, 0.03, 0.0, 0.0, 0.0],  # a recalled column
        [0.03, 0.05, 0.1, 0.0, 0.0],  # a recalled vector
        [0.2, 0.15, 0.1, 0.05, 0.05],  # words and bins
        [0.2, 0.15, 0.1, 0.05, 0.05],  # linear terms
    ]
    kind = np.empty(FIELDS, np.int64)
    kind[[CONSTANT, NETWORK]] = 0, 1
    kind[RECALLED:KEYED] = 2 + (np.arange(KEYED - RECALLED) % (VECTOR + 1) == VECTOR)
    kind[KEYED:] = 4 + np.arange(FIELDS - KEYED) % 2
    family = (kind[:, None] * TERMS + np.arange(TERMS)).ravel()
    return np.r_[family, usual.size + np.arange(3)], np.r_[usual.ravel(), 0.7, 0.25, 0.7]


FAMILY, USUAL = _families()
USUAL_LEVELS = np.log(USUAL + 1e-9)


def head_groups(width: int) -> Array:
    return np.array([LEVEL_GROUP, *[TOPIC_GROUP] * (width - 1)])


@dataclass(frozen=True)
class Prior:
    levels: Array  # the log scale of each family ...
    members: Array  # ... and how far each group's lies from it
    rates: Array  # per minute: a user's change of taste, the drift of shared effects, that of users' own
    kinds: Array  # [C, D]
    shares: Array  # [C]
    probit: Array  # 0-dimensional
    pooling: Array  # likewise

    @classmethod
    def vague(cls, topics: int, probit: bool, pooling: bool) -> Self:
        kinds = pooling * favourites(topics)
        return cls(
            USUAL_LEVELS.copy(),
            np.zeros(len(FAMILY)),
            np.zeros(3),
            kinds,
            np.full(len(kinds), 1 / len(kinds)),
            np.array(probit),
            np.array(pooling),
        )

    @classmethod
    def of(cls, state: State) -> Self:
        return cls(**{part.name: state[part.name] for part in fields(cls)})

    def open_to_recall(self) -> Self:
        """With the usual scales for what is recalled, in place of those that shrank while it was useless."""
        levels, members = self.levels.copy(), self.members.copy()
        levels[FAMILY[RECALL_GROUPS]], members[RECALL_GROUPS] = USUAL_LEVELS[FAMILY[RECALL_GROUPS]], 0
        return replace(self, levels=levels, members=members)

    @property
    def used(self) -> Array:
        """Which groups are part of the model."""
        groups = np.arange(len(FAMILY))
        unpooled = (groups % TERMS >= BY_USER) | (groups >= NOISE_GROUP) | (groups == 0)
        return np.asarray((USUAL[FAMILY] > 0) & (self.pooling | unpooled))

    @property
    def variances(self) -> Array:
        return np.where(self.used, np.exp(2 * (self.levels[FAMILY] + self.members)), 0)

    @property
    def spread(self) -> Array:
        return np.diag(self.variances[head_groups(self.kinds.shape[1])])

    def beliefs(self) -> Beliefs:
        """Before any answer."""
        noise = self.variances[NOISE_GROUP]
        head = blank_head(self.kinds, self.shares, self.spread)
        return Beliefs(
            numbers=np.array([noise, *self.rates, float(self.probit)]),
            variances=self.variances[:NOISE_GROUP].reshape(FIELDS, TERMS).astype(np.float32),
            table=np.zeros(1, EFFECT),
            slopes=np.zeros((1, 2, self.kinds.shape[1]), np.float32),
            heads=np.stack([head, head])[None],
            statuses=np.zeros(1, STATUS),
            head_of=np.zeros(0, np.int32),
            used=np.array([0, 1, 1, 0, 0, 0]),
        )


def absorb(beliefs: Beliefs, rows: Rows, ys: Array) -> tuple[Beliefs, Array]:
    """Update the beliefs in place, moving to larger arrays as needed. Returns them, and the trace."""
    trace, row = np.empty(len(ys), filtering.TRACE), 0
    while (row := filtering.update(beliefs, rows, ys, row, trace)) < len(ys):
        used, signals = (
            beliefs.used,
            2 + rows.signals.shape[1] + rows.attention.shape[1] * rows.memory.shape[2],
        )
        room = int(used[EFFECTS]) + 5 * signals
        head_of = grown(beliefs.head_of, rows.headers["user"].max() + 1)
        heads = used[HEADS] + 1 + np.count_nonzero(head_of[np.unique(rows.headers["user"][row:])] == 0)
        beliefs = beliefs._replace(
            table=table_of(beliefs.table, room) if 2 * room > len(beliefs.table) else beliefs.table,
            slopes=grown(beliefs.slopes, used[SLOPES] + signals),
            heads=grown(beliefs.heads, heads),
            statuses=grown(beliefs.statuses, heads),
            head_of=head_of,
        )
    return beliefs, trace
