"""The processes that Ray keeps alive: a shard, and the trainer."""

import asyncio
import logging
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import ray

from betimes.agent.cluster.engine import ShardEngine
from betimes.agent.cluster.newsstand import Newsstand
from betimes.agent.cluster.plan import Plan, read_plan
from betimes.agent.cluster.trainer import Trainer
from betimes.agent.service.local import TICK_SECONDS, LocalBackend
from betimes.agent.service.logs import log_as_json
from betimes.agent.service.memory import freeze_heap
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.service.shard import Call, Job, News, Shard
from betimes.agent.store.database import Database, StoreError, StoreTaken
from betimes.agent.store.schema import bucket_of
from betimes.plugins.contracts.events import Request
from betimes.plugins.errors import BetimesError

# With no front end for this long, an actor ends, so that stopping the last one frees the cluster.
LONELY_SECONDS = 30

log = logging.getLogger(__name__)


class Report(NamedTuple):
    trouble: BetimesError | None  # why it does no work just now
    results: Sequence[Any] = ()
    news: News = News(0, 0, [], [])
    seen: int = 0  # to be given with the next call


class Resident(ABC):
    """It opens the store after its constructor has returned, since Ray gives up on one that raises."""

    def __init__(self, settings: ServiceSettings, plan: Plan) -> None:
        log_as_json()
        self._settings, self._plan = settings, plan
        self._trouble: BetimesError | None = StoreError("It is starting.")
        self._called, self._superseded = time.monotonic(), False
        self._at: float | None = None
        self._life = asyncio.create_task(self._live())

    @abstractmethod
    async def _serve(self) -> None:
        """Work until cancelled."""

    def _outdated(self) -> bool:
        with suppress(StoreError), Database(self._settings.store) as database, database.reading() as reader:
            return read_plan(reader) != self._plan
        return False

    async def _persist(self) -> None:
        while not self._superseded:
            try:
                await self._serve()
            except* StoreTaken:
                self._superseded = await asyncio.to_thread(self._outdated)
                if not self._superseded:
                    # Taking the lease back could unseat a replacement. If there is none, Ray starts one.
                    os._exit(1)
            except* BetimesError as failures:
                # A copy, since the traceback would keep the learner, and its users, in memory.
                self._trouble = next(
                    type(error)(str(error))
                    for error in failures.exceptions
                    if isinstance(error, BetimesError)
                )
            except* Exception:
                log.exception("An actor failed, and starts again.")
                self._trouble = BetimesError("It failed. Its log on the cluster says where.")
            await asyncio.sleep(2 * TICK_SECONDS)

    async def _live(self) -> None:
        work = asyncio.create_task(self._persist())
        while not self._superseded and time.monotonic() - self._called < LONELY_SECONDS:
            await asyncio.sleep(TICK_SECONDS)
        work.cancel()
        await asyncio.wait([work])
        ray.kill(ray.get_runtime_context().current_actor, no_restart=True)

    async def work(self, jobs: Sequence[Job], seen: int, at: float | None) -> Report:
        """Front ends call it with no jobs too, to learn how things stand. `at` is a virtual time."""
        self._called, self._at = time.monotonic(), at
        return Report(self._trouble)


class TrainerActor(Resident):
    def __init__(self, settings: ServiceSettings, plan: Plan) -> None:
        self._refits = ThreadPoolExecutor(1, "betimes-refit")  # two fits at once would share Pyro's state
        super().__init__(settings, plan)

    async def _serve(self) -> None:
        with await asyncio.to_thread(Database, self._settings.store) as database, self._plan.join(database):
            trainer = await asyncio.to_thread(Trainer, database, self._settings, self._plan, self._refits)
            while True:
                await asyncio.to_thread(trainer.advance)
                self._trouble = None
                await asyncio.sleep(TICK_SECONDS)


class ShardBackend(LocalBackend):
    """The backend of a single process, which follows the trainer where that one refits."""

    def __init__(self, store: ShardEngine, settings: ServiceSettings, clock: Callable[[], float]) -> None:
        shard = Shard(store, settings.service.retention_days)
        shard.warm_up()
        super().__init__(shard, settings, clock)
        self.store = store

    async def _refit(self) -> None:
        while True:
            await self._chore(self.store.follow)
            await asyncio.sleep(TICK_SECONDS)

    async def check(self, items: Collection[str]) -> None:
        def check() -> None:
            self.store.follow_catalog()
            self.store.engine.check([Request("", list(items))])

        await self._in_thread(check)


class ShardActor(Resident):
    def __init__(self, settings: ServiceSettings, plan: Plan, shard: int) -> None:
        self._shard, self._newsstand = shard, Newsstand()
        self._backend: ShardBackend | None = None
        super().__init__(settings, plan)

    def _open(self) -> tuple[ShardBackend, News]:
        store = ShardEngine(self._settings, self._plan, self._shard)
        waiting = [each for each in store.records.waiting() if bucket_of(each[0].user) in store.buckets]
        backend = ShardBackend(store, self._settings, lambda: self._at or time.time())
        freeze_heap()
        return backend, News(0, 0, waiting, [])

    async def _serve(self) -> None:
        backend, waiting = await asyncio.to_thread(self._open)
        self._newsstand.hear(waiting)
        self._backend, self._trouble = backend, None
        try:
            await backend.run(self._newsstand.hear)
        finally:
            self._backend, self._trouble = None, StoreError("It is stopping.")
            await backend.close()

    async def work(self, jobs: Sequence[Job], seen: int, at: float | None) -> Report:
        report = await super().work(jobs, seen, at)
        if (backend := self._backend) is None:
            return report
        calls = (
            backend.operate(job.user, job.function, *job.args)
            if isinstance(job, Call)
            else backend.submit(job)
            for job in jobs
        )
        results = [
            StoreError("It is stopping.") if isinstance(result, asyncio.CancelledError) else result
            for result in await asyncio.gather(*calls, return_exceptions=True)
        ]
        trouble = StoreError(backend.problem) if backend.problem else None
        return Report(
            trouble, results, self._newsstand.take(seen, backend.store.undelivered), self._newsstand.count
        )

    async def check(self, items: Collection[str]) -> BetimesError | None:
        """Catch up with the catalog, and object if any of these items is not in it."""
        if self._backend is None:
            return self._trouble
        try:
            await self._backend.check(items)
        except BetimesError as error:
            return error
        return None
