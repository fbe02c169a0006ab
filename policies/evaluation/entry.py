"""One decision as a log keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from betimes.plugins.contracts.item import Context
from betimes.plugins.contracts.learner import Query

# Only a live decision was acted on. The others were made and not sent.
Mode = Literal["live", "shadow", "holdout"]


@dataclass(frozen=True, slots=True)
class Entry:
    """Times are Unix seconds. Silence is the item None, and is worth 0."""

    user: str | None
    at: float
    candidates: Sequence[str]  # those that the guards left; the item is among them
    item: str | None
    reward: float | None  # None for silence, and for a suggestion that is open or was not delivered
    probability: float | None = None  # the chance that the action had
    chances: Sequence[float] | None = None  # that of each candidate; the rest is silence's
    context: Context = field(default_factory=dict)
    may_stay_silent: bool = False
    outcome: str | None = None
    mode: Mode = "live"
    asked: bool = False  # the user asked, and so was answered even if they are held out
    id: str | None = None

    def query(self, number: int) -> Query:
        return Query(number, self.user or "", self.candidates, self.context, self.at, self.may_stay_silent)


def ids_in(entries: Sequence[Entry]) -> list[str]:
    """Every candidate once. The entries of a foreign log share one long list, which is read only once."""
    lists = {id(entry.candidates): entry.candidates for entry in entries}
    return list(dict.fromkeys(chain.from_iterable(lists.values())))
