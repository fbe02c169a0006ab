"""The deep recurrent Q-network of Zhao and Eskenazi 2016, which both tracks and acts."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from betimes.policies.dialog.english import words
from betimes.policies.dialog.questioner.board import ASK, GUESS, MOST_GUESSES, Board, Ints, Player
from betimes.policies.training import load_tensors, save_tensors

Variant = Literal["modular", "reinforced", "hybrid"]
Memory = tuple[Tensor, Tensor] | None

MOST_GRAMS = 24
EMBEDDING, WIDTH = 32, 64
_STATE = ASK + 1 + 5


class Sight(NamedTuple):
    """What the network sees at each step. The leading dimensions are [games] or [steps, games]."""

    state: Tensor  # [..., _STATE]: the last action, and what the catalog answered
    grams: Tensor  # [..., MOST_GRAMS]: the user's words, padded with 0
    gains: Tensor  # [..., questions]
    allowed: Tensor  # [..., actions]


def grams(text: str) -> list[str]:
    tokens = words(text)
    return tokens + [" ".join(pair) for pair in pairwise(tokens)]


class RecurrentQuestioner(nn.Module, Player):
    """An LSTM over the game, with a Q-value for each hypothesis, for guessing and for each question.

    A question's value comes from the LSTM's state and from how the question divides the leading items, not
    from weights of its own, so one network serves whichever places are near. The modular variant keeps the
    words from the LSTM, and has a separately trained classifier read them.
    """

    def __init__(self, vocabulary: Sequence[str], variant: Variant) -> None:
        super().__init__()
        self.variant = variant
        self.vocabulary = {gram: number for number, gram in enumerate(vocabulary, 1)}
        self.embedding = nn.EmbeddingBag(len(vocabulary) + 1, EMBEDDING, mode="sum", padding_idx=0)
        nn.init.normal_(self.embedding.weight, std=0.05)
        self.lstm = nn.LSTM(_STATE + EMBEDDING, WIDTH)
        self.head = nn.Sequential(nn.Linear(WIDTH + _STATE, WIDTH), nn.Tanh(), nn.Linear(WIDTH, ASK + 3))
        self.classifier = nn.Linear(EMBEDDING, GUESS)

    def see(self, board: Board, answers: Sequence[str]) -> Sight:
        tokens = np.zeros((len(answers), MOST_GRAMS), np.int64)
        for game in np.flatnonzero(board.listening).tolist():
            known = [self.vocabulary[gram] for gram in grams(answers[game]) if gram in self.vocabulary]
            tokens[game, : len(known)] = known[:MOST_GRAMS]
        catalog = (np.log2(board.leaders) / 4, 1 / board.leaders, board.fewest > 0, board.gains.max(1))
        last = board.last.clip(max=ASK)[:, None] == np.arange(ASK + 1)
        state = np.column_stack([last, *catalog, board.guesses / MOST_GUESSES]).astype(np.float32)
        return Sight(*map(torch.from_numpy, (state, tokens, board.gains, board.allowed())))

    def read(self, tokens: Tensor) -> Tensor:
        meaning: Tensor = self.embedding(tokens.flatten(0, -2)).unflatten(0, tokens.shape[:-1])
        return meaning

    def forward(self, sight: Sight, memory: Memory = None) -> tuple[Tensor, Memory]:
        """Q-values in units of a win, [steps, games, actions]."""
        meaning = self.read(sight.grams * (self.variant != "modular"))
        hidden, memory = self.lstm(torch.cat([sight.state, meaning], -1), memory)
        value, others, asking, slope = self.head(torch.cat([hidden, sight.state], -1)).split(
            [1, ASK, 1, 1], -1
        )
        return value + torch.cat([others, asking + slope * sight.gains], -1), memory

    @torch.no_grad()
    def best(self, sight: Sight, memory: Memory) -> tuple[Tensor, Memory]:
        values, memory = self(Sight(*(part[None] for part in sight)), memory)
        return values[0].masked_fill(~sight.allowed, -torch.inf).argmax(1), memory

    def act(self, board: Board, answers: Sequence[str], memory: Memory) -> tuple[Ints, Memory]:
        sight = self.see(board, answers)
        actions, memory = self.best(sight, memory)
        if self.variant == "modular":
            actions = torch.where(actions < GUESS, self.classifier(self.read(sight.grams)).argmax(1), actions)
        return actions.numpy(), memory

    def save(self, path: Path) -> None:
        about = {"vocabulary": list(self.vocabulary), "variant": self.variant}
        save_tensors(path, "questioner", about, self.state_dict())


def load_questioner(path: str | Path) -> RecurrentQuestioner:
    about, tensors = load_tensors(Path(path), "questioner")
    questioner = RecurrentQuestioner(about["vocabulary"], about["variant"])
    questioner.load_state_dict(tensors)
    return questioner
