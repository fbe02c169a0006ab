"""The hierarchical posterior as a plugin."""

import numpy as np
import torch
from torch import nn

from betimes.plugins.contracts.model import Shapes
from betimes.plugins.contracts.posterior import Array, Estimate, Situations, State
from betimes.plugins.posteriors.hierarchical import filtering
from betimes.plugins.posteriors.hierarchical.fitting import improve
from betimes.plugins.posteriors.hierarchical.likelihood import OUTLIER, Link
from betimes.plugins.posteriors.hierarchical.prior import Prior, absorb
from betimes.plugins.posteriors.hierarchical.score import Beliefs, Rows
from betimes.plugins.posteriors.isolation import pyro_fit
from betimes.plugins.posteriors.hierarchical.tuning import T


class Hierarchical:
    def __init__(self, model: nn.Module, shapes: Shapes, seed: int = 0) -> None:
        self.model, self.shapes, self.seed = model, shapes, seed
        self.recall = getattr(model, "recall", None)
        self.link = Link(False, 0.0, 1.0)
        self.beliefs = Prior.vague(shapes.item, False).beliefs()

    def _rows(self, situations: Situations) -> Rows:
        batch, count = situations.batch(), len(situations)
        attention = self.recall(batch).numpy() if self.recall else np.zeros((count, 0, batch.mask.shape[1]), np.float32)
        return Rows(situations.headers, situations.items, situations.signals(), situations.encoder.vectors,
            batch.memory.numpy(), np.ascontiguousarray(attention), np.zeros((count, 0), np.float32))

    def _ys(self, rewards: Array) -> Array:
        probit, low, span = self.link
        return np.clip(rewards / span - low / span, *((0, 1) if probit else (-OUTLIER, OUTLIER)))

    def predict(self, situations: Situations) -> Estimate:
        return Estimate(*filtering.predict(self.beliefs, self._rows(situations), self.link.low, self.link.span, np.array([T[k] for k in ('bi','hi','bu','hu','bs')],float)))

    def update(self, answered: Situations, rewards: Array) -> Array:
        self.beliefs, trace = absorb(self.beliefs, self._rows(answered), self._ys(rewards))
        return self.link.low + self.link.span * trace["expected"]

    def fit(self, answered: Situations, rewards: Array, start: State) -> State:
        self.link = Link.of(answered.encoder)
        warm = start and start["probit"] == self.link.probit
        prior = Prior(**start) if warm else Prior.vague(self.shapes.item, self.link.probit)
        rows, ys = self._rows(answered), self._ys(rewards)
        if len(ys) >= 30:
            with pyro_fit(self.seed):
                for _ in range(T["rounds"]):
                    prior = improve(prior, rows, ys)
        self.beliefs, _ = absorb(prior.beliefs(), rows, ys)
        return vars(prior)

    def forget(self, user: int) -> None:
        pass

    def state(self) -> State:
        return {**self.beliefs._asdict(), "link": np.array(self.link)}

    def load(self, state: State) -> None:
        self.beliefs = Beliefs(*(state[name] for name in Beliefs._fields))
        self.link = Link(bool(state["link"][0]), *state["link"][1:].tolist())
