"""What a report shows of one run's world: its map and its topics."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betimes.plugins.contracts.item import Item
from betimes.scenarios.ground import Floats
from betimes.scenarios.play import Play

# More trips than this cover every street, and show nothing.
TRIPS = 40
BIGRAMS = 6


class Pin(NamedTuple):
    item: Item
    suggested: int
    accepted: int


class Topic(NamedTuple):
    label: str
    share: float  # of the city's places
    bigrams: list[str]


@dataclass(frozen=True)
class Scene:
    streets: Floats  # [S, 2, 2]
    trips: list[Floats]
    pins: list[Pin]
    topics: list[Topic]
    from_openstreetmap: bool


def sketch(play: Play) -> Scene:
    suggested = Counter(score.item.id for score in play.scores.values() if score.item)
    accepted = Counter(score.item.id for score in play.scores.values() if score.item and score.accepted)
    pins = [
        Pin(item, suggested[id], accepted[id]) for id, item in play.catalog.items() if item.lat is not None
    ]
    trips = [np.array(actor.trail) for actor in play.cast.actors.values() if actor.trail]
    town = play.cast.town
    if town is None:
        return Scene(np.empty((0, 2, 2)), trips, pins, [], False)
    city = town.city
    shares = np.mean([place.mix for place in city.places], axis=0)
    topics = [
        Topic(city.topics.labels[topic], shares[topic], city.topics.top(topic, BIGRAMS))
        for topic in np.argsort(-shares)
    ]
    trips += [trip.path for trip in town.trips[-TRIPS:]]
    return Scene(city.streets.segments(), trips, pins, topics, city.spec.map is not None)
