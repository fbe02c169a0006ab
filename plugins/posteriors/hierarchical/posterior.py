"""The hierarchical posterior as a plugin."""

import numpy as np
import torch
from torch import nn

from betimes.plugins.contracts.model import Batch, Shapes
from betimes.plugins.contracts.posterior import Array, Estimate, Situations, State
from betimes.plugins.errors import PluginError
from betimes.plugins.posteriors.hierarchical import filtering
from betimes.plugins.posteriors.hierarchical.effects import EFFECT, ERASED, SHARED, table_of
from betimes.plugins.posteriors.hierarchical.likelihood import OUTLIER, Link
from betimes.plugins.posteriors.hierarchical.network import Network
from betimes.plugins.posteriors.hierarchical.prior import Prior, absorb
from betimes.plugins.posteriors.hierarchical.score import EFFECTS, HEADS, MOST_HEADS, SLOPES, Beliefs, Rows
from betimes.plugins.posteriors.isolation import pyro_fit

FEWEST = 30  # answers, below which the prior is left vague
WINDOW = 16_000  # answers to which the prior is fitted
ON_TRUST = 2500  # answers, from which memory must prove its use
# In log likelihood for each answer. A slighter gain is mostly memory standing in for a change of taste, which
# then goes unnoticed.
CLEAR_GAIN = 0.025
GLANCE = 4000  # answers on which memory that was dropped must show some gain, to be fitted again
SETTLED = 5000  # answers, from which one round of fitting is enough
CHUNK = 4096
NOTHING = np.zeros((1, 0, 0), np.float32)


def _latest_histories(users: Array, most: int) -> Array:
    """About `most` rows, of the users heard last. Cut histories would make memory seem to know too much."""
    _, last, index, counts = np.unique_all(users[::-1])
    order = np.argsort(last)
    before = np.empty(len(order), np.int64)
    before[order] = np.cumsum(counts[order]) - counts[order]
    return np.flatnonzero(before[index[::-1]] < most)[-most:]


class Hierarchical:
    """Exact heads for users under a prior fitted across them.

    With `pooling` off every user learns alone, with `drift` off nothing is thought to change, and with
    `memory` off the model sees none. They exist to measure what each brings.
    """

    def __init__(
        self,
        model: nn.Module,
        shapes: Shapes,
        seed: int = 0,
        pooling: bool = True,
        drift: bool = True,
        memory: bool = True,
    ) -> None:
        context, user, item, slots = (torch.zeros(1, 1, width) for width in shapes)
        self.network = Network(model, Batch(context[0], user[0], item, slots, slots[..., 0] > 0))
        self.recall = getattr(model, "recall", None) if memory else None
        self.shapes, self.seed, self.pooling, self.drift, self.memory = shapes, seed, pooling, drift, memory
        self.link = Link(False, 0.0, 1.0)
        self.recalling, self.networked = self.recall is not None, False
        self.beliefs = Prior.vague(shapes.item, False, pooling).beliefs()
        self._leaving: list[int] = []

    def _batch(self, situations: Situations) -> Batch:
        batch = situations.batch()
        return batch if self.memory else batch._replace(memory=batch.memory * 0, mask=batch.mask & False)

    def _rows(self, situations: Situations) -> Rows:
        memory, attention, scores, encoder = NOTHING, NOTHING, NOTHING[0], situations.encoder
        if self.recalling or self.networked:
            batch = self._batch(situations)
            if self.recall and self.recalling:
                memory, attention = batch.memory.numpy(), self.recall(batch).detach().contiguous().numpy()
                if attention.shape[1] > MOST_HEADS:
                    raise PluginError(
                        f"A model may recall with {MOST_HEADS} heads, not {attention.shape[1]}."
                    )
            if self.networked:
                scores = self.network.scores(batch)
        headers, items, signals = situations.headers, situations.items, situations.signals()
        return Rows(headers, items, signals, encoder.vectors, encoder.names, memory, attention, scores)

    def _ys(self, rewards: Array) -> Array:
        probit, low, span = self.link
        return np.maximum(
            np.minimum(rewards / span - low / span, 1 if probit else OUTLIER), 0 if probit else -OUTLIER
        )

    def predict(self, situations: Situations) -> Estimate:
        self._purge()
        link, encoder = self.link, situations.encoder
        scales = link.low, link.span, encoder.centre, encoder.scale
        return Estimate(*filtering.predict(self.beliefs, self._rows(situations), situations.memory, scales))

    def update(self, answered: Situations, rewards: Array) -> Array:
        self._purge()
        self.beliefs, trace = absorb(self.beliefs, self._rows(answered), self._ys(rewards))
        return np.asarray(self.link.low + self.link.span * trace["expected"])

    def fit(self, answered: Situations, rewards: Array, start: State) -> State:
        # Here, since it imports Pyro.
        from betimes.plugins.posteriors.hierarchical.fitting import improve, recall_gain, replayed

        self.link = Link.of(answered.encoder)
        warm = start and start["probit"] == self.link.probit
        prior = Prior.of(start) if warm else Prior.vague(self.shapes.item, self.link.probit, self.pooling)
        if self.recalling and warm and not start["recalling"] and len(rewards) >= ON_TRUST:
            prior, sample = prior.open_to_recall(), _latest_histories(answered.users, GLANCE)
            design, _ = replayed(prior, self._rows(answered[sample]), self._ys(rewards[sample]))
            self.recalling = recall_gain(prior, design) > 0
        sample = _latest_histories(answered.users, WINDOW)
        recent, ys = answered[sample], self._ys(rewards[sample])
        if len(ys) >= FEWEST:
            rows = self._rows(recent)
            with pyro_fit(self.seed):
                for _ in range(1 if warm and len(ys) >= SETTLED else 2):
                    prior, design, trace = improve(prior, rows, ys, drift=self.drift)
                self.networked = self.network.fit(
                    lambda first: self._batch(recent[first:]),
                    trace["residual"],
                    trace["variance"] + trace["noise"],
                )
            if self.recalling and len(ys) >= ON_TRUST:
                self.recalling = recall_gain(prior, design) > CLEAR_GAIN
        self.beliefs = prior.beliefs()
        for first in range(0, len(rewards), CHUNK):
            self.update(answered[first : first + CHUNK], rewards[first : first + CHUNK])
        return vars(prior) | {"recalling": np.array(self.recalling)}

    def forget(self, user: int) -> None:
        """Done before the next use, so that one pass over the table serves for many users."""
        self._leaving.append(user)

    def _purge(self) -> None:
        if self._leaving:
            table, head_of = self.beliefs.table, self.beliefs.head_of
            users = [user for user in self._leaving if user < len(head_of) and head_of[user]]
            erased = np.zeros((), EFFECT)
            erased["key"], erased["owner"] = ERASED, SHARED
            table[np.isin(table["owner"], users) & (table["key"] > 0)] = erased
            self.beliefs.heads[head_of[users]], self.beliefs.statuses[head_of[users]] = 0, 0
            head_of[users], self._leaving = 0, []

    def _state(self, beliefs: Beliefs) -> State:
        used = beliefs.used
        beliefs = beliefs._replace(
            slopes=beliefs.slopes[: used[SLOPES]],
            heads=beliefs.heads[: used[HEADS]],
            statuses=beliefs.statuses[: used[HEADS]],
        )
        weights = {f"network.{k}": v.numpy() for k, v in self.network.state_dict().items() if self.networked}
        return {
            **beliefs._asdict(),
            **weights,
            "settings": np.array([*self.link, self.recalling, self.networked]),
        }

    def state(self) -> State:
        self._purge()
        return self._state(self.beliefs)

    def shared_state(self) -> State:
        beliefs, used = self.beliefs, self.beliefs.used.copy()
        effects = beliefs.table[(beliefs.table["owner"] == SHARED) & (beliefs.table["key"] > 0)]
        used[[EFFECTS, HEADS]] = len(effects), 1
        return self._state(
            beliefs._replace(table=table_of(effects, len(effects)), head_of=beliefs.head_of[:0], used=used)
        )

    def load(self, state: State) -> None:
        self.beliefs = Beliefs(*(state[name] for name in Beliefs._fields))
        probit, low, span, recalling, networked = state["settings"].tolist()
        self.link = Link(bool(probit), low, span)
        self.recalling, self.networked = bool(recalling), bool(networked)
        if networked:
            self.network.load_state_dict(
                {k: torch.tensor(state[f"network.{k}"]) for k in self.network.state_dict()}
            )
