"""What a route can reach."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

from aiohttp import web

from betimes.agent.service.access import Gate
from betimes.agent.service.backend import Backend
from betimes.agent.service.delivery import Dispatcher
from betimes.agent.service.metrics import Metrics
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.store.records import Records
from betimes.plugins.registry import Registry

Args = ParamSpec("Args")
Value = TypeVar("Value")


class VirtualClock:
    """Stands still until it is set, so that a test can wait a day at once."""

    def __init__(self) -> None:
        self.at, self.was_set = time.time(), False

    def __call__(self) -> float:
        return self.at


@dataclass
class Service:
    settings: ServiceSettings
    registry: Registry
    token: str | None
    now: Callable[[], float]
    backend: Backend
    records: Records
    dispatcher: Dispatcher
    metrics: Metrics
    url: str = ""  # known once it listens
    stopped: asyncio.Event = field(default_factory=asyncio.Event)
    gate: Gate = field(init=False)

    def __post_init__(self) -> None:
        limits = self.settings.service.limits
        self.gate = Gate(self.token, limits, lambda digest: self.read(Records.owner_of, digest))

    async def read(
        self, query: Callable[Concatenate[Records, Args], Value], /, *args: Args.args, **options: Args.kwargs
    ) -> Value:
        """Read the store off the event loop."""
        return await asyncio.to_thread(query, self.records, *args, **options)


SERVICE = web.AppKey("service", Service)
