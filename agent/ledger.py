"""The suggestions that are not settled yet, and their timers."""

import heapq
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any

from betimes.agent.users import User
from betimes.plugins.contracts.item import Context


@dataclass(slots=True, eq=False)
class Suggestion:
    id: str
    number: int
    user: User
    item: str
    at: float
    context: Context
    deadline: float | None = None
    pushed: bool = False
    withheld: bool = False  # by shadow mode or the holdout: how it ends is recorded and not learned
    delivered: bool = False
    watched: bool = False  # a stay at the place would accept it
    arrived: float | None = None

    def record(self) -> dict[str, Any]:
        record = {part.name: getattr(self, part.name) for part in fields(self)}
        return record | {"user": self.user.id, "context": dict(self.context)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any], user: User) -> "Suggestion":
        return cls(**{**record, "user": user})


class Ledger:
    """A pushed suggestion is bounded by its window. Requests may have no clock, so their count is bounded."""

    def __init__(self, *, durable: bool) -> None:
        self.requested: OrderedDict[str, Suggestion] = OrderedDict()
        self._pushed: dict[str, Suggestion] = {}
        self._timers: list[tuple[float, int, str]] = []
        self._durable = durable
        self.changed: dict[str, Suggestion | None] = {}

    def __iter__(self) -> Iterator[Suggestion]:
        return chain(self.requested.values(), self._pushed.values())

    def __len__(self) -> int:
        return len(self.requested) + len(self._pushed)

    def get(self, id: str) -> Suggestion | None:
        return self.requested.get(id) or self._pushed.get(id)

    def of(self, user: User) -> list[Suggestion]:
        return [suggestion for suggestion in self if suggestion.user is user] if user.open else []

    def add(self, suggestion: Suggestion) -> None:
        (self._pushed if suggestion.pushed else self.requested)[suggestion.id] = suggestion
        suggestion.user.open += 1
        if suggestion.watched:
            suggestion.user.watched += (suggestion,)
        if suggestion.deadline is not None:
            self.set_timer(suggestion, suggestion.deadline)
        elif self._durable:
            self.touch(suggestion)

    def remove(self, suggestion: Suggestion) -> None:
        del (self._pushed if suggestion.pushed else self.requested)[suggestion.id]
        user = suggestion.user
        user.open -= 1
        if suggestion.watched:
            user.watched = tuple(other for other in user.watched if other is not suggestion)
        if self._durable:
            self.changed[suggestion.id] = None

    def touch(self, suggestion: Suggestion) -> None:
        if self._durable:
            self.changed[suggestion.id] = suggestion

    def set_timer(self, suggestion: Suggestion, deadline: float) -> None:
        suggestion.deadline = deadline
        self.touch(suggestion)
        heapq.heappush(self._timers, (deadline, suggestion.number, suggestion.id))
        # Cancelled timers stay in the heap; here they are kept from piling up.
        if len(self._timers) > 2 * len(self) + 1024:
            self._timers = sorted((s.deadline, s.number, s.id) for s in self if s.deadline is not None)

    def next_due(self) -> Suggestion | None:
        """The suggestion with the earliest deadline."""
        while self._timers:
            deadline, _, id = self._timers[0]
            if (suggestion := self.get(id)) and suggestion.deadline == deadline:
                return suggestion
            heapq.heappop(self._timers)
        return None
