"""Guards on how often and when the agent speaks. Urgent items pass them and do not count."""

from datetime import time
from typing import Annotated, Any

from pydantic import BeforeValidator, PositiveFloat, PositiveInt

from betimes.plugins.contracts.act import Settlement
from betimes.plugins.contracts.guard import Guard, Memo, Occasion
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import OptionError

DAY = 86_400


class _Pace(Guard):
    def spares(self, item: Item) -> bool:
        return item.urgent


class _Rate(_Pace):
    """At most `limit` interruptions in any span of `seconds`."""

    def __init__(self, limit: int, seconds: float, reason: str) -> None:
        self.limit, self.seconds, self.reason = limit, seconds, reason

    def _near(self, at: float, memo: Memo) -> list[list[Any]]:
        # Both ways in time, since a library's calls may come out of order.
        return [entry for entry in memo.get("spoke", ()) if abs(at - entry[0]) < self.seconds]

    def hold(self, occasion: Occasion, memo: Memo) -> str | None:
        return self.reason if memo and len(self._near(occasion.at, memo)) >= self.limit else None

    def holds_until(self, occasion: Occasion, memo: Memo) -> float:
        return float(min(entry[0] for entry in self._near(occasion.at, memo))) + self.seconds

    def decided(self, occasion: Occasion, item: Item | None, memo: Memo) -> None:
        if item and not item.urgent and not occasion.asked:
            # More than `limit` are kept, so that one call with a stray time does not lift the limit.
            memo["spoke"] = [*memo.get("spoke", ())[-self.limit - 1 :], [occasion.at, item.id]]


class MinGap(_Rate):
    """A failed delivery counts too, which keeps the agent from retrying at every fix."""

    def __init__(self, minutes: PositiveFloat = 60) -> None:
        super().__init__(1, minutes * 60, f"the last suggestion was less than {minutes:g} minutes ago")


class DailyCap(_Rate):
    def __init__(self, limit: PositiveInt = 3) -> None:
        super().__init__(limit, DAY, f"the daily cap of {limit} is reached")

    def settled(self, settlement: Settlement, memo: Memo) -> None:
        spoke = memo.get("spoke")
        if settlement.cause == "failure" and spoke and spoke[-1][1] == settlement.item:
            spoke.pop()


def _as_typed(value: object) -> object:
    """People write 8:00, or just 8."""
    text = str(value)
    return (text if ":" in text else f"{text}:00").zfill(5)


TimeOfDay = Annotated[time, BeforeValidator(_as_typed)]


class QuietHours(_Pace):
    def __init__(self, start: TimeOfDay = time(22), end: TimeOfDay = time(8)) -> None:
        self.start, self.end = start.replace(tzinfo=None), end.replace(tzinfo=None)
        if self.start == self.end:
            raise OptionError("start and end of quiet_hours must differ.", "end")
        self.reason = f"it is quiet hours ({self.start:%H:%M} to {self.end:%H:%M})"

    def hold(self, occasion: Occasion, memo: Memo) -> str | None:
        now = occasion.local.time()
        quiet = self.start <= now < self.end if self.start < self.end else not self.end <= now < self.start
        return self.reason if quiet else None

    def holds_until(self, occasion: Occasion, memo: Memo) -> float:
        soon = occasion.at + 60
        return soon if self.hold(occasion._replace(at=soon), memo) else 0
