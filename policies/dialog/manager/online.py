"""The neural manager goes on learning from how real conversations end."""

import copy
import logging
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from betimes.plugins.contracts.item import Item
from betimes.policies.dialog import MANAGER_FILE
from betimes.policies.dialog.manager.enac import Episodes, Explorer, explore, improve
from betimes.policies.dialog.manager.network import NeuralManager, Turns, load_manager
from betimes.policies.dialog.manager.simulation import ERROR_RATES, Simulator, reward
from betimes.policies.training import load_tensors, save_tensors

POOL_FILE = "manager-conversations.npz"
STEPS, DIVERGENCE = 3, 0.02
TEST_DIALOGS = 500  # at each error rate

log = logging.getLogger(__name__)


class Trial(NamedTuple):
    """How much more reward a dialog a candidate earned than the manager in use."""

    real: float  # estimated on real conversations that it did not learn from
    simulated: float
    simulated_error: float  # the standard error of `simulated`

    @property
    def passed(self) -> bool:
        return self.real >= 0 and self.simulated >= -2 * self.simulated_error


def candidate_from(manager: NeuralManager, real: Episodes, simulator: Simulator, seed: str) -> NeuralManager:
    """Simulated dialogs go in too, so that what the real ones do not touch is not forgotten."""
    candidate = copy.deepcopy(manager)
    for step in range(STEPS):
        errors = ERROR_RATES * max(1, len(real.lengths) // len(ERROR_RATES))
        simulated = explore(candidate, simulator, errors, f"online/{seed}/{step}")
        improve(candidate, Episodes.join([real, simulated]), DIVERGENCE)
    return candidate


def trial(
    candidate: NeuralManager, manager: NeuralManager, real: Episodes, simulator: Simulator, seed: str
) -> Trial:
    def estimate(network: NeuralManager) -> float:
        weights = real.weights(network)
        return float((weights * real.rewards).sum() / weights.sum())

    def rewards(network: NeuralManager) -> torch.Tensor:
        dialogs = simulator.run(network, ERROR_RATES * TEST_DIALOGS, f"trial/{seed}")
        return torch.tensor([dialog.reward for dialog in dialogs], dtype=torch.float32)

    gains = rewards(candidate) - rewards(manager)
    return Trial(
        estimate(candidate) - estimate(manager), float(gains.mean()), float(gains.std()) / len(gains) ** 0.5
    )


@dataclass
class _Open:
    explorer: Explorer
    at: float
    turns: int = 0


class Apprentice:
    """Keeps each conversation's moves until it ends. They hold probabilities and counts: no words, no ids."""

    def __init__(self, folder: Path, every: int, idle_seconds: float) -> None:
        self.folder, self.every, self.idle_seconds = folder, every, idle_seconds
        self.network = load_manager(folder / MANAGER_FILE)
        self._open: OrderedDict[str, _Open] = OrderedDict()
        self.pool: list[Episodes] = self._load_pool()

    def manager_for(self, conversation: str, at: float) -> Explorer:
        """Call once for each turn. A conversation that has been left is a failure."""
        while self._open and at - self._open[oldest := next(iter(self._open))].at > self.idle_seconds:
            self.finish(oldest, success=False)
        entry = self._open.pop(conversation, None) or _Open(Explorer(self.network, conversation), at)
        entry.at, entry.turns = at, entry.turns + 1
        self._open[conversation] = entry
        return entry.explorer

    def finish(self, conversation: str, *, success: bool) -> None:
        entry = self._open.pop(conversation, None)
        if entry and (moves := entry.explorer.turns):
            earned = torch.tensor([reward(success, entry.turns)], dtype=torch.float32)
            self.pool.append(
                Episodes.of(entry.explorer.network, Turns.join(moves), torch.tensor([len(moves)]), earned)
            )

    def take_due(self) -> list[Episodes]:
        """The conversations to `study`, or none if there are too few yet."""
        if len(self.pool) < self.every:
            return []
        due, self.pool = self.pool[-self.every :], []
        return due

    def study(self, conversations: Sequence[Episodes], items: Sequence[Item]) -> Trial:
        """Learn from two thirds, test on the rest, and adopt the result if no worse. Safe in a thread."""
        simulator = Simulator(items)
        learned = Episodes.join([dialog for number, dialog in enumerate(conversations) if number % 3])
        seed = str(learned.log_probability.sum().item())
        candidate = candidate_from(self.network, learned, simulator, seed)
        result = trial(candidate, self.network, Episodes.join(conversations[::3]), simulator, seed)
        log.info("A new dialog manager was %s: %s", "adopted" if result.passed else "turned down", result)
        if result.passed:
            candidate.save(self.folder / MANAGER_FILE)
            self.network = candidate
        return result

    def save_pool(self) -> None:
        path = self.folder / POOL_FILE
        if not self.pool:
            path.unlink(missing_ok=True)
            return
        turns, *rest = Episodes.join(self.pool)
        tensors = dict(zip((*Turns._fields, *Episodes._fields[1:]), (*turns, *rest), strict=True))
        save_tensors(path, "pool of conversations", {"fields": self.network.fields}, tensors)

    def _load_pool(self) -> list[Episodes]:
        if not (self.folder / POOL_FILE).exists():
            return []
        about, tensors = load_tensors(self.folder / POOL_FILE, "pool of conversations")
        if (
            tuple(about["fields"]) != self.network.fields
        ):  # the manager has since been trained on another catalog
            return []
        turns = zip(
            *(tensors[name].split(tensors["lengths"].tolist()) for name in Turns._fields), strict=True
        )
        rest = zip(*(tensors[name].split(1) for name in Episodes._fields[1:]), strict=True)
        return [Episodes(Turns(*columns), *figures) for columns, figures in zip(turns, rest, strict=True)]
