"""Nearest places by true distance, under a stream of changes.

Places are points on the unit sphere, where the date line and the poles are nothing special. They lie in a
few k-d trees of very different sizes: new places form a small tree, and trees of like size are merged, so a
change costs a logarithmic share of a rebuild. A replaced place stays in its tree until the next merge.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from betimes.plugins.contracts.item import Item
from betimes.plugins.geometry import EARTH_RADIUS

GROWTH = 16
SMALLEST_TREE = 512


def _on_sphere(places: Sequence[Item]) -> NDArray[np.float64]:
    lat = np.radians(np.array([place.lat for place in places], dtype=float))
    lon = np.radians(np.array([place.lon for place in places], dtype=float))
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


class SpatialIndex:
    def __init__(self, current: Mapping[str, Item]) -> None:
        """A place counts for as long as it is the very object that `current` holds under its id."""
        self._current = current
        self._trees: list[tuple[list[Item], cKDTree]] = []
        self._outdated = 0

    def update(self, added: Sequence[Item], outdated: int) -> None:
        self._outdated += outdated
        rebuild = self._outdated > sum(len(places) for places, _ in self._trees) / 2
        if not added and not rebuild:
            return
        merged = list(added)
        while self._trees and (rebuild or len(self._trees[-1][0]) < max(GROWTH * len(merged), SMALLEST_TREE)):
            merged += self._trees.pop()[0]
        places = [place for place in merged if self._current.get(place.id) is place]
        self._outdated -= len(merged) - len(places)
        if places:
            self._trees.append((places, cKDTree(_on_sphere(places), balanced_tree=False)))

    def near(self, lat: float, lon: float, radius: float, limit: int) -> list[tuple[Item, float]]:
        """At most `limit` places within `radius` metres, with their distances, nearest first."""
        lat, lon = math.radians(lat), math.radians(lon)
        point = (math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat))
        chord = 2 * math.sin(min(radius / EARTH_RADIUS, math.pi) / 2) * (1 + 1e-9)
        found = [
            hit for places, tree in self._trees for hit in self._search(places, tree, point, chord, limit)
        ]
        # Rounded and then by id, so that the order does not depend on how the trees came about.
        found.sort(key=lambda hit: (hit[1], hit[0].id))
        return found[:limit]

    def _search(
        self, places: list[Item], tree: cKDTree, point: tuple[float, ...], chord: float, limit: int
    ) -> list[tuple[Item, float]]:
        current, count = self._current, limit + 1
        while True:
            chords, rows = tree.query(point, count, distance_upper_bound=chord)
            within = int(np.searchsorted(rows == len(places), True))
            metres = (2 * EARTH_RADIUS * np.arcsin(np.minimum(chords[:within] / 2, 1))).round(3).tolist()
            hits = list(zip(map(places.__getitem__, rows[:within].tolist()), metres, strict=True))
            if self._outdated:
                hits = [hit for hit in hits if current.get(hit[0].id) is hit[0]]
            if within < count or len(hits) >= limit:
                return hits
            count *= 4
