"""Streets and places. A place has a hidden mix of topics and shows only keywords drawn from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from betimes.agent.formats.osm import venues
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError, did_you_mean
from betimes.scenarios.ground import Floats, flatten, offset
from betimes.scenarios.spec import CitySpec
from betimes.scenarios.streets import Streets, invent_streets, read_streets
from betimes.scenarios.topics import Topics, fit_topics


class Place(NamedTuple):
    item: Item  # what the agent is told
    mix: Floats  # [T]
    quality: float  # in deviations of appeal, the same for everyone


@dataclass(frozen=True)
class City:
    spec: CitySpec
    streets: Streets
    topics: Topics
    places: list[Place]

    @classmethod
    def build(cls, spec: CitySpec, rng: np.random.Generator) -> "City":
        topics = fit_topics(spec.reviews, spec.topics)
        if spec.map:
            streets, items = read_streets(spec.map), _venues(spec.map, spec.venues)
            reviewed = _match(items, topics, rng)
        else:
            streets = invent_streets(spec.centre, spec.width, spec.waypoints, rng)
            items = _sites(streets, topics, spec.places, rng)
            reviewed = np.resize(rng.permutation(len(topics.mixes)), len(items)).tolist()
        city = cls(spec, streets, topics, [])
        city.places.extend(
            city._open(item, review, rng) for item, review in zip(items, reviewed, strict=True)
        )
        return city

    def reopen(self, place: Place, rng: np.random.Generator) -> Place:
        """The same address under a new owner."""
        return self._open(place.item, int(rng.integers(len(self.topics.mixes))), rng)

    def _open(self, item: Item, review: int, rng: np.random.Generator) -> Place:
        mix = self.topics.mixes[review]
        item = replace(item, keywords=self.topics.keywords(mix, self.spec.keywords, rng))
        if self.spec.categories and not self.spec.map:
            item = replace(item, category=self.topics.labels[mix.argmax()])
        return Place(item, mix, rng.normal() * self.spec.quality)


def _sites(streets: Streets, topics: Topics, count: int, rng: np.random.Generator) -> list[Item]:
    start, end = rng.choice(streets.segments(), count).swapaxes(0, 1)
    positions = offset(start, flatten(start, end) * rng.uniform(0.15, 0.85, (count, 1))).tolist()
    names = np.resize(rng.permutation(topics.lexicon.names), count).tolist()
    return [
        Item(f"p{number}", names[number], lat=lat, lon=lon) for number, (lat, lon) in enumerate(positions)
    ]


def _venues(path: Path, kinds: Sequence[str]) -> list[Item]:
    found = venues(path)
    if kept := [item for item in found if item.category in kinds]:
        return kept
    hint = did_you_mean(kinds[0], {item.category for item in found if item.category})
    raise InputError(f"{path} has no named venue of the kinds in city.venues: {', '.join(kinds)}. {hint}")


def _match(items: list[Item], topics: Topics, rng: np.random.Generator) -> list[int]:
    """Each venue's own reviews, by id or name. Failing that, those of a place that sounds like it."""
    own = {place.casefold(): index for index, place in enumerate(topics.reviewed)}
    words = TfidfVectorizer(stop_words=["restaurant", "food"])
    texts = words.fit_transform(topics.texts)
    matched = []
    for item, signs in zip(items, words.transform(map(_signs, items)), strict=True):
        alike = (texts @ signs.T).toarray().ravel() ** 3 + 1e-12
        borrowed = int(rng.choice(len(alike), p=alike / alike.sum()))
        matched.append(own.get(item.id.casefold(), own.get((item.name or "").casefold(), borrowed)))
    return matched


def _signs(item: Item) -> str:
    return " ".join([item.name or "", item.category or "", *item.keywords]).replace("_", " ")
