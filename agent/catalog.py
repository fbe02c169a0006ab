"""The items that can be suggested, and which of them fit an occasion."""

import heapq
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from betimes.plugins.contracts.guard import Occasion
from betimes.plugins.contracts.item import Item
from betimes.plugins.geometry import metres

if TYPE_CHECKING:
    from betimes.agent.spatial import SpatialIndex

# An expired item stays a while, so that a caller who still names it gets a veto and not an error.
KEPT_AFTER_EXPIRY = 86_400

Found = tuple[Item, float | None]  # with its distance in metres, if it has one
Cue = tuple[object, ...]

ANYONE: Cue = ("anyone",)
ON_REQUEST: Cue = ("on request",)


def _cue(item: Item) -> Cue | None:
    """What brings an item up, or None if only being near it does."""
    if item.user:
        return ("user", item.user)
    if item.lat is not None and not item.urgent:
        return None
    if item.when:
        return ("context", *min(item.when.items()))
    return ANYONE if item.urgent or item.starts is not None or item.expires is not None else ON_REQUEST


def unfit(item: Item, occasion: Occasion) -> str | None:
    """Why an item's own conditions rule it out."""
    if item.user is not None and item.user != occasion.user:
        return "meant for another user"
    if item.expires is not None and occasion.at >= item.expires:
        return "expired"
    if item.starts is not None and occasion.at < item.starts:
        return "not started"
    if item.when and not item.when.items() <= occasion.context.items():
        return "its context does not hold"
    return None


def distance(item: Item, occasion: Occasion) -> float | None:
    if occasion.fix is None or item.lat is None or item.lon is None:
        return None
    return metres(occasion.fix.lat, occasion.fix.lon, item.lat, item.lon)


class Catalog:
    def __init__(self) -> None:
        self.items: dict[str, Item] = {}
        self.conditional: set[str] = set()  # the ids that `unfit` can object to
        self.urgent = 0  # how many items are
        self.version = 0
        self._cued: dict[Cue, dict[str, Item]] = {}
        self._expiries: list[tuple[float, str]] = []
        self._index: SpatialIndex | None = None

    def change(self, put: Iterable[Item] = (), remove: Iterable[str] = ()) -> list[Item]:
        """Put, then remove. Returns the items that were new or different."""
        changed = [
            item for item in {item.id: item for item in put}.values() if self.items.get(item.id) != item
        ]
        outdated, places = 0, []
        for item in changed:
            outdated += self._take_out(item.id)
            self.items[item.id] = item
            self.urgent += item.urgent
            if item.user or item.when or item.starts is not None or item.expires is not None:
                self.conditional.add(item.id)
            if item.expires is not None:
                heapq.heappush(self._expiries, (item.expires, item.id))
            if cue := _cue(item):
                self._cued.setdefault(cue, {})[item.id] = item
            else:
                places.append(item)
        outdated += sum(self._take_out(id) for id in remove)
        if places and self._index is None:
            from betimes.agent.spatial import SpatialIndex  # SciPy is slow to import

            self._index = SpatialIndex(self.items)
        if self._index:
            self._index.update(places, outdated)
        self.version += 1
        return changed

    def _take_out(self, id: str) -> bool:
        """Whether the spatial index still holds it."""
        item = self.items.pop(id, None)
        if item is None:
            return False
        self.conditional.discard(id)
        self.urgent -= item.urgent
        cue = _cue(item)
        if cue:
            del self._cued[cue][id]
            if not self._cued[cue]:
                del self._cued[cue]
        return cue is None

    def long_expired(self, now: float) -> list[str]:
        """Each is named once, for the caller to remove."""
        ids = []
        while self._expiries and self._expiries[0][0] + KEPT_AFTER_EXPIRY <= now:
            expires, id = heapq.heappop(self._expiries)
            if id in self.items and self.items[id].expires == expires:
                ids.append(id)
        return ids

    def owned_by(self, user: str) -> list[str]:
        return list(self._cued.get(("user", user), ()))

    def near(self, lat: float, lon: float, radius: float, limit: int) -> list[tuple[Item, float]]:
        """The places within `radius` metres, nearest first."""
        return self._index.near(lat, lon, radius, limit) if self._index else []

    def cued(self, occasion: Occasion, radius: float) -> list[Found]:
        """What the user, their context or the time brings up: the urgent first, and else by id."""
        if not self._cued:
            return []
        cues = [("user", occasion.user), ANYONE, *(("context", *pair) for pair in occasion.context.items())]
        found = []
        for cue in cues:
            for item in self._cued.get(cue, {}).values():
                away = distance(item, occasion)
                if (item.lat is None or (away is not None and away <= radius)) and not unfit(item, occasion):
                    found.append((item, away))
        return sorted(found, key=lambda hit: (not hit[0].urgent, hit[0].id))

    def on_request(self) -> Iterator[Item]:
        """Items with neither a position nor a condition, which no event brings up."""
        return (item for _, item in sorted(self._cued.get(ON_REQUEST, {}).items()))
