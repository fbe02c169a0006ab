"""Simulated people walking through a city whose places change."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from heapq import merge
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from betimes.agent.settings import Rewards
from betimes.plugins.contracts.events import ItemChange, Location, Profile
from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Fact
from betimes.scenarios.city import City, Place
from betimes.scenarios.crowd import Crowd, Part, Reply, stream
from betimes.scenarios.fields import DAY
from betimes.scenarios.ground import Floats
from betimes.scenarios.interview import Interviews
from betimes.scenarios.people import People, Person, Situation
from betimes.scenarios.spec import CitySpec, PeopleSpec
from betimes.scenarios.tracks import WALKING

FIRST_HOUR, LAST_HOUR = 8, 21
REST = 600  # seconds between one person's trips, at least


class Trip(NamedTuple):
    person: Person
    situation: Situation
    path: Floats  # [N, 2]


class Sighting(NamedTuple):
    at: float
    trip: Trip
    position: list[float]


class Reopening(NamedTuple):
    at: float
    place: Place
    announced: bool


class Town(Crowd):
    def __init__(
        self, city: CitySpec, people: PeopleSpec, rewards: Rewards, start: datetime, seed: int
    ) -> None:
        self.start, self.seed, self.spec = start, seed, people
        self.city = City.build(city, stream(seed, "city"))
        self.people = People(people, self.city, rewards, start.timestamp(), seed)
        self.persons = {person.id: person for person in self.people.everyone}
        self.places = {place.item.id: place for place in self.city.places}
        # What simulated people make of an item from elsewhere in the scenario.
        self.average = Place(Item(""), self.city.topics.mixes.mean(axis=0), 0.0)
        self.users = list(self.persons)
        self.items = [place.item for place in self.city.places]
        self.facts = list(self._facts()) if people.facts else []
        self.trips: list[Trip] = []
        self.sightings = sorted(self._walk(), key=attrgetter("at"))
        self.ends = max((sighting.at for sighting in self.sightings), default=0)

    def _facts(self) -> Iterator[Fact]:
        topics = self.city.topics
        for bigram, topic in zip(topics.bigrams, topics.chances.argmax(axis=0), strict=True):
            if bigram != topics.labels[topic]:
                yield Fact(bigram, "is a", topics.labels[topic])
        for label, family, meat in zip(topics.labels, topics.families, topics.meatiness(), strict=True):
            if label != family:
                yield Fact(label, "is a", family)
            if meat > 0.25:
                yield Fact(label, "serves", "meat")
        yield from (
            Fact(person.id, "is", "vegetarian") for person in self.people.everyone if person.vegetarian
        )

    def _departures(self, rng: np.random.Generator) -> Iterator[tuple[float, int]]:
        for walker in rng.integers(self.spec.count, size=self.spec.trips):
            person = self.people.everyone[walker]
            day = (rng.uniform(person.arrives, person.leaves) - self.start.timestamp()) // DAY
            midnight = self.start.replace(hour=0, minute=0, second=0) + timedelta(days=day)
            departure = midnight + timedelta(hours=rng.uniform(FIRST_HOUR, LAST_HOUR))
            yield (
                (departure if departure >= self.start else departure + timedelta(days=1)).timestamp(),
                walker,
            )

    def _walk(self) -> Iterator[Sighting]:
        rng, situations = stream(self.seed, "trips"), stream(self.seed, "situations")
        free = np.zeros(self.spec.count)
        for departure, walker in sorted(self._departures(rng)):
            path, walked = self.city.streets.trip(rng, self.spec.longest_trip)
            times = np.round(max(departure, free[walker]) + walked / WALKING)
            free[walker] = times[-1] + REST
            trip = Trip(self.people.everyone[walker], self.people.situation(situations), path)
            self.trips.append(trip)
            for fix in np.unique(walked // self.spec.fix_every, return_index=True)[1]:
                yield Sighting(float(times[fix]), trip, path[fix].tolist())

    def _reopenings(self) -> Iterator[Reopening]:
        rng, spec = stream(self.seed, "turnover"), self.city.spec
        for place in self.city.places:
            if rng.random() < spec.turnover:
                at = self.start.timestamp() + round(rng.uniform(0.2, 0.8) * self.spec.days * DAY)
                yield Reopening(at, self.city.reopen(place, rng), rng.random() < spec.announced)

    def play(self) -> Part:
        profiles, luck = stream(self.seed, "profiles"), stream(self.seed, "luck")
        for person in self.people.everyone:
            stated = {"kind": f"kind {person.kind}"} if profiles.random() < self.spec.profiles else None
            yield Profile(person.id, timezone=str(self.start.tzinfo), features=stated)
        by_time = attrgetter("at")
        happenings: Iterator[Sighting | Reopening] = iter(
            merge(self.sightings, sorted(self._reopenings(), key=by_time), key=by_time)
        )
        questions = self.spec.questions
        interviews = Interviews(self.city, self.people, questions, self.seed) if questions else None
        now = None
        for happening in happenings:
            if happening.at != now:
                yield (now := happening.at)
            if isinstance(happening, Sighting):
                person, situation, _ = happening.trip
                person.situation, person.luck = situation, luck.random(2).tolist()
                lat, lon = happening.position
                if interviews:
                    yield from interviews.meet(person, lat, lon, happening.at)
                yield Location(person.id, lat, lon, context=situation.context)
            else:
                self.places[happening.place.item.id] = happening.place
                if happening.announced:
                    yield ItemChange([happening.place.item])

    def worth(self, user: str, items: Sequence[Item], at: float) -> Floats:
        places = [self.places.get(item.id, self.average) for item in items]
        return self.people.worth(self.people.appeal(self.persons[user], places, at))

    def reply(self, user: str, item: Item, at: float) -> Reply | None:
        return self.people.reply(self.persons[user], self.places.get(item.id, self.average), at)
