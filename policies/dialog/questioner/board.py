"""The questioner's side of many guessing games at once: its hypotheses, and what the catalog says to them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from betimes.plugins.contracts.dialog import Domain, Limit, Verdict

Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
# Actions: the three hypotheses about the question just answered, a guess, then one for each question.
YES, NO, UNKNOWN, GUESS, ASK = range(5)
MOST_GUESSES = 10
MOST_QUESTIONS = 64  # to choose from, in a conversation


def facts_of(domain: Domain, questions: Sequence[Limit]) -> Flags:
    """The true answers, [items, questions]."""
    count = len(domain.items)
    packed = b"".join(domain.allowed(question).to_bytes(-(-count // 8), "little") for question in questions)
    rows = np.frombuffer(packed, np.uint8).reshape(len(questions), -(-count // 8))
    return np.unpackbits(rows, axis=1, count=count, bitorder="little").T.astype(bool)


def questions_of(domain: Domain, most: int) -> list[Limit]:
    """The one-value questions that come nearest to halving the items."""
    count = len(domain.items)
    gaps = {
        Limit(slot, (value,)): abs(2 * having.bit_count() - count)
        for slot, values in domain.index.items()
        for value, having in values.items()
        if having != domain.everything and value != "no" and any(map(str.isalpha, value.replace("$", "s")))
    }
    return sorted(gaps, key=gaps.__getitem__)[:most]


class Board:
    """The leaders are the items that contradict the fewest hypotheses, so one misread answer is not fatal."""

    def __init__(self, facts: Flags, present: Flags) -> None:
        """`facts` is [items, questions]; `present`, [games, items], says which items each game is about."""
        self.facts = facts.astype(np.float32)
        self.misses = np.where(present, 0, np.inf).astype(np.float32)
        self.asked = np.zeros((len(present), facts.shape[1]), bool)
        self.guesses = np.zeros(len(present), np.int64)
        self.last = np.full(len(present), UNKNOWN)
        self._query()

    @property
    def listening(self) -> Flags:
        """The games in which an answer waits to be read."""
        return self.last >= ASK

    def allowed(self) -> Flags:
        reading = self.listening[:, None]
        return np.hstack([reading.repeat(GUESS, 1), ~reading, ~reading & ~self.asked])

    def step(self, actions: Ints) -> Ints:
        """Play an action in each game. Returns the item that a guess would have named."""
        best: Ints = self.misses.argmin(1)
        games = np.flatnonzero(actions < UNKNOWN)
        self.misses[games] += np.abs(self.facts.T[self.last[games] - ASK] - (actions[games, None] == YES))
        games = np.flatnonzero(actions == GUESS)
        self.misses[games, best[games]] = np.inf
        self.guesses[games] += 1
        games = np.flatnonzero(actions >= ASK)
        self.asked[games, actions[games] - ASK] = True
        self.last = actions
        self._query()
        return best

    def _query(self) -> None:
        self.fewest = self.misses.min(1)
        leaders = (self.misses == self.fewest[:, None]).astype(np.float32)
        self.leaders = leaders.sum(1)
        share = (leaders @ self.facts / self.leaders[:, None]).clip(1e-9, 1 - 1e-7)
        entropy = -share * np.log2(share) - (1 - share) * np.log2(1 - share)
        self.gains = np.where(self.asked | (entropy < 1e-4), 0, entropy)  # bits, [games, questions]


class Player(ABC):
    """A questioner that plays whole boards."""

    @abstractmethod
    def act(self, board: Board, answers: Sequence[str], memory: Any) -> tuple[Ints, Any]:
        """An allowed action for each game, and the memory to be handed back (None at first)."""

    def ask(self, facts: Flags, replies: Sequence[tuple[int, str]]) -> tuple[list[Verdict], int | None]:
        board, verdicts = Board(facts, np.ones((1, len(facts)), bool)), []
        actions, memory = self.act(board, [""], None)
        for question, words in replies:
            board.step(np.array([ASK + question]))
            actions, memory = self.act(board, [words], memory)
            verdicts.append(VERDICTS[actions[0]])
            board.step(actions)
            actions, memory = self.act(board, [""], memory)
        return verdicts, int(actions[0]) - ASK if actions[0] >= ASK else None
