"""Growing columns of suggestions: the open ones, and the log of the answered ones."""

from collections.abc import Sequence

import numpy as np

from betimes.plugins.contracts.posterior import State
from betimes.plugins.inputs.compiled import Array, compiled, grown
from betimes.plugins.inputs.encoder import TOKEN, Encoder
from betimes.plugins.inputs.memory import MEMORY, SLOTS
from betimes.plugins.inputs.situations import HEADER, Situations

COLUMNS = "headers", "items", "tokens", "memory", "rewards", "expected"
UNSORTED = 100_000  # rows

Columns = tuple[Array, Array, Array, Array]


@compiled
def _copy(source: Columns, rows: Array, picks: Array, target: Columns, places: Array) -> None:
    for i, row in enumerate(rows):
        place = places[i]
        target[0][place] = source[0][row]
        target[0][place]["count"] = 1
        target[1][place, 0] = source[1][row, picks[i]]
        for c in range(target[2].shape[1]):
            if c < source[2].shape[1]:
                target[2][place, c] = source[2][row, c]
            else:
                target[2][place, c]["kind"] = 0
        for m in range(SLOTS):
            target[3][place, m] = source[3][row, m]


class Sheet:
    """Situations with one candidate each. A row whose user is 0 is blank."""

    def __init__(self) -> None:
        self.length = 0
        self.headers = np.zeros(0, HEADER)
        self.items = np.zeros((0, 1), np.int32)
        self.tokens = np.zeros((0, 0), TOKEN)
        self.memory = np.zeros((0, SLOTS), MEMORY)
        self.rewards = np.zeros(0)
        self.expected = np.zeros(0)  # the reward that was predicted just before the answer was taken in
        self._order, self._sorted = np.zeros(0, np.int64), np.zeros(0, np.int32)  # the rows by user

    def _columns(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in COLUMNS}

    def extend(self, count: int) -> int:
        """Add blank rows, and return the first."""
        self.length += count
        if self.length > len(self.headers):
            vars(self).update({name: grown(column, self.length) for name, column in self._columns().items()})
        return self.length - count

    def write(self, places: Array, source: "Situations | Sheet", rows: Array, picks: Array) -> None:
        """Copy the source's `rows`, each with the candidate that `picks` points to."""
        if (width := source.tokens.shape[1]) > self.tokens.shape[1]:
            narrow, self.tokens = self.tokens, np.zeros((len(self.tokens), width), TOKEN)
            self.tokens[:, : narrow.shape[1]] = narrow
        columns = self.headers, self.items, self.tokens, self.memory
        _copy((source.headers, source.items, source.tokens, source.memory), rows, picks, columns, places)

    def situations(self, start: int, stop: int, encoder: Encoder) -> Situations:
        rows = slice(start, stop)
        return Situations(self.headers[rows], self.items[rows], self.tokens[rows], self.memory[rows], encoder)

    @property
    def users(self) -> Array:
        return self.headers["user"][: self.length]

    def rows_of(self, user: int) -> Array:
        """For a sheet that only grows: what is new is searched, and the rest is looked up."""
        if self.length - len(self._order) > UNSORTED:
            self._order = np.argsort(self.users, kind="stable")
            self._sorted = self.users[self._order]
        first, last = self._sorted.searchsorted(np.array([user, user + 1], self._sorted.dtype))
        rows = self._order[first:last]
        new = len(self._order) + np.flatnonzero(self.users[len(self._order) :] == user)
        return np.concatenate([rows[self.users[rows] == user], new])  # some may have been blanked

    def blank(self, rows: Array | Sequence[int]) -> None:
        for column in self._columns().values():
            column[rows] = 0

    def state(self, rows: Array | None = None) -> State:
        return {
            name: c[: self.length] if rows is None else c.take(rows, 0) for name, c in self._columns().items()
        }

    @classmethod
    def of(cls, state: State) -> "Sheet":
        sheet = cls()
        vars(sheet).update({name: state[name] for name in COLUMNS}, length=len(state["headers"]))
        return sheet
