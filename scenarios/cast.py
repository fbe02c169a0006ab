"""Builds everyone and everything in a scenario for one seed."""

from collections.abc import Iterator
from datetime import datetime

from betimes.agent.formats.catalog import load_items
from betimes.agent.yamlfile import Keys
from betimes.plugins.errors import OptionError, did_you_mean
from betimes.scenarios.actor import Actor
from betimes.scenarios.checkins import Checkins
from betimes.scenarios.crowd import Crowd
from betimes.scenarios.scenario import Scenario
from betimes.scenarios.spec import CitySpec, PeopleSpec
from betimes.scenarios.timeline import labels
from betimes.scenarios.town import Town


class Cast:
    def __init__(self, scenario: Scenario, start: datetime, seed: int) -> None:
        self.scenario, rewards = scenario, scenario.agent.rewards
        self.town = None
        if scenario.people or scenario.city:
            nobody = PeopleSpec.model_construct(count=1, trips=0)
            self.town = Town(scenario.city or CitySpec(), scenario.people or nobody, rewards, start, seed)
        self.crowds: list[Crowd] = [self.town] if self.town and scenario.people else []
        self.items = [*(self.town.items if self.town else ())]
        if scenario.checkins:
            self.crowds.append(Checkins(scenario.checkins, rewards, start, seed))
            self.items += self.crowds[-1].items
        self.items += [*(load_items(scenario.catalog) if scenario.catalog else ()), *scenario.items]
        self.facts = self.town.facts if self.town else []
        # All that is ever in the catalog.
        self.every_item = [*self.items, *(step.add for _, step in scenario.steps() if step.add)]
        self.spots = {
            name: (item.lat, item.lon)
            for item in self.every_item
            if item.lat is not None and item.lon is not None
            for name in (item.name or item.id, item.id)
        } | scenario.spots
        self.actors = {user: Actor(user, scenario, self.spots, start, seed) for user in scenario.users}
        self.crowd_of = {user: crowd for crowd in self.crowds for user in crowd.users}
        for user in self.actors.keys() & self.crowd_of.keys():
            raise OptionError("a simulated or replayed user has this name too.", "users", user)
        self.crowds += self.actors.values()
        self.crowd_of |= self.actors
        self._check_names()

    def _labels_used(self) -> Iterator[tuple[Keys, str]]:
        for keys, expectation in self.scenario.expectations():
            yield from (((*keys, key), label) for key, label in expectation.labels())
        for user, script in self.scenario.users.items():
            yield from ((("users", user, "likes", label), label) for label in script.likes or ())
        for keys, step in self.scenario.steps():
            yield from (((*keys, "likes", label), label) for label in step.likes or ())

    def _check_names(self) -> None:
        """A misspelt label would make `never` pass for ever."""
        known = set[str]().union(*map(labels, self.every_item))
        for keys, label in self._labels_used():
            if label.casefold() not in known:
                hint = did_you_mean(label, known)
                raise OptionError(
                    f"no item has {label!r} as its id, name, category or keyword. {hint}", *keys
                )
        ids = {item.id for item in self.every_item}
        for keys, step in self.scenario.steps():
            if isinstance(goal := step.move or step.travel, str) and goal not in self.spots:
                raise OptionError(
                    f"no spot or place is named {goal!r}. {did_you_mean(goal, self.spots)}", *keys
                )
            if step.remove is not None and step.remove not in ids:
                raise OptionError(
                    f"no item has the id {step.remove!r}. {did_you_mean(step.remove, ids)}", *keys
                )
