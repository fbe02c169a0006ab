"""What the variational, ensemble and dropout posteriors share.

Each stands for its doubt about the model's weights by a few members: copies of the model with weights of
their own. A refit draws the members anew. Each has a Gaussian head, which takes in every answer at once.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import pad

from betimes.plugins.contracts.model import Batch, Shapes
from betimes.plugins.contracts.posterior import Array, Estimate, Situations, State
from betimes.plugins.posteriors.isolation import pyro_fit

BATCH, CHUNK = 128, 2048  # rows in a training step, and in a pass over the log
EPOCHS = 10
RATE = 0.004
WEIGHT_SCALE = 0.1  # of the prior on each of the model's weights, which is centred on its initial value
LEAST_NOISE = 0.05
LEAST_VARIANCE = 1e-6  # of features
NOISE_MEMORY = 50  # answers


class Trained(NamedTuple):
    members: Sequence[Tensor]  # each one's weights, flat
    noise: float  # in standard deviations of the rewards
    start: dict[str, Tensor]


def weights_of(model: nn.Module) -> Tensor:
    return torch.cat([torch.zeros(0), *(weight.detach().flatten() for weight in model.parameters())])


class Members(ABC):
    def __init__(self, model: nn.Module, shapes: Shapes, seed: int, count: int, steps: int) -> None:
        self.model, self.seed, self.count, self.steps = model.eval(), seed, count, steps
        self.members = nn.ModuleList(copy.deepcopy(model) for _ in range(count)).requires_grad_(False)
        context, user, item, memory = (torch.zeros(1, 1, width) for width in shapes)
        self.width = self._features(Batch(context[0], user[0], item, memory, memory[..., 0] > 0)).shape[-1]
        self.heads = np.zeros((count, self.width))
        self.doubts = np.tile(np.eye(self.width), (count, 1, 1))  # covariances, as multiples of noise squared
        self.centre, self.noise = 0.0, 1.0

    @abstractmethod
    def train(self, answered: Situations, targets: Tensor, start: dict[str, Tensor]) -> Trained:
        """Fit to standardised rewards. Torch's random stream has been seeded."""

    def _named(self, weights: Tensor) -> dict[str, Tensor]:
        shapes = {name: weight.shape for name, weight in self.model.named_parameters()}
        parts = weights.split([shape.numel() for shape in shapes.values()]) if shapes else []
        return {name: part.view(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}

    def output(self, weights: Tensor, head: Tensor, batch: Batch) -> Tensor:
        """[B]: what these flat weights and this head expect of each row's first candidate.

        The head reads features that are centred and have a mean variance of 1, so that one prior on it,
        with a variance of 1 / width, suits every model.
        """
        features: Tensor = functional_call(self.model, self._named(weights), (batch,))[:, 0]
        centred = features - features.mean(0)
        return centred @ head[:-1] / (centred.square().mean() + LEAST_VARIANCE).sqrt() + head[-1]

    def minibatches(self, answered: Situations, targets: Tensor) -> Iterator[tuple[Batch, Tensor]]:
        for _ in range(min(self.steps, 40 + EPOCHS * len(targets) // BATCH)):
            rows = torch.randint(len(targets), (BATCH,))
            yield answered[rows.numpy()].batch(), targets[rows]

    def descend(
        self,
        answered: Situations,
        targets: Tensor,
        anchor: Tensor,
        start: Tensor | None,
        disturb: Callable[[Tensor], Tensor] = lambda weights: weights,
    ) -> tuple[Tensor, float]:
        """The likeliest weights followed by their head, and the error that is left."""
        point = torch.cat([anchor, torch.zeros(self.width)]) if start is None else start.clone()
        optimizer, error = torch.optim.Adam([point.requires_grad_()], RATE), 1.0
        for batch, wanted in self.minibatches(answered, targets):
            weights, head = point.split([len(anchor), self.width])
            loss = (self.output(disturb(weights), head, batch) - wanted).square().mean()
            penalty = ((weights - anchor) / WEIGHT_SCALE).square().sum() + self.width * head.square().sum()
            optimizer.zero_grad()
            (loss / max(error, LEAST_NOISE**2) + penalty / len(targets)).backward()
            optimizer.step()
            error += (loss.item() - error) / 10
        return point.detach(), error**0.5

    def _features(self, batch: Batch) -> Array:
        """[members, B, K, width]; the last is a constant 1."""
        return pad(torch.stack([member(batch) for member in self.members]), (0, 1), value=1).double().numpy()

    def predict(self, situations: Situations) -> Estimate:
        features, counts = self._features(situations.batch()), situations.counts[:, None]
        shares = (np.arange(features.shape[2]) < counts) / counts
        average = np.einsum("bk,sbkd->sbd", shares, features)[:, :, None]
        parts = np.concatenate([average, features - average], 2)
        flat = parts.reshape(self.count, -1, self.width)
        means = (flat @ self.heads[..., None]).reshape(parts.shape[:3])
        within = ((flat @ self.doubts) * flat).sum(-1).reshape(means.shape)
        variances = np.maximum(within.mean(0), 0) + (means / self.noise).var(0)
        # Taking out the row's average took a share of each candidate's own doubt with it.
        own = variances[:, 1:] * counts / np.maximum(counts - 1, 1)
        shared = np.maximum(variances[:, 0] - (own * shares / counts).sum(1), 0)
        expected = self.centre + (means[..., :1] + means[..., 1:]).mean(0)
        return Estimate(expected, self.noise * np.sqrt(own), self.noise * np.sqrt(shared))

    def update(self, answered: Situations, rewards: Array) -> Array:
        features, expected = self._features(answered.batch())[:, :, 0], np.zeros(len(rewards))
        for row, reward in enumerate(rewards):
            seen = features[:, row]
            guesses = self.centre + (self.heads * seen).sum(1)
            expected[row] = guesses.mean()
            if answered.private[row]:
                continue
            gains = (self.doubts @ seen[..., None])[..., 0]
            roots = np.sqrt(1 + (gains * seen).sum(1, keepdims=True))
            gains /= roots
            self.heads += gains * (reward - guesses[:, None]) / roots
            self.doubts -= gains[..., None] * gains[:, None]
            # A fit sees less noise than there is. Surprises at fresh answers put that right.
            surprise = (reward - expected[row]) / roots.mean()
            noise = np.hypot(self.noise * (1 - 1 / NOISE_MEMORY) ** 0.5, surprise / NOISE_MEMORY**0.5)
            self.noise = max(float(noise), 1e-3 * answered.encoder.scale)
        return expected

    def _head_precision(self, gram: Array) -> Array:
        """The prior that `output` describes, for the features as they are."""
        means, squares = gram[-1] / gram[-1, -1], gram.diagonal() / gram[-1, -1]
        variance = (squares - means**2)[:-1].mean() + LEAST_VARIANCE
        return np.asarray(
            self.width * (np.diag([*[variance] * (self.width - 1), 0]) + np.outer(means, means))
        )

    def fit(self, answered: Situations, rewards: Array, start: State) -> State:
        if not len(rewards):
            return start
        targets = answered.encoder.standardised(rewards)
        with pyro_fit(self.seed):
            begun = {name: torch.tensor(array) for name, array in start.items()}
            trained = self.train(answered, torch.tensor(targets, dtype=torch.float32), begun)
        for member, weights in zip(self.members, trained.members, strict=True):
            member.load_state_dict(self._named(weights), strict=False)

        grams, moments = np.zeros_like(self.doubts), np.zeros_like(self.heads)
        for first in range(0, len(rewards), CHUNK):
            features = self._features(answered[first : first + CHUNK].batch())[:, :, 0]
            grams += features.mT @ features
            moments += targets[first : first + CHUNK] @ features
        noise = max(trained.noise, LEAST_NOISE)
        doubts = np.linalg.inv(grams + noise**2 * np.stack([self._head_precision(gram) for gram in grams]))
        self.doubts = (doubts + doubts.mT) / 2
        self.heads = (self.doubts @ moments[..., None])[..., 0] * answered.encoder.scale
        self.centre, self.noise = answered.encoder.centre, noise * answered.encoder.scale
        return {name: tensor.detach().numpy() for name, tensor in trained.start.items()}

    def forget(self, user: int) -> None:  # noqa: B027
        """Nothing is held by user."""

    def state(self) -> State:
        weights = {f"members.{name}": tensor.numpy() for name, tensor in self.members.state_dict().items()}
        rest = {"heads": self.heads, "doubts": self.doubts, "scales": [self.centre, self.noise]}
        return {name: np.array(value) for name, value in (weights | rest).items()}

    def load(self, state: State) -> None:
        names = self.members.state_dict()
        self.members.load_state_dict({name: torch.tensor(state[f"members.{name}"]) for name in names})
        self.heads, self.doubts = state["heads"].copy(), state["doubts"].copy()
        self.centre, self.noise = map(float, state["scales"])
