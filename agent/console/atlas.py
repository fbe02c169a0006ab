"""The catalog as a map needs it: what lies in a view, thinned evenly where that is too much."""

import zlib
from collections import Counter
from typing import NamedTuple

import numpy as np

from betimes.agent.conversation.scene import shared_items
from betimes.agent.engine import Engine
from betimes.plugins.contracts.item import Item

MOST_PLACES = 1500
CELLS_PER_DEGREE = 100  # about a kilometre


class View(NamedTuple):
    """In degrees. It reaches `width` east of `west`, so it may cross the date line."""

    south: float
    north: float
    west: float
    width: float


class Atlas:
    def __init__(self, items: list[Item]) -> None:
        self.items = len(items)
        # In an order that is as good as random and always the same: a dot stays put while the view moves.
        self.places = sorted(
            (item for item in items if item.lat is not None), key=lambda item: zlib.crc32(item.id.encode())
        )
        self._lat = np.array([place.lat for place in self.places], dtype=float)
        self._lon = np.array([place.lon for place in self.places], dtype=float)
        self.categories = Counter(place.category for place in self.places if place.category)
        self.centre = self._busiest()

    def _busiest(self) -> tuple[float, float] | None:
        """The mean of all places could be in the sea between two cities."""
        if not self.places:
            return None
        cells = np.round(self._lat * CELLS_PER_DEGREE) * 1e6 + np.round(self._lon * CELLS_PER_DEGREE)
        distinct, counts = np.unique(cells, return_counts=True)
        inside = cells == distinct[counts.argmax()]
        return float(self._lat[inside].mean()), float(self._lon[inside].mean())

    def within(self, view: View) -> tuple[list[Item], int]:
        """At most MOST_PLACES of the places in view, and how many there are."""
        rows = np.flatnonzero((self._lat >= view.south) & (self._lat <= view.north))
        rows = rows[(self._lon[rows] - view.west) % 360 <= view.width]
        return [self.places[row] for row in rows[:MOST_PLACES]], len(rows)

    def find(self, words: str) -> Item | None:
        """The place with this id, or else the one with the shortest name that holds the words."""
        wanted = words.casefold()
        matches = (p for p in self.places if p.id == words or wanted in (p.name or "").casefold())
        return min(matches, key=lambda place: (place.id != words, len(place.name or "")), default=None)


def changed_items(engine: Engine, version: int) -> tuple[int, list[Item] | None]:
    """The catalog's version and, if it is another, the items that are not one user's own."""
    current = engine.catalog.version
    return current, None if current == version else shared_items(engine)
