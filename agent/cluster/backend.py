"""The backend of a front end: it holds no state, and passes each job to the shard of its user."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, TypeVar

import ray
import sqlalchemy as sa

from betimes.agent.bus import Overloaded
from betimes.agent.cluster import board, routing
from betimes.agent.cluster.actors import Resident, ShardActor, TrainerActor
from betimes.agent.cluster.catalog import change_items, file_items
from betimes.agent.cluster.link import Link
from betimes.agent.cluster.plan import Plan, digest, read_plan, settle
from betimes.agent.cluster.settings import for_actors
from betimes.agent.cluster.trainer import ERASED
from betimes.agent.formats.catalog import load_items
from betimes.agent.service import calls
from betimes.agent.service.backend import Backend
from betimes.agent.service.context import VirtualClock
from betimes.agent.service.local import TICK_SECONDS
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.service.shard import News, Result
from betimes.agent.store.database import Database, StoreError
from betimes.agent.store.durable import store_prefix
from betimes.agent.store.records import Records
from betimes.plugins.contracts.events import Event, ItemChange
from betimes.plugins.errors import InputError
from betimes.plugins.registry import Registry

# Asking for a sliver of a core lets the survivors take a lost node's actors, however full they are.
_PLACEMENT = {"num_cpus": 0.01, "scheduling_strategy": "SPREAD", "lifetime": "detached", "max_restarts": -1}
FORGETTING_SECONDS = 10

Value = TypeVar("Value")


class ClusterBackend(Backend):
    """Ray must be connected. Of its parts, `faults` names those that are down, and `problem` is for all."""

    def __init__(
        self,
        settings: ServiceSettings,
        registry: Registry,
        clock: Callable[[], float],
        *,
        shards: int | None = None,
        rebuild: bool = False,
    ) -> None:
        self._clock = clock if isinstance(clock, VirtualClock) else None
        self._settings = for_actors(settings)
        self._digest = digest(self._settings)
        items = load_items(settings.items) if settings.items else None
        with ExitStack() as stack:
            self._database = database = stack.enter_context(Database(settings.store))
            stack.enter_context(database.occupy(shared=True))
            with database.transaction() as connection:
                name = connection.scalar(sa.select(sa.func.current_database()))
            # A restored backup has its original's prefix, and must not be served by the original's actors.
            self._namespace = f"betimes-{name}-{store_prefix(database)}"
            if items is not None:
                file_items(database, items)
            self._take(settle(database, self._digest, shards, rebuild=rebuild))
            self._held = stack.pop_all()

    def _find(self, plan: Plan, name: str, kind: type[Resident], *args: object) -> Any:
        place = {"name": f"{name} of {plan.generation}", "namespace": self._namespace}
        try:
            if plan.settings != self._digest:
                return ray.get_actor(**place)
            actor: Any = ray.remote(kind)
            placed = actor.options(get_if_exists=True, enable_task_events=False, **place, **_PLACEMENT)
            return placed.remote(self._settings, plan, *args)
        except ValueError:
            raise StoreError(
                "It is not running, and only a front end with its settings can start it."
            ) from None

    def _take(self, plan: Plan) -> None:
        def link(name: str, kind: type[Resident], *args: object) -> Link:
            find = partial(self._find, plan, name, kind, *args)
            return Link(name, find, self._settings.service.limits.queue, self._clock)

        self._plan = plan
        self._shards = [link(f"Shard {shard}", ShardActor, shard) for shard in range(plan.shards)]
        self._links = [*self._shards, link("The trainer", TrainerActor)]
        self._take_stock()

    def _take_stock(self) -> None:
        self.waiting = sum(link.waiting for link in self._shards)
        self.problem = self._shards[0].problem if all(link.problem for link in self._shards) else None
        self.faults = [link.problem for link in self._links if link.problem not in (None, self.problem)]

    def _stored_plan(self) -> Plan:
        with suppress(StoreError), self._database.transaction() as connection:
            return read_plan(connection) or self._plan
        return self._plan

    async def run(self, listener: Callable[[News], None]) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                for link in self._links:
                    group.create_task(link.run(listener))
                while (plan := await asyncio.to_thread(self._stored_plan)) == self._plan:
                    self._take_stock()
                    await asyncio.sleep(TICK_SECONDS)
                for link in self._links:
                    link.retired = True
                self._take(plan)

    async def _check(self, shard: Link, items: set[str]) -> None:
        if objection := StoreError(shard.problem) if shard.problem else await shard.ask("check", items):
            raise objection

    async def _change(self, changes: list[ItemChange], shards: list[Link]) -> None:
        await asyncio.to_thread(change_items, self._database, changes)
        # A shard that is down reads the catalog when it is back.
        await asyncio.gather(*(self._check(shard, set()) for shard in shards), return_exceptions=True)

    async def submit(self, events: Sequence[Event]) -> Result:
        plan, shards, owners = self._plan, self._shards, {}
        if decisions := routing.unaddressed(events):
            endings = await asyncio.to_thread(Records(self._database).endings, decisions)
            owners = {decision: user for decision, (user, _) in endings.items()}
        parts = routing.split(events, plan.shard_of, owners)
        if not events:
            parts = dict.fromkeys(range(plan.shards), routing.Part([], []))
        changes = [event for event in events if isinstance(event, ItemChange)]
        if len(parts) == 1 and not changes:
            return await shards[next(iter(parts))].submit(events)
        # A client's mistake must be found before any shard has taken its part.
        arriving = {item.id for change in changes for item in change.put}
        named = {shard: routing.named_items(part.events) - arriving for shard, part in parts.items()}
        leaving = {id for change in changes for id in change.remove}
        if gone := leaving.intersection(routing.named_items(events)):
            raise InputError(f"The item {min(gone)!r:.80} is both named and removed. Send two lists.")
        await asyncio.gather(*(self._check(shards[shard], ids) for shard, ids in named.items() if ids))
        if changes:
            await self._change(changes, shards)
        try:
            results = await asyncio.gather(*(shards[s].submit(part.events) for s, part in parts.items()))
        except Overloaded as error:  # which would promise that nothing was taken
            raise StoreError(str(error)) from None
        return routing.merge(list(parts.values()), results)

    def _remembered(self, user: str) -> bool:
        with self._database.transaction() as connection:
            return board.read(connection, ERASED + user) is not None

    async def _forgotten(self, user: str) -> None:
        deadline = time.monotonic() + FORGETTING_SECONDS
        while await asyncio.to_thread(self._remembered, user):
            if time.monotonic() > deadline:
                raise StoreError("The trainer has not confirmed an erasure.")
            await asyncio.sleep(TICK_SECONDS / 5)

    async def operate(self, user: str, function: Callable[..., Value], /, *args: Any, **_: Any) -> Value:
        value = await self._shards[self._plan.shard_of(user)].operate(user, function, *args)
        if function is calls.erase:
            await self._forgotten(user)
        return value

    async def close(self) -> None:
        for link in self._links:
            await link.close()
        self._held.close()
