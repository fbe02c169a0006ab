"""A scenario's decision log, beside the truth that no real log has."""

import asyncio
from collections.abc import Sequence
from typing import Any, NamedTuple

from betimes.agent.formats.log.reading import entries_of
from betimes.plugins.contracts.act import Settlement
from betimes.plugins.contracts.events import Event
from betimes.plugins.contracts.item import Item
from betimes.policies.evaluation.entry import Entry
from betimes.scenarios.cast import Cast
from betimes.scenarios.ground import Floats
from betimes.scenarios.play import Play
from betimes.scenarios.scenario import Scenario
from betimes.scenarios.stage import Choice, Heard, Stage, local_stage


class Recording(NamedTuple):
    entries: list[Entry]
    worth: dict[str | None, Floats | None]  # by decision, what each candidate would earn on average
    items: Sequence[Item]


class _Recorder:
    """A stage that listens in on another."""

    def __init__(self, stage: Stage, cast: Cast) -> None:
        self.stage, self.cast, self.restart = stage, cast, stage.restart
        self.items = {item.id: item for item in cast.every_item}
        self.records: dict[str, dict[str, Any]] = {}
        self.worth: dict[str | None, Floats | None] = {}

    async def send(self, at: float, events: Sequence[Event]) -> Sequence[Heard]:
        heard = await self.stage.send(at, events)
        for message in heard:
            if isinstance(message, Choice) and message.candidates:
                items = [self.items[id] for id in message.candidates]
                self.records.setdefault(message.id, {}).update(message.record())
                self.worth[message.id] = self.cast.crowd_of[message.user].worth(message.user, items, at)
            elif isinstance(message, Settlement):
                self.records.setdefault(message.decision, {}).update(
                    outcome=message.outcome, reward=message.reward
                )
        return heard


def record(scenario: Scenario, seed: int) -> Recording:
    start = scenario.start.replace(tzinfo=scenario.agent.zone)
    cast = Cast(scenario, start, seed)

    async def play() -> Recording:
        async with local_stage(scenario.agent, cast.items, cast.facts, seed) as stage:
            recorder = _Recorder(stage, cast)
            await Play(cast, recorder, start).run(lambda now: None)
        decided = (record for record in recorder.records.values() if "id" in record)
        return Recording(list(entries_of(decided)), recorder.worth, cast.every_item)

    return asyncio.run(play())
