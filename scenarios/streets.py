"""A street graph, made up or read from OpenStreetMap, and shortest paths over it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import osmium
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import Delaunay

from betimes.plugins.errors import InputError
from betimes.scenarios.ground import Floats, metres, offset

NO_WALKING = {"motorway", "motorway_link", "construction", "proposed", "raceway", "bus_guideway"}
# Pavements and crossings double every street they run along.
BESIDE_A_STREET = {"sidewalk", "crossing", "traffic_island"}


@dataclass(frozen=True)
class Streets:
    """One connected network."""

    waypoints: Floats  # [N, 2] latitude and longitude
    lengths: csr_array  # [N, N] metres, each street once

    @classmethod
    def connect(cls, waypoints: Floats, pairs: ArrayLike) -> "Streets":
        """Join pairs of waypoints, and keep the largest part that hangs together."""
        start, end = np.unique(np.sort(pairs, axis=1), axis=0).T
        # A sparse graph takes a length of zero for no street.
        length = np.maximum(metres(waypoints[start], waypoints[end]), 0.01)
        lengths = csr_array((length, (start, end)), shape=(len(waypoints),) * 2)
        _, part = connected_components(lengths, directed=False)
        kept = np.flatnonzero(part == np.bincount(part).argmax())
        return cls(waypoints[kept], lengths[kept][:, kept])

    def segments(self) -> Floats:
        """[S, 2, 2]: the two ends of every street."""
        return np.stack([self.waypoints[end] for end in self.lengths.nonzero()], axis=1)

    @cached_property
    def _frontage(self) -> Floats:
        frontage: Floats = self.lengths.sum(axis=0) + self.lengths.sum(axis=1)
        return frontage

    def _somewhere(self, among: NDArray[np.intp], rng: np.random.Generator) -> int:
        """By metres of street, or parks, whose winding paths have many waypoints, would draw everyone."""
        return int(rng.choice(among, p=self._frontage[among] / self._frontage[among].sum()))

    def trip(self, rng: np.random.Generator, longest: float) -> tuple[Floats, Floats]:
        """A shortest path between two random waypoints: its positions, and the metres walked at each."""
        start = self._somewhere(np.arange(len(self.waypoints)), rng)
        walked, came_from = dijkstra(self.lengths, False, start, return_predecessors=True, limit=longest)
        reached = np.flatnonzero(came_from >= 0)
        path = [self._somewhere(reached, rng) if len(reached) else start]
        while path[-1] != start:
            path.append(came_from[path[-1]])
        return self.waypoints[path[::-1]], walked[path[::-1]]


def invent_streets(centre: ArrayLike, width: float, count: int, rng: np.random.Generator) -> Streets:
    """A bent grid of blocks, crossed by a few diagonals."""
    side = int(np.ceil(np.sqrt(count)))
    cells = np.argwhere(np.ones((side, side))) - (side - 1) / 2
    cells = cells[np.argsort(np.hypot(*cells.T), kind="stable")[:count]]
    bend = np.sin(cells[:, ::-1] * 2 * np.pi / side + rng.uniform(0, 2 * np.pi, 2))
    plane = (cells + 0.5 * bend + rng.normal(0, 0.1, cells.shape)) * width / side
    corners = Delaunay(plane).simplices
    pairs = np.concatenate([corners[:, :2], corners[:, 1:], corners[:, ::2]])
    apart = np.abs(cells[pairs[:, 0]] - cells[pairs[:, 1]])
    diagonal = (apart == 1).all(axis=1) & (rng.random(len(pairs)) < 0.04)
    return Streets.connect(offset(centre, plane), pairs[(apart.sum(axis=1) == 1) | diagonal])


def read_streets(path: Path) -> Streets:
    """The streets and paths of an extract that are open to walkers."""
    numbers: dict[int, int] = {}
    waypoints: list[tuple[float, float]] = []
    pairs: list[tuple[int, int]] = []
    ways = osmium.FileProcessor(path).with_locations().with_filter(osmium.filter.KeyFilter("highway"))
    try:
        for way in ways:
            if not isinstance(way, osmium.osm.Way) or not _walkable(way.tags):
                continue
            for node in way.nodes:
                if node.location.valid() and node.ref not in numbers:
                    numbers[node.ref] = len(waypoints)
                    waypoints.append((node.lat, node.lon))
            # A way that leaves the extract has nodes with no position, and is cut there.
            known = pairwise(numbers.get(node.ref) for node in way.nodes)
            pairs += [(start, end) for start, end in known if start is not None and end is not None]
    except RuntimeError as error:
        raise InputError(f"{path} cannot be read as an OpenStreetMap extract: {error}") from error
    if not pairs:
        raise InputError(f"{path} has no street to walk on. Export it with its `highway` ways.")
    return Streets.connect(np.array(waypoints), pairs)


def _walkable(tags: osmium.osm.TagList) -> bool:
    return not (
        tags["highway"] in NO_WALKING or tags.get("footway") in BESIDE_A_STREET or tags.get("foot") == "no"
    )
