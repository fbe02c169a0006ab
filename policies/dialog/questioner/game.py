"""Twenty questions against simulated players, with the rules of Zhao and Eskenazi 2016."""

from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import yaml
from numpy.typing import NDArray

from betimes.plugins.contracts.dialog import Domain, Limit
from betimes.plugins.errors import InputError
from betimes.policies.dialog.questioner.board import (
    ASK,
    GUESS,
    MOST_GUESSES,
    MOST_QUESTIONS,
    NO,
    UNKNOWN,
    VERDICTS,
    YES,
    Board,
    Ints,
    Player,
    facts_of,
    questions_of,
)

WIN, LOSS, WRONG_GUESS = 30, -30, -5
UNKNOWN_SHARE = 0.05


class Wordings:
    """The ways to say yes, no and unknown: "all", those for "training", or the quarter that is "held-out"."""

    def __init__(self, part: str) -> None:
        places = {"all": range(4), "training": range(3), "held-out": range(3, 4)}[part]
        table = yaml.safe_load((files(__package__) / "wordings.yaml").read_text())
        self.openings: list[str] = table["openings"]
        self.closings: list[str] = table["closings"]
        self.cores: list[list[str]] = [
            [core for number, core in enumerate(table[verdict]) if number % 4 in places]
            for verdict in VERDICTS
        ]

    def say(self, verdict: int, draws: Sequence[float]) -> str:
        parts = (self.openings, self.cores[verdict], self.closings)
        return " ".join(part[int(draw * len(part))] for part, draw in zip(parts, draws, strict=True)).strip()


class Deck:
    """Items, and the questions that may be asked of them."""

    def __init__(self, domain: Domain, questions: Sequence[Limit], *, partial: bool = False) -> None:
        """With `partial`, each game is about a random part of the items, as with the places near a user."""
        self.facts = facts_of(domain, questions)
        self.attributes = np.unique([question.slot for question in questions], return_inverse=True)[1]
        self.partial = partial

    @classmethod
    def of(cls, domain: Domain) -> "Deck":
        if not (questions := questions_of(domain, MOST_QUESTIONS)):
            raise InputError(
                "No yes/no question tells the catalog's items apart. Give them keywords or attributes."
            )
        return cls(domain, questions, partial=True)


class Games:
    """The players' side: each thinks of an item, and knows nothing of some of its attributes."""

    def __init__(self, deck: Deck, wordings: Wordings, count: int, random: np.random.Generator) -> None:
        self.wordings, self.random = wordings, random
        items = len(deck.facts)
        self.secrets = random.integers(items, size=count)
        share = random.uniform(0.05, 1, (count, 1)) if deck.partial else 1
        present = random.random((count, items)) < share
        present[np.arange(count), self.secrets] = True
        self.board = Board(deck.facts, present)
        unknown = random.random((count, deck.attributes.max() + 1)) < UNKNOWN_SHARE
        self.truth = np.where(
            unknown[:, deck.attributes], UNKNOWN, np.where(deck.facts[self.secrets], YES, NO)
        )
        self.live = np.ones(count, bool)
        self.won, self.won_strictly = np.zeros((2, count), bool)
        self.answers = [""] * count
        self.labels = np.full(count, UNKNOWN)  # what each answer meant

    def step(self, actions: Ints) -> NDArray[np.float32]:
        """Play an action in each game that is live, and return the rewards."""
        actions = np.where(self.live, actions, UNKNOWN)
        guessed, consistent = actions == GUESS, self.board.fewest == 0
        won = guessed & (self.board.step(actions) == self.secrets)
        lost = guessed & ~won & (self.board.guesses == MOST_GUESSES)
        self.won |= won
        self.won_strictly |= won & consistent
        self.live = self.live & ~won & ~lost
        self.labels = self.truth[np.arange(len(actions)), (actions - ASK).clip(0)]
        self.answers = [""] * len(actions)
        games = np.flatnonzero(actions >= ASK)
        for game, draws in zip(games.tolist(), self.random.random((len(games), 3)).tolist(), strict=True):
            self.answers[game] = self.wordings.say(self.labels[game], draws)
        return np.select([won, lost, guessed], [WIN, LOSS, WRONG_GUESS]).astype(np.float32)


class Score(NamedTuple):
    wins: float
    strict_wins: float  # with no hypothesis against the item, which a strict catalog query would need
    questions: float
    guesses: float
    reward: float
    read_right: float  # the share of answers that led to the right hypothesis


def score(player: Player, deck: Deck, wordings: Wordings, games: int, seed: int = 0) -> Score:
    play = Games(deck, wordings, games, np.random.default_rng([seed, 2**32]))
    memory, reward, right = None, 0.0, 0
    while play.live.any():
        actions, memory = player.act(play.board, play.answers, memory)
        right += int((play.board.listening & (actions == play.labels)).sum())
        reward += float(play.step(actions).sum())
    asked, guesses = int(play.board.asked.sum()), float(play.board.guesses.mean())
    return Score(
        float(play.won.mean()),
        float(play.won_strictly.mean()),
        asked / games,
        guesses,
        reward / games,
        right / max(1, asked),
    )
