"""The backend of a single process: one shard in one thread."""

import asyncio
import logging
import time
from abc import abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from betimes.agent.bus import Overloaded
from betimes.agent.service.backend import Backend
from betimes.agent.service.refits import RefitProcess
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.service.shard import Call, Job, News, Result, Shard
from betimes.agent.store.database import StoreError, StoreTaken
from betimes.plugins.contracts.events import Event
from betimes.plugins.errors import BetimesError

# How often timers fire, the store is tried, and retention and refits are looked at.
TICK_SECONDS = 0.5
# A round of this many events takes no more jobs, so that a backlog is answered bit by bit.
ROUND_EVENTS = 10_000
# Before a round the event loop turns this often, so that requests that are at the socket already can join it,
# and again for as long as more do, up to so many seconds.
GATHERING_TURNS, GATHERING_SECONDS = 4, 0.01
REFIT_BEGUN, REFIT_ENDED = "A refit has begun.", "A refit has ended."

Value = TypeVar("Value")

log = logging.getLogger(__name__)


class EngineFault(BetimesError):
    """The engine or a plugin raised. The round was undone."""


class QueuedBackend(Backend):
    """Jobs that arrive during one round share the next."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._jobs: list[tuple[Job, int, asyncio.Future[Any]]] = []
        self._arrived = asyncio.Event()
        self._failure: StoreError | None = None

    def _enqueue(self, job: Job, size: int) -> asyncio.Future[Any]:
        if self.problem:
            raise StoreError(self.problem)
        if self.waiting and self.waiting + size > self._most:
            raise Overloaded(f"{self.waiting:,} events are waiting already. Try again shortly.")
        future = asyncio.get_running_loop().create_future()
        self._jobs.append((job, size, future))
        self.waiting += size
        self._arrived.set()
        return future

    async def submit(self, events: Sequence[Event]) -> Result:
        result: Result = await self._enqueue(events, len(events) or 1)
        return result

    async def operate(self, user: str, function: Callable[..., Value], /, *args: Any, **_: Any) -> Value:
        value: Value = await self._enqueue(Call(user, function, args), 1)
        return value

    async def _gather(self) -> None:
        known, until = -1, time.monotonic() + GATHERING_SECONDS
        while known < self.waiting < ROUND_EVENTS and time.monotonic() < until:
            known = self.waiting
            for _ in range(GATHERING_TURNS):
                await asyncio.sleep(0)

    async def _rounds(self, listener: Callable[[News], None]) -> None:
        while True:
            await self._arrived.wait()
            await self._gather()
            count = total = 0
            while count < len(self._jobs) and total < ROUND_EVENTS:
                total += self._jobs[count][1]
                count += 1
            taken, self._jobs = self._jobs[:count], self._jobs[count:]
            if not self._jobs:
                self._arrived.clear()
            results = await self._round([job for job, _, _ in taken], listener)
            self.waiting -= total
            for (_, _, future), result in zip(taken, results, strict=True):
                if not future.cancelled():
                    (future.set_exception if isinstance(result, Exception) else future.set_result)(result)
            if isinstance(self._failure, StoreTaken):
                raise self._failure

    @abstractmethod
    async def _round(self, jobs: list[Job], listener: Callable[[News], None]) -> list[Any]:
        """Each job's result or error."""

    async def close(self) -> None:
        for _, _, future in self._jobs:
            future.cancel()


class LocalBackend(QueuedBackend):
    """Each round is one commit."""

    def __init__(self, shard: Shard, settings: ServiceSettings, clock: Callable[[], float]) -> None:
        super().__init__(settings.service.limits.queue)
        self._shard, self._clock = shard, clock
        self._refits = RefitProcess(settings.plugins)
        self._thread = ThreadPoolExecutor(1, "betimes-engine")

    async def _in_thread(self, function: Callable[..., Value], *args: Any) -> Value:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *args)

    async def run(self, listener: Callable[[News], None]) -> None:
        duties = [self._rounds(listener), self._tick(), self._retain(), self._refit()]
        async with asyncio.TaskGroup() as group:
            for duty in duties:
                group.create_task(duty)

    async def _round(self, jobs: list[Job], listener: Callable[[News], None]) -> list[Any]:
        try:
            results, news = await self._in_thread(self._shard.run, self._clock(), jobs)
        except StoreError as error:
            self._failure = error
            if self.problem is None:
                log.error("%s", error)
            self.problem = str(error)
            return [StoreError(self.problem) for _ in jobs]
        except Exception:
            if self.problem is None:
                log.exception("A round failed and was undone.")
            if not jobs:  # no client caused it, so it would strike them all
                self.problem = "The engine fails on its stored state. The log says where."
            return [
                EngineFault("The engine failed, and nothing was changed. The log says where.") for _ in jobs
            ]
        if self.problem:
            log.info("The store takes writes again.")
            self.problem = None
        listener(news)
        return results

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._arrived.set()

    async def _chore(self, function: Callable[..., Value], *args: Any) -> Value | None:
        """A failure of the store is left for the next round to find and report."""
        try:
            return None if self.problem else await self._in_thread(function, *args)
        except StoreError:
            return None
        except Exception:
            log.exception("%s failed.", function.__name__)
            return None

    async def _retain(self) -> None:
        while True:
            more = await self._chore(self._shard.retain)
            await asyncio.sleep(0.05 if more else TICK_SECONDS)

    async def _refit(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if job := await self._chore(self._shard.take_refit):
                log.info(REFIT_BEGUN)
                adopted = await self._chore(self._shard.finish_refit, await self._refits.run(job))
                log.info(REFIT_ENDED, extra={"adopted": bool(adopted)})

    async def close(self) -> None:
        await super().close()
        self._refits.close()
        try:
            await self._in_thread(self._shard.store.close)
        except StoreError as error:
            log.warning("No last snapshot was written, so the next start replays more. %s", error)
        self._thread.shutdown()
