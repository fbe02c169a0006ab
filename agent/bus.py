"""A typed publish-and-subscribe bus for asyncio.

Each subscriber has its own queue and gets messages in the order of publication, so each user's order is kept.
What has queued up while it worked comes as one batch.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import UnionType
from typing import Any, TypeVar

from betimes.plugins.errors import BetimesError

Message = TypeVar("Message")

log = logging.getLogger(__name__)


class Overloaded(BetimesError):
    """A queue is full. Nothing was published."""


@dataclass(eq=False)
class _Subscription:
    kind: type | UnionType
    handler: Callable[[list[Any]], Awaitable[None]]
    queue: deque[object] = field(default_factory=deque)
    task: asyncio.Task[None] | None = None  # while there is work


class Bus:
    """Publishers wait while any queue is full. A subscriber's own publications never wait: they answer
    messages that were already let in, and two subscribers that feed each other would else block for ever."""

    def __init__(self, capacity: int = 10_000, batch: int = 256) -> None:
        self.capacity, self.batch = capacity, batch
        self.failures = 0
        self._subscriptions: list[_Subscription] = []
        self._turn = asyncio.Lock()
        self._progress = asyncio.Event()
        self._inside = ContextVar("inside a subscriber", default=False)

    def subscribe(
        self, kind: type[Message] | UnionType, handler: Callable[[list[Message]], Awaitable[None]]
    ) -> Callable[[], None]:
        """Returns what ends the subscription. A handler that raises loses that batch and harms no other."""
        subscription = _Subscription(kind, handler)
        self._subscriptions.append(subscription)

        def unsubscribe() -> None:
            if subscription in self._subscriptions:
                self._subscriptions.remove(subscription)
                subscription.queue.clear()
                self._progress.set()

        return unsubscribe

    def _room(self) -> int:
        return self.capacity - max((len(each.queue) for each in self._subscriptions), default=0)

    async def publish(self, *messages: object) -> None:
        if self._inside.get():
            self._put(messages)
            return
        # The lock is fair, so a publisher that had to wait is not overtaken.
        async with self._turn:
            sent = 0
            while sent < len(messages):
                if (room := self._room()) > 0:
                    self._put(messages[sent : sent + room])
                    sent += room
                else:
                    self._progress.clear()
                    await self._progress.wait()

    def offer(self, *messages: object) -> None:
        """Publish all of them at once, or raise Overloaded."""
        if self._turn.locked() or len(messages) > self._room():
            raise Overloaded(f"The bus holds its limit of {self.capacity} messages. Try again shortly.")
        self._put(messages)

    def _put(self, messages: tuple[object, ...]) -> None:
        for each in self._subscriptions:
            each.queue.extend(message for message in messages if isinstance(message, each.kind))
            if each.queue and each.task is None:
                each.task = asyncio.create_task(self._serve(each))

    async def _serve(self, subscription: _Subscription) -> None:
        self._inside.set(True)
        queue = subscription.queue
        try:
            while queue:
                batch = [queue.popleft() for _ in range(min(len(queue), self.batch))]
                self._progress.set()
                try:
                    await subscription.handler(batch)
                except Exception:
                    self.failures += 1
                    log.exception(
                        "The subscriber %r failed on %d messages.", subscription.handler, len(batch)
                    )
                if queue:
                    await asyncio.sleep(0)  # a handler that never waits must not starve the others
        finally:
            subscription.task = None

    async def drain(self) -> None:
        """Wait until all that was published, and all that followed from it, has been handled."""
        while tasks := [each.task for each in self._subscriptions if each.task]:
            await asyncio.wait(tasks)

    async def close(self) -> None:
        await self.drain()
        self._subscriptions.clear()
