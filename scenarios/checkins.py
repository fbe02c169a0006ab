"""Replays a check-in log. Each visit is an occasion to speak, and the answer is yes if it names the visit."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from betimes.agent.formats import cells
from betimes.agent.formats.table import column_namer, read_table
from betimes.agent.parsing import parse_item
from betimes.agent.settings import Rewards
from betimes.plugins.contracts.events import Location, Profile
from betimes.plugins.contracts.item import Context, Item
from betimes.plugins.errors import InputError, did_you_mean
from betimes.scenarios.crowd import Crowd, Part, Reply, expected_reward, stream
from betimes.scenarios.ground import Floats, offset
from betimes.scenarios.script import WEEKDAYS
from betimes.scenarios.spec import CheckinsSpec

COLUMNS = {
    "user": ["user_id", "uid", "label"],
    "place": ["poi", "venue", "venue_id", "place_id", "location_id", "item"],
    "lat": ["latitude"],
    "lon": ["lng", "long", "longitude"],
    "name": ["venue_name", "place_name"],
    "category": ["venue_category"],
    "at": ["time", "timestamp", "utc_timestamp", "date"],
    "day": ["weekday"],
    "hour": [],
}
# Visits at the same time are spread out by this much, so that each is answered before the next.
APART = 60


class Visit(NamedTuple):
    at: float
    user: str
    place: Item
    context: Context


class Checkins(Crowd):
    def __init__(self, spec: CheckinsSpec, rewards: Rewards, start: datetime, seed: int) -> None:
        self.spec, self.rewards, self.start, self.seed = spec, rewards, start, seed
        self.places: dict[str, Item] = {}
        self.latest: dict[str, datetime] = {}
        visits = sorted(self._read(), key=attrgetter("at"))
        if not visits:
            raise InputError(f"{spec.file} has no check-in.")
        for column in {*spec.context} - {key for visit in visits for key in visit.context}:
            raise InputError(
                f"{spec.file} has no value in a column {column!r}, which checkins.context names."
            )
        self.visits = sorted(self._spread(visits), key=attrgetter("at"))
        self.users, self.items = (
            list(dict.fromkeys(visit.user for visit in visits)),
            list(self.places.values()),
        )
        self.ends = self.visits[-1].at
        self.heading: dict[str, Item] = {}

    def _read(self) -> Iterator[Visit]:
        users: set[str] = set()
        name_of = column_namer(COLUMNS)
        needed = ["user", "place", "lat", "lon", *(["category"] if self.spec.accepts == "category" else [])]
        for line, row in read_table(self.spec.file, COLUMNS, required=needed):
            user = cells.text(row["user"])
            if user not in users and len(users) == self.spec.users:
                continue
            users.add(user)
            try:
                given = {key: cells.scalar(str(row.get(name_of(key), ""))) for key in self.spec.context}
                context = {key: value for key, value in given.items() if value is not None and value != ""}
                yield Visit(self._time(user, row).timestamp(), user, self._place(row), context)
            except InputError as error:
                raise InputError(f"{self.spec.file}, line {line}: {error}") from None

    def _place(self, row: dict[str, Any]) -> Item:
        id = cells.text(row["place"])
        if id not in self.places:
            named = {key: cells.text(row[key]) for key in ("name", "category") if key in row}
            position = {key: cells.number(row[key], thousands=False) for key in ("lat", "lon")}
            self.places[id] = parse_item({"id": id, **named, **position})
        return self.places[id]

    def _time(self, user: str, row: dict[str, Any]) -> datetime:
        if "at" in row:
            return cells.moment(row["at"], self.start.tzinfo or UTC)
        if not {"day", "hour"} <= row.keys():
            raise InputError("a check-in needs a `time`, or a `day` of the week and an `hour`.")
        day, hour = str(row["day"])[:3].lower(), cells.number(row["hour"])
        if day not in WEEKDAYS:
            raise InputError(f"{row['day']!r} is no day of the week. {did_you_mean(day, WEEKDAYS)}")
        if not 0 <= hour < 24:
            raise InputError(f"the hour must be from 0 to 23, not {hour:g}.")
        # With no date, a user's rows are taken to be in order: each is the next such weekday and hour.
        before = self.latest.get(user, self.start)
        ahead = timedelta(days=(WEEKDAYS.index(day) - before.weekday()) % 7, hours=hour)
        moment = before.replace(hour=0, minute=0, second=0, microsecond=0) + ahead
        self.latest[user] = moment if moment >= before else moment + timedelta(weeks=1)
        return self.latest[user]

    def _spread(self, visits: list[Visit]) -> Iterator[Visit]:
        # A dated log moves to the start by whole weeks of the local clock, which keeps weekdays and hours.
        zone, week = self.start.tzinfo, timedelta(weeks=1)
        shift = -((datetime.fromtimestamp(visits[0].at, zone) - self.start) // week) * week
        free: dict[str, float] = {}
        for visit in visits:
            at = max((datetime.fromtimestamp(visit.at, zone) + shift).timestamp(), free.get(visit.user, 0))
            free[visit.user] = at + APART
            yield visit._replace(at=at)

    def play(self) -> Part:
        rng = stream(self.seed, "approach")
        yield from (Profile(user, timezone=str(self.start.tzinfo)) for user in self.users)
        for at, visits in groupby(self.visits, attrgetter("at")):
            yield at
            for _, user, place, context in visits:
                self.heading[user] = place
                bearing = rng.uniform(0, 2 * np.pi)
                away = self.spec.approach * np.array([np.cos(bearing), np.sin(bearing)])
                lat, lon = offset(np.array([place.lat, place.lon], float), away).tolist()
                yield Location(user, lat, lon, context=context)

    def _fits(self, user: str, item: Item) -> bool:
        visited = self.heading[user]
        return item.id == visited.id if self.spec.accepts == "place" else item.category == visited.category

    def worth(self, user: str, items: Sequence[Item], at: float) -> Floats:
        return expected_reward(np.array([self._fits(user, item) for item in items], float), self.rewards)

    def reply(self, user: str, item: Item, at: float) -> Reply:
        return Reply("accepted" if self._fits(user, item) else "refused")
