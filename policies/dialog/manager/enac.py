"""Episodic natural actor-critic with replay (Peters and Schaal 2008, as used by Su et al. 2016)."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from betimes.plugins.contracts.dialog import Belief, Move
from betimes.policies.dialog.manager.network import NeuralManager, Turns
from betimes.policies.dialog.manager.simulation import Simulator

RIDGE = 0.01
MOST_WEIGHT = 2.0  # importance weights of replayed dialogs are cut off here


class Episodes(NamedTuple):
    """E dialogs. Their turns lie one dialog after another."""

    turns: Turns
    lengths: Tensor  # [E]
    rewards: Tensor  # [E]
    log_probability: Tensor  # [E], of the dialog's moves under the policy that made them

    @staticmethod
    def of(manager: NeuralManager, turns: Turns, lengths: Tensor, rewards: Tensor) -> "Episodes":
        return Episodes(turns, lengths, rewards, likelihood(manager, turns, lengths))

    @staticmethod
    def join(parts: Sequence["Episodes"]) -> "Episodes":
        turns, *rest = zip(*parts, strict=True)
        return Episodes(Turns.join(turns), *map(torch.cat, rest))

    def weights(self, manager: NeuralManager) -> Tensor:
        """How much likelier `manager` is to have played each dialog than the policy that did."""
        ratio = (likelihood(manager, self.turns, self.lengths) - self.log_probability).exp()
        return ratio.clamp(max=MOST_WEIGHT)


class Explorer:
    """A manager that draws its moves from a network's policy, and keeps them."""

    def __init__(self, network: NeuralManager, seed: str) -> None:
        self.network = network
        self.random = torch.Generator().manual_seed(Random(seed).getrandbits(63))
        self.turns: list[Turns] = []
        self.owners: list[int] = []

    def choose(self, beliefs: Sequence[Belief]) -> list[Move]:
        self.turns.append(self.network.decide(beliefs, self.random))
        self.owners += map(id, beliefs)
        return self.network.moves(self.turns[-1])

    def episodes(self, beliefs: Sequence[Belief], rewards: Sequence[float]) -> Episodes:
        numbers = {id(belief): number for number, belief in enumerate(beliefs)}
        owners, order = torch.tensor([numbers[owner] for owner in self.owners]).sort(stable=True)
        turns = Turns(*(column[order] for column in Turns.join(self.turns)))
        return Episodes.of(self.network, turns, owners.bincount(), torch.tensor(rewards, dtype=torch.float32))


def explore(manager: NeuralManager, simulator: Simulator, errors: Sequence[float], seed: str) -> Episodes:
    explorer = Explorer(manager, seed)
    dialogs = simulator.run(explorer, errors, seed)
    return explorer.episodes([dialog.belief for dialog in dialogs], [dialog.reward for dialog in dialogs])


@torch.no_grad()
def likelihood(manager: NeuralManager, turns: Turns, lengths: Tensor) -> Tensor:
    return _by_episode(manager.log_probability(manager(turns.features), turns), lengths).sum(1)


def scores(manager: NeuralManager, episodes: Episodes) -> Tensor:
    """The gradient of each dialog's log-probability, [E, parameters], from one backward pass."""
    before = manager.hidden(episodes.turns.features)
    hidden = before.tanh()
    logits = manager.heads(hidden)
    errors = torch.autograd.grad(manager.log_probability(logits, episodes.turns).sum(), [before, logits])
    parts = []
    for error, inputs in zip(errors, (episodes.turns.features, hidden.detach()), strict=True):
        padded = _by_episode(error, episodes.lengths)
        parts += [(padded.mT @ _by_episode(inputs, episodes.lengths)).flatten(1), padded.sum(1)]
    return torch.cat(parts, 1)


def improve(manager: NeuralManager, episodes: Episodes, divergence: float) -> None:
    """Step along the natural gradient until dialogs are expected to diverge by this many nats.

    The natural gradient is the slope of a regression of rewards on scores. The critic is the rest of that
    regression: a value of the dialog's first state.
    """
    root = episodes.weights(manager).sqrt()[:, None]
    first = episodes.turns.features[episodes.lengths.cumsum(0) - episodes.lengths]
    state = root * torch.cat([first, torch.ones_like(root)], 1)
    both = root * torch.cat([scores(manager, episodes), episodes.rewards[:, None]], 1)
    both -= state @ _ridge(state, both, 1e-2)
    score, advantage = both[:, :-1], both[:, -1:]
    # There are fewer dialogs than parameters, so the dual form is the cheaper one.
    gram = score @ score.T
    gram.diagonal().add_(RIDGE * gram.trace() + 1e-6)
    gradient = (score.T @ torch.cholesky_solve(advantage, torch.linalg.cholesky(gram)))[:, 0]
    step = (2 * divergence / (score @ gradient).square().mean().clamp(min=1e-12)).sqrt() * gradient
    vector_to_parameters(parameters_to_vector(manager.parameters()).detach() + step, manager.parameters())


def _ridge(inputs: Tensor, targets: Tensor, penalty: float) -> Tensor:
    gram = inputs.T @ inputs + penalty * torch.eye(inputs.shape[1])
    solution: Tensor = torch.linalg.solve(gram, inputs.T @ targets)
    return solution


def _by_episode(rows: Tensor, lengths: Tensor) -> Tensor:
    """[N, ...] to [E, longest, ...], padded with zeros."""
    present = torch.arange(int(lengths.max())) < lengths[:, None]
    padded = rows.new_zeros(*present.shape, *rows.shape[1:])
    padded[present] = rows
    return padded
