"""Suggestions that await their answers, as they were when made."""

from collections.abc import Iterable, Sequence

import numpy as np

from betimes.plugins.contracts.posterior import Array, Situations, State
from betimes.policies.engagement.sheet import Sheet


class Pending:
    def __init__(self) -> None:
        self.sheet = Sheet()
        self.places: dict[int, int] = {}  # by the decision's number
        self._vacant: list[int] = []

    def open(self, numbers: Sequence[int], situations: Situations, picks: Array) -> None:
        """A pick past a row's candidates is silence, which awaits nothing."""
        rows = (picks < situations.counts).nonzero()[0]
        if (missing := len(rows) - len(self._vacant)) > 0:
            self._vacant += range(self.sheet.extend(missing), self.sheet.length)
        places = [self._vacant.pop() for _ in range(len(rows))]
        self.sheet.write(np.array(places, np.int64), situations, rows, picks[rows])
        self.places.update(zip([numbers[row] for row in rows.tolist()], places, strict=True))

    def close(self, numbers: Iterable[int]) -> None:
        self._vacant += [self.places.pop(number) for number in numbers if number in self.places]

    def forget(self, user: int) -> None:
        theirs = np.flatnonzero(self.sheet.users == user)
        if held := set(theirs.tolist()).difference(self._vacant):
            self.close([number for number, place in self.places.items() if place in held])
        self.sheet.blank(theirs)

    def state(self) -> State:
        rows = self.sheet.state(np.array(list(self.places.values()), np.int64))
        return {**rows, "numbers": np.array(list(self.places), np.int64)}

    def load(self, state: State) -> None:
        self.sheet = Sheet.of(state)
        self.places = {number: place for place, number in enumerate(state["numbers"].tolist())}
