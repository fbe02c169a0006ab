"""A front end's line to one actor."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from ray.exceptions import ActorDiedError, RayError

from betimes.agent.cluster.actors import Report
from betimes.agent.service.context import VirtualClock
from betimes.agent.service.local import TICK_SECONDS, QueuedBackend
from betimes.agent.service.shard import Job, News
from betimes.agent.store.database import StoreError
from betimes.plugins.errors import InputError

PATIENCE_SECONDS = 30

log = logging.getLogger(__name__)


class Link(QueuedBackend):
    """Jobs that arrive during one call to the actor share the next. `find` gives the actor's handle."""

    def __init__(self, name: str, find: Callable[[], Any], most: int, clock: VirtualClock | None) -> None:
        super().__init__(most)
        self.name, self._find, self._clock = name, find, clock
        self.problem = f"{name} is starting."
        self.retired = self._worked = False
        self._actor: Any = None
        self._seen = 0

    async def ask(self, method: str, *args: object) -> Any:
        """Ray is not let to repeat a call, since one that got no answer may have been committed."""
        if self.retired:
            raise StoreError("It is being replaced.")
        try:
            self._actor = self._actor or await asyncio.to_thread(self._find)
            return await asyncio.wait_for(getattr(self._actor, method).remote(*args), PATIENCE_SECONDS)
        except (RayError, TimeoutError) as error:
            if isinstance(error, ActorDiedError):
                self._actor = None
                if error.actor_init_failed:
                    cause = str(error).strip().splitlines()[-1]
                    raise StoreError(
                        f"It cannot start. Is Betimes installed on every node? {cause}"
                    ) from None
            raise StoreError(f"It does not answer ({type(error).__name__}).") from None

    async def _round(self, jobs: list[Job], listener: Callable[[News], None]) -> list[Any]:
        try:
            report = await self.ask("work", jobs, self._seen, self._clock and self._clock.at)
        except StoreError as error:
            report = Report(error)
        # Waiting would not mend it, so it stops the start, as it does that of a single process.
        if isinstance(report.trouble, InputError) and not self._worked:
            raise report.trouble
        problem = report.trouble and f"{self.name}: {report.trouble}"
        if problem != self.problem and not self.retired:
            log.log(logging.WARNING if problem else logging.INFO, "%s", problem or f"{self.name} is ready.")
        self.problem, self._seen = problem, report.seen
        self._worked |= not problem
        listener(report.news)
        return list(report.results) or [StoreError(problem) for _ in jobs]

    async def run(self, listener: Callable[[News], None]) -> None:
        """Once retired, it answers those who still wait, and returns."""
        async with asyncio.TaskGroup() as group:
            rounds = group.create_task(self._rounds(listener))
            while self.waiting or not self.retired:
                self._arrived.set()
                await asyncio.sleep(TICK_SECONDS)
            self.problem = f"{self.name} has been replaced."
            rounds.cancel()
