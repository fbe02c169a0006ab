"""Puts an engine on a bus, with a real or a virtual clock."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Sequence

from betimes.agent.bus import Bus
from betimes.agent.engine import Engine
from betimes.plugins.contracts.act import Act, Source
from betimes.plugins.contracts.events import Delivery, Event
from betimes.plugins.contracts.sink import Sink

DELIVERY_SECONDS = 30

log = logging.getLogger(__name__)


class Runner:
    """Steps the engine on events, and publishes its settlements, holds, decisions and acts."""

    def __init__(self, engine: Engine, bus: Bus, clock: Callable[[], float] = time.time) -> None:
        self.engine, self.bus, self.clock = engine, bus, clock
        self._sinks: list[Sink] = []
        self._stepped = asyncio.Event()
        bus.subscribe(Event, self._step)
        bus.subscribe(Act, self._deliver)

    async def _step(self, events: Sequence[Event]) -> None:
        step = self.engine.step(self.clock(), events)
        self._stepped.set()
        await self.bus.publish(*step.settlements, *step.holds, *step.decisions, *step.acts)

    def add_sink(self, sink: Sink) -> None:
        """An act goes to the first sink that takes it."""
        self._sinks.append(sink)

    async def _deliver(self, acts: list[Act]) -> None:
        for act in acts:
            try:
                sink = next((sink for sink in self._sinks if sink.takes(act)), None)
                if sink is None:
                    continue
                async with asyncio.timeout(DELIVERY_SECONDS):
                    receipt = await sink.deliver(act)
            except Exception:
                log.exception("The delivery of %s is unconfirmed.", act.decision)
                continue
            if receipt.status != "unconfirmed":
                await self.bus.publish(Delivery(act.decision, receipt.status == "delivered"))

    async def pump(self, source: Source) -> None:
        async for event in source.events():
            await self.bus.publish(event)

    async def tick(self) -> None:
        """Handle what was published, then fire the timers that are due by the clock."""
        await self.bus.drain()
        if (deadline := self.engine.deadline) is not None and deadline <= self.clock():
            await self._step(())
            await self.bus.drain()

    async def keep_time(self) -> None:
        """Fire timers on a real clock, until cancelled."""
        while True:
            self._stepped.clear()
            deadline = self.engine.deadline
            if deadline is not None and deadline <= self.clock():
                await self._step(())
                continue
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stepped.wait(), deadline and deadline - self.clock())
