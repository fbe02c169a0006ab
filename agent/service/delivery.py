"""Hands each act to a sink at most once, and wakes those who wait at the outbox."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from betimes.agent.bus import Overloaded
from betimes.agent.runner import DELIVERY_SECONDS
from betimes.agent.service import calls
from betimes.agent.service.backend import Backend
from betimes.agent.service.metrics import Metrics
from betimes.agent.service.settings import Limits
from betimes.agent.store.database import StoreError
from betimes.plugins.contracts.act import Act
from betimes.plugins.contracts.sink import Receipt, Sink

RETRY_SECONDS = 0.5

Value = TypeVar("Value")

log = logging.getLogger(__name__)


async def persistently(attempt: Callable[[], Awaitable[Value]]) -> Value:
    """Wait out an overload, or a store that is down."""
    while True:
        try:
            return await attempt()
        except (Overloaded, StoreError):
            await asyncio.sleep(RETRY_SECONDS)


class Dispatcher:
    def __init__(
        self,
        sinks: Sequence[Sink],
        backend: Backend,
        clock: Callable[[], float],
        limits: Limits,
        metrics: Metrics,
    ) -> None:
        self._sinks, self._backend, self._clock = sinks, backend, clock
        self._limits, self._metrics = limits, metrics
        self._tasks: set[asyncio.Task[None]] = set()
        self._sending = 0
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._watchers: dict[str, set[asyncio.Event]] = {}
        self._watching = 0
        self.closing = False
        self.faults: dict[Sink, str] = {}  # from each sink's latest receipt

    def sink_for(self, act: Act) -> Sink | None:
        return next((sink for sink in self._sinks if sink.takes(act)), None)

    def dispatch(self, acts: Iterable[tuple[Act, bool]]) -> None:
        """Each act comes with whether a sink may be given it."""
        for act, pushable in acts:
            if pushable and (sink := self.sink_for(act)):
                task = asyncio.create_task(self._send(sink, act))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)
            else:
                self._wake(act.user)

    async def _send(self, sink: Sink, act: Act) -> None:
        operate = partial(self._backend.operate, act.user)
        if self._sending >= self._limits.sends:
            receipt = Receipt("undelivered", "Too many suggestions were waiting to be sent.", fault=True)
        else:
            self._sending += 1
            try:
                async with self._turns.setdefault(act.user, asyncio.Lock()):
                    if self.closing or not await persistently(partial(operate, calls.claim, act.decision)):
                        return
                    receipt = await self._deliver(sink, act)
            finally:
                self._sending -= 1
        self._note(sink, act, receipt)
        await persistently(partial(operate, calls.report, act.decision, receipt))
        self._wake(act.user)

    async def _deliver(self, sink: Sink, act: Act) -> Receipt:
        if self._clock() >= act.expires:
            return Receipt("undelivered", "It expired before it could be sent.")
        try:
            async with asyncio.timeout(DELIVERY_SECONDS):
                return await sink.deliver(act)
        except Exception as error:
            log.exception("A sink raised.", extra={"decision": act.decision})
            return Receipt("unconfirmed", f"The sink raised {type(error).__name__}.", fault=True)

    def _note(self, sink: Sink, act: Act, receipt: Receipt) -> None:
        self._metrics.deliveries.labels(receipt.status).inc()
        if not receipt.fault:
            self.faults.pop(sink, None)
        elif self.faults.get(sink) != receipt.detail:
            self.faults[sink] = receipt.detail
            log.warning("%s", receipt.detail, extra={"decision": act.decision, "delivery": receipt.status})

    def _wake(self, user: str) -> None:
        for event in self._watchers.get(user, ()):
            event.set()

    @contextmanager
    def watching(self, user: str) -> Iterator[asyncio.Event]:
        """An event that is set whenever the user's outbox may have grown."""
        if self._watching >= self._limits.streams:
            raise Overloaded(
                f"{self._watching:,} streams and long polls are open already. Try again shortly."
            )
        event, watchers = asyncio.Event(), self._watchers.setdefault(user, set())
        watchers.add(event)
        self._watching += 1
        try:
            yield event
        finally:
            self._watching -= 1
            watchers.remove(event)
            if not watchers:
                del self._watchers[user]

    async def close(self, seconds: float = 5) -> None:
        """Let sends that have begun finish. The others stay pending for the next start."""
        self.closing = True
        for user in self._watchers:
            self._wake(user)
        if self._tasks:
            _, late = await asyncio.wait(self._tasks, timeout=seconds)
            for task in late:
                task.cancel()
