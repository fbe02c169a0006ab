"""Where a scenario is played: here, on the real bus and engine, with a virtual clock."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, Protocol

from betimes.agent.bus import Bus
from betimes.agent.decision import Decision, Hold
from betimes.agent.engine import Engine
from betimes.agent.facts import load_facts
from betimes.agent.runner import Runner
from betimes.agent.settings import Settings
from betimes.plugins.contracts.act import Act, Settlement
from betimes.plugins.contracts.events import Event
from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Fact
from betimes.plugins.errors import BetimesError


class Choice(NamedTuple):
    id: str
    user: str
    item: str | None
    candidates: Sequence[str]  # those that no guard vetoed
    record: Callable[[], dict[str, Any]]


Heard = Choice | Hold | Act | Settlement


class Stage(Protocol):
    async def send(self, at: float, events: Sequence[Event]) -> Sequence[Heard]:
        """Move the clock, send the events, and return all that came of both."""

    async def restart(self) -> bool:
        """Whether the agent could be restarted."""


class LocalStage:
    def __init__(self, engine: Engine, seed: int) -> None:
        self.seed, self.now = seed, 0.0
        self.heard: list[Heard] = []
        self.bus = Bus()
        self.runner = Runner(engine, self.bus, clock=lambda: self.now)
        self.bus.subscribe(Decision | Hold | Act | Settlement, self._hear)

    async def _hear(self, messages: list[Decision | Hold | Act | Settlement]) -> None:
        self.heard += (
            Choice(m.id, m.user, m.item, m.candidates, m.record) if isinstance(m, Decision) else m
            for m in messages
        )

    async def send(self, at: float, events: Sequence[Event]) -> Sequence[Heard]:
        self.now, self.heard = at, []
        await self.bus.publish(*events)
        await self.runner.tick()
        # The bus carries on past a failure, and a score with decisions missing would be wrong.
        if self.bus.failures:
            raise BetimesError("The agent failed in the middle of the run. The error is logged above.")
        return self.heard

    async def restart(self) -> bool:
        old = self.runner.engine
        self.runner.engine = Engine(old.settings, seed=self.seed, registry=old.registry)
        self.runner.engine.load(old.save())
        return True


@asynccontextmanager
async def local_stage(
    settings: Settings, items: Iterable[Item], facts: Iterable[Fact], seed: int
) -> AsyncIterator[Stage]:
    stage = LocalStage(
        Engine(settings, items=items, facts=[*load_facts(settings.facts), *facts], seed=seed), seed
    )
    try:
        yield stage
    finally:
        await stage.bus.close()
