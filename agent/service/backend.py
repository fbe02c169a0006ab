"""All that the HTTP layer knows of the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, TypeVar

from betimes.agent.engine import Engine
from betimes.agent.service.calls import on_engine
from betimes.agent.service.shard import News, Result
from betimes.agent.store.durable import DurableEngine
from betimes.plugins.contracts.events import Event

Args = ParamSpec("Args")
Value = TypeVar("Value")


class Backend(ABC):
    """Its calls return once their effects are on disk.

    They raise InputError for a client's mistake, Overloaded when too much is waiting, and StoreError when
    nothing can be committed. After a StoreError the effects may or may not be on disk.
    """

    problem: str | None = None  # why nothing can be committed just now
    faults: Sequence[str] = ()  # what is down in a cluster that still serves some users
    waiting = 0  # events and calls that are not committed yet

    @abstractmethod
    async def run(self, listener: Callable[[News], None]) -> None:
        """Work, fire timers and tell the listener what was committed, until cancelled."""

    @abstractmethod
    async def submit(self, events: Sequence[Event]) -> Result:
        """With no events, this only fires the timers that are due."""

    @abstractmethod
    async def operate(
        self,
        user: str,
        function: Callable[Concatenate[DurableEngine, float, Args], Value],
        /,
        *args: Args.args,
        **_: Args.kwargs,
    ) -> Value:
        """Run `function(store, now, *args)` in the shard that holds the user."""

    async def call(self, user: str, function: Callable[Concatenate[Engine, ...], Value], *args: Any) -> Value:
        """Run `function(engine, *args)` in the shard that holds the user."""
        value: Value = await self.operate(user, on_engine, function, *args)
        return value

    @abstractmethod
    async def close(self) -> None: ...
