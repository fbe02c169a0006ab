"""Guards on single items."""

from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from opening_hours import OpeningHours, validate
from pydantic import NonNegativeFloat

from betimes.plugins.contracts.act import Settlement
from betimes.plugins.contracts.guard import Guard, Memo, Occasion
from betimes.plugins.contracts.item import Item
from betimes.plugins.geometry import zone_at

MAX_REMEMBERED = 500


class NoRepeat(Guard):
    """The memo maps an item to the end of its ban and the reason for it."""

    def __init__(self, refused_days: NonNegativeFloat = 30, suggested_hours: NonNegativeFloat = 12) -> None:
        self.seconds = {"refused": refused_days * 86_400, "suggested": suggested_hours * 3600}

    def veto(self, occasion: Occasion, item: Item, memo: Memo) -> str | None:
        ban = memo.get(item.id)
        return f"lately {ban[1]}" if ban and occasion.at < ban[0] else None

    def decided(self, occasion: Occasion, item: Item | None, memo: Memo) -> None:
        if item:
            self._ban(item.id, "suggested", occasion.at, memo)

    def settled(self, settlement: Settlement, memo: Memo) -> None:
        if settlement.outcome == "refused":
            self._ban(settlement.item, "refused", settlement.at, memo)
        elif settlement.cause == "failure" and (ban := memo.get(settlement.item)) and ban[1] == "suggested":
            # Not lifted at once: an urgent item would be sent again at every fix.
            ban[0] = min(ban[0], settlement.at + 300)

    def _ban(self, item: str, why: str, at: float, memo: Memo) -> None:
        for over in [other for other, (until, _) in memo.items() if until <= at]:
            del memo[over]
        memo[item] = max([at + self.seconds[why], why], memo.get(item, []))
        if len(memo) > MAX_REMEMBERED:
            del memo[min(memo, key=memo.__getitem__)]


def _schedule(expression: str, lat: float | None, lon: float | None) -> OpeningHours | None:
    if not validate(expression):
        return None
    if lat is None or lon is None:
        return OpeningHours(expression)
    return OpeningHours(expression, timezone=ZoneInfo(zone_at(lat, lon)), coords=(lat, lon))


class Open(Guard):
    """Vetoes what is closed by its OpenStreetMap opening hours. Hours that cannot be read veto nothing."""

    def __init__(self) -> None:
        self._schedule = lru_cache(maxsize=20_000)(_schedule)

    def veto(self, occasion: Occasion, item: Item, memo: Memo) -> str | None:
        if not item.opening_hours or not (schedule := self._schedule(item.opening_hours, item.lat, item.lon)):
            return None
        if item.lat is None:
            moment = occasion.local.replace(tzinfo=None)
        else:
            moment = datetime.fromtimestamp(occasion.at, ZoneInfo("UTC"))
        return "closed" if schedule.is_closed(moment) else None
