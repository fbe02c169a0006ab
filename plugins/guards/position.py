"""Guards on what a fix can be trusted for. Items that have no position pass them."""

from pydantic import PositiveFloat

from betimes.plugins import geometry
from betimes.plugins.contracts.guard import Guard, Memo, Occasion
from betimes.plugins.contracts.item import Item


class _Position(Guard):
    def spares(self, item: Item) -> bool:
        return item.lat is None


class FixQuality(_Position):
    def __init__(self, metres: PositiveFloat = 150, minutes: PositiveFloat = 10) -> None:
        self.metres, self.minutes = metres, minutes

    def hold(self, occasion: Occasion, memo: Memo) -> str | None:
        if occasion.fix is None:
            return None
        if occasion.fix.accuracy > self.metres:
            return f"the fix is not accurate to {self.metres:g} m"
        if occasion.at - occasion.fix.at > self.minutes * 60:
            return f"the fix is more than {self.minutes:g} minutes old"
        return None


class Jitter(_Position):
    """One choice for each visit: the user must leave the spot of the last one, or `hours` must pass."""

    def __init__(self, metres: PositiveFloat = 100, hours: PositiveFloat = 4) -> None:
        self.metres, self.seconds = metres, hours * 3600

    def spares(self, item: Item) -> bool:
        return item.urgent or super().spares(item)

    def hold(self, occasion: Occasion, memo: Memo) -> str | None:
        fix = occasion.fix
        if fix is None or not memo:
            return None
        lat, lon, accuracy, at = memo["spot"]
        if abs(occasion.at - at) > self.seconds:
            return None
        moved = geometry.metres(lat, lon, fix.lat, fix.lon)
        return "it is still the same visit" if moved < self.metres + accuracy + fix.accuracy else None

    def decided(self, occasion: Occasion, item: Item | None, memo: Memo) -> None:
        # A vague fix, on which only an item without a position can be chosen, marks no spot.
        if (fix := occasion.fix) and fix.accuracy <= 2 * self.metres:
            memo["spot"] = [fix.lat, fix.lon, fix.accuracy, fix.at]
