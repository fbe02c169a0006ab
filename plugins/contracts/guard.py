"""A guard gives reasons not to speak, or not to suggest an item."""

from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from betimes.plugins.contracts.act import Settlement
from betimes.plugins.contracts.item import Context, Item

# What one guard remembers about one user. It is stored, so it must stay small and fit for JSON.
Memo = dict[str, Any]


class Fix(NamedTuple):
    lat: float
    lon: float
    accuracy: float  # metres; 0 if not reported
    at: float


class Occasion(NamedTuple):
    """A moment at which the agent might speak."""

    user: str
    at: float
    zone: tzinfo
    context: Context
    fix: Fix | None  # where candidates are looked for; None if the caller names them or nothing is known
    asked: bool = False

    @property
    def local(self) -> datetime:
        return datetime.fromtimestamp(self.at, self.zone)


class Guard:
    """Override what you need. All state belongs in the memo, which survives restarts."""

    def hold(self, occasion: Occasion, memo: Memo) -> str | None:
        """A reason to say nothing now. Not consulted when the user asked."""
        return None

    def holds_until(self, occasion: Occasion, memo: Memo) -> float:
        """After a hold: until when it is sure to last, wherever the user goes, for all but urgent items.

        This only saves work. A settlement, or a change of profile or time zone, cancels the promise.
        """
        return 0

    def spares(self, item: Item) -> bool:
        """Whether an item may be suggested in spite of this guard's hold."""
        return False

    def veto(self, occasion: Occasion, item: Item, memo: Memo) -> str | None:
        """A reason not to suggest this item."""
        return None

    def decided(self, occasion: Occasion, item: Item | None, memo: Memo) -> None:
        """Take note of a choice. None is silence."""

    def settled(self, settlement: Settlement, memo: Memo) -> None:
        """Take note of how a suggestion ended."""
