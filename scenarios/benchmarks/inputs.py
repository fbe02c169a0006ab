"""Synthetic places, tastes and walks, which are quick to make at any size."""

import math
import random
import zlib
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np

from betimes.agent.changes import Record
from betimes.plugins.contracts.events import Outcome

TOPICS, WORDS = 15, 40  # words of each topic
PLACES_A_KM2 = 50  # so that about 25 lie within the default radius, whatever the size of the catalog
SOUTH, WEST = 38.0, -90.5  # all of a million places lie in one time zone
NORTH_A_METRE = 1 / 111_195
EAST_A_METRE = NORTH_A_METRE / math.cos(math.radians(SOUTH))
MORNING = datetime.fromisoformat("2030-06-03T09:00-05:00").timestamp()
DAY = 86_400
WALKING = 1.4  # metres a second


class Region:
    """A square of places that are each a mix of hidden topics. Any user id has a taste for those."""

    def __init__(self, places: int, keywords: int = 8) -> None:
        self.places, self._keywords = places, keywords
        self.metres = 1000 * math.sqrt(places / PLACES_A_KM2)
        rng = np.random.default_rng(0)
        self._mixes = rng.dirichlet(np.full(TOPICS, 0.1), places).astype(np.float32)
        self._tastes = rng.dirichlet(np.full(TOPICS, 0.15), 4096)
        self.random = random.Random(0)

    def items(self) -> Iterator[Record]:
        rng = np.random.default_rng(1)
        for start in range(0, self.places, 10_000):
            edges = self._mixes[start : start + 10_000].cumsum(1)[:, None, :-1]
            topics = (rng.random((len(edges), self._keywords, 1)) > edges).sum(2)
            words = topics * WORDS + rng.integers(WORDS, size=topics.shape)
            for number, row in enumerate(words.tolist(), start):
                lat, lon = self.spot()
                yield {
                    "id": f"p{number}",
                    "name": f"Place {number}",
                    "keywords": [f"word{word}" for word in dict.fromkeys(row)],
                    "lat": lat,
                    "lon": lon,
                }

    def spot(self) -> tuple[float, float]:
        north, east = self.random.random() * self.metres, self.random.random() * self.metres
        return SOUTH + north * NORTH_A_METRE, WEST + east * EAST_A_METRE

    def fix(self, user: str, spot: tuple[float, float] | None = None) -> Record:
        lat, lon = spot or self.spot()
        return {"type": "location", "user": user, "lat": round(lat, 6), "lon": round(lon, 6)}

    def request(self, user: str, at: float) -> dict[str, Any]:
        """For a choice among ten places."""
        candidates = [f"p{number}" for number in self.random.sample(range(self.places), 10)]
        return {"user": user, "candidates": candidates, "at": at, "may_stay_silent": False}

    def worth(self, user: str, item: str) -> float:
        """The expected rating, from 0 to 1."""
        return float(self._mixes[int(item[1:])] @ self._tastes[zlib.crc32(user.encode()) % len(self._tastes)])

    def outcome(self, user: str, item: str) -> Outcome:
        return "accepted" if self.random.random() < 0.3 + 2 * self.worth(user, item) else "refused"

    def credit(self, user: str) -> Record:
        item = f"p{self.random.randrange(self.places)}"
        return {"type": "credit", "user": user, "item": item, "outcome": self.outcome(user, item)}


class Walkers:
    """People who each report their position every `seconds` on average, in no order.

    After `stay` fixes on average one gives way to another, who a third of the time has been here before.
    """

    def __init__(self, region: Region, count: int, seconds: float, stay: float = math.inf) -> None:
        self.region, self.seconds, self._stay = region, seconds, stay
        self.users = [f"u{number}" for number in range(count)]
        self._spots = [region.spot() for _ in range(count)]
        self.seen = count  # people so far
        self.at = MORNING

    def fix(self, who: int | None = None) -> Record:
        region, chance = self.region, self.region.random.random
        if who is None:
            who = int(chance() * len(self.users))
            self.at += self.seconds / len(self.users)
        if chance() * self._stay < 1:
            returns = chance() < 1 / 3
            self.users[who] = f"u{int(chance() * self.seen) if returns else self.seen}"
            self.seen += not returns
        (lat, lon), heading, metres = self._spots[who], chance() * math.tau, WALKING * self.seconds
        lat = SOUTH + (lat - SOUTH + metres * math.cos(heading) * NORTH_A_METRE) % (
            region.metres * NORTH_A_METRE
        )
        lon = WEST + (lon - WEST + metres * math.sin(heading) * EAST_A_METRE) % (region.metres * EAST_A_METRE)
        self._spots[who] = lat, lon
        return region.fix(self.users[who], (lat, lon))
