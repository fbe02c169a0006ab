"""Simulated people: what they like, and how time, situations and suggestions change that.

The appeal of a place with topic mix m to a person with taste t, in standard deviations over the town, is

    (m . t - mean) / deviation + quality + situation + m . (mood + craving - aversion) - fatigue * annoyance

A rating is `mean + deviation * appeal` plus noise, which is m . t plus noise when the other terms are off.
The chance of a yes is `sigmoid(SHARPNESS * appeal - reluctance)`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from betimes.agent.settings import Rewards
from betimes.scenarios.city import City, Place
from betimes.scenarios.crowd import Reply, expected_reward, stream
from betimes.scenarios.fields import DAY
from betimes.scenarios.ground import Floats
from betimes.scenarios.spec import PeopleSpec

SHARPNESS = 1.5
AVERSION = 4.0  # the appeal that a vegetarian denies a place which serves only meat
PLEASED_ANNOYANCE = 0.25


class Situation(NamedTuple):
    context: dict[str, str]
    shift: float
    mood: Floats  # [T]


@dataclass
class Person:
    id: str
    kind: int
    vegetarian: bool
    arrives: float
    leaves: float
    tastes: Floats  # [3, T]: the first taste, the one it slides toward, and the one that may replace both
    turns_at: float
    craving: Floats  # [T]
    situation: Situation
    annoyance: float = 0.0
    suggested_at: float = 0.0
    # Drawn for each fix whatever the agent does, so that compared policies meet the same luck.
    luck: Sequence[float] = (0.5, 0.5)


class People:
    def __init__(self, spec: PeopleSpec, city: City, rewards: Rewards, start: float, seed: int) -> None:
        self.spec, self.rewards = spec, rewards
        topics = city.topics
        kin = np.equal.outer(topics.families, topics.families).astype(float)
        self.follows = spec.routine * (topics.routine() - kin)
        self.aversion = AVERSION * topics.meatiness()
        moods = stream(seed, "moods")
        self.moods = {
            (key, value): spec.moods * moods.normal(size=len(kin))
            for key, values in spec.situations.items()
            for value in values
        }
        self.everyone = self._draw(kin / kin.sum(axis=1), start, stream(seed, "people"))
        tastes = np.array([person.tastes[0] for person in self.everyone[:1000]])
        liking = tastes @ np.array([place.mix for place in city.places[:1000]]).T
        self.mean, self.deviation = liking.mean(), liking.std() or 1.0

    def _draw(self, spread: Floats, start: float, rng: np.random.Generator) -> list[Person]:
        spec, count = self.spec, self.spec.count
        focus = np.full(len(spread), spec.focus)
        tastes = rng.dirichlet(focus, (count, 3))
        arrival, turning, turns, diet, kind = rng.random((5, count))
        kinds = (kind * spec.kinds).astype(int)
        if spec.kinds:
            tastes[:, 0] += spec.likeness * (rng.dirichlet(focus, spec.kinds)[kinds] - tastes[:, 0])
        tastes += spec.breadth * (tastes @ spread - tastes)
        span = spec.days * DAY
        stay = min(spec.stay or span, span)
        arrives = start + arrival * (span - stay)
        turns_at = np.where(turning < spec.drift.sudden, arrives + (0.25 + turns / 2) * stay, np.inf)
        return [
            Person(
                id=f"u{n}",
                kind=kinds[n],
                vegetarian=diet[n] < spec.vegetarians,
                arrives=arrives[n],
                leaves=arrives[n] + stay,
                tastes=tastes[n],
                turns_at=turns_at[n],
                craving=np.zeros(len(spread)),
                situation=Situation({}, 0.0, np.zeros(len(spread))),
            )
            for n in range(count)
        ]

    def situation(self, rng: np.random.Generator) -> Situation:
        context = {key: str(rng.choice(list(values))) for key, values in self.spec.situations.items()}
        shift = sum(self.spec.situations[key][value] for key, value in context.items())
        return Situation(context, shift, sum(map(self.moods.__getitem__, context.items()), 0 * self.aversion))

    def taste(self, person: Person, at: float) -> Floats:
        first, toward, sudden = person.tastes
        slid = self.spec.drift.gradual * min(
            (at - person.arrives) / max(person.leaves - person.arrives, 1), 1
        )
        taste: Floats = sudden if at >= person.turns_at else first + slid * (toward - first)
        return taste

    def _lingering(self, person: Person, at: float) -> tuple[Floats, float]:
        """What is left of the craving and the annoyance."""
        ago = at - person.suggested_at
        return (
            person.craving * 0.5 ** (ago / self.spec.routine_half_life),
            person.annoyance * 0.5 ** (ago / self.spec.fatigue_half_life),
        )

    def appeal(self, person: Person, places: Sequence[Place], at: float) -> Floats:
        craving, annoyance = self._lingering(person, at)
        wish = self.taste(person, at) / self.deviation + person.situation.mood + craving
        wish -= person.vegetarian * self.aversion
        everywhere = person.situation.shift - self.spec.fatigue * annoyance - self.mean / self.deviation
        appeal: Floats = np.array([place.mix for place in places]) @ wish + everywhere
        return appeal + [place.quality for place in places]

    def _yes(self, appeal: Floats) -> Floats:
        chance: Floats = expit(SHARPNESS * appeal - self.spec.reluctance)
        return chance

    def worth(self, appeal: Floats) -> Floats:
        ignores = self.spec.ignores
        if self.spec.answers == "yes_no":
            return expected_reward(self._yes(appeal), self.rewards, ignores)
        rating: Floats = self.mean + self.deviation * appeal
        return (1 - ignores) * rating + ignores * self.rewards.ignored

    def reply(self, person: Person, place: Place, at: float) -> Reply | None:
        spec, (whim, attention) = self.spec, person.luck
        (appeal,) = self.appeal(person, [place], at)
        rating = None
        if spec.answers == "yes_no":
            pleased = bool(whim < self._yes(appeal))
        else:
            rating = float(self.mean + self.deviation * appeal + spec.noise * ndtri(whim))
            pleased = bool(rating > self.mean)
        person.craving, person.annoyance = self._lingering(person, at)
        person.suggested_at = at
        person.annoyance += PLEASED_ANNOYANCE if pleased else 1
        if pleased:
            person.craving = person.craving / 2 + place.mix @ self.follows
            moved = person.tastes[2:] if at >= person.turns_at else person.tastes[:2]
            moved += spec.influence * (place.mix - moved)
        if attention < spec.ignores and not (pleased and rating is None):
            return None
        return Reply("accepted" if pleased else "refused", rating, spec.answer_after)
