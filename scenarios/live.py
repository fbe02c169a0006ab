"""Plays a scenario against `betimes serve --virtual-clock`, over its HTTP interface."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus
from math import ceil
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import aiohttp

from betimes.agent.decision import Hold
from betimes.agent.parsing import EVENTS, item_record, parse_time
from betimes.plugins.contracts.act import Act, Settlement
from betimes.plugins.contracts.events import ContextChange, Event, ItemChange, Location
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import BetimesError
from betimes.scenarios.stage import Choice, Heard

TYPES = {kind: name for name, (kind, _) in EVENTS.items()}
ITEMS_A_REQUEST = 200
PATIENCE = 60  # seconds, for an answer and for a service that asks to be left alone


class Service(NamedTuple):
    url: str
    token: str | None = None


def _json(event: Event) -> dict[str, Any]:
    fields = {key: value for key, value in event._asdict().items() if value is not None}
    if "context" in fields:
        fields["context"] = dict(fields["context"])
    if isinstance(event, ItemChange):
        fields["put"] = [*map(item_record, event.put)]
    return {"type": TYPES[type(event)], **fields}


def _user(user: str) -> str:
    return f"/v1/users/{quote(user, safe='')}"


class LiveStage:
    def __init__(self, service: Service) -> None:
        self.url = service.url.rstrip("/")
        self.headers = {"Authorization": f"Bearer {service.token}"} if service.token else {}
        self.now = 0.0
        self.open: list[str] = []
        self.added: set[str] = set()
        self.watched: Sequence[str] = ()

    async def __aenter__(self) -> Self:
        self.session = aiohttp.ClientSession(headers=self.headers, timeout=aiohttp.ClientTimeout(PATIENCE))
        return self

    async def __aexit__(self, failed: object, *_: object) -> None:
        """Take the scenario's items out again, or the next scenario would be offered them."""
        try:
            if not failed:
                await self._change_items("remove", sorted(self.added))
        finally:
            await self.session.close()

    async def _call(self, method: str, path: str, body: object = None, *, optional: bool = False) -> Any:
        """With `optional`, what is not found is None."""
        for _ in range(PATIENCE):
            try:
                async with self.session.request(
                    method, self.url + path, json=body, allow_redirects=False
                ) as reply:
                    status, text = reply.status, await reply.text()
                    if status < 300:
                        return await reply.json() if text else None
            except (aiohttp.ClientError, TimeoutError) as error:
                raise BetimesError(
                    f"No Betimes service answers at {self.url}: {type(error).__name__} {error}"
                ) from error
            if status != HTTPStatus.TOO_MANY_REQUESTS:
                break
            await asyncio.sleep(1)
        if optional and status == HTTPStatus.NOT_FOUND:
            return None
        hint = " Put its token in BETIMES_TOKEN." if status == HTTPStatus.UNAUTHORIZED else ""
        raise BetimesError(f"{method} {self.url}{path} was answered with {status}: {text:.300}{hint}")

    async def first_free(self, start: datetime) -> datetime:
        """The start, put off by whole weeks if the service's clock has passed it."""
        clock = await self._call("GET", "/v1/clock", optional=True)
        if clock is None:
            raise BetimesError(
                f"{self.url} keeps real time. Start a service for tests: betimes serve --virtual-clock"
            )
        behind = parse_time(clock["at"] or 0) + 1 - start.timestamp()
        return (
            start + timedelta(weeks=ceil((behind + 3600) / timedelta(weeks=1).total_seconds()))
            if behind > 0
            else start
        )

    async def set_up(
        self, at: float, users: Sequence[str], items: Sequence[Item], watched: Sequence[str]
    ) -> None:
        self.watched = watched
        await self.send(at, [])
        for user in users:
            await self._call("DELETE", _user(user), optional=True)
        self.added.update(item.id for item in items)
        await self._change_items("put", [*map(item_record, items)])

    async def _change_items(self, how: str, entries: Sequence[object]) -> None:
        for first in range(0, len(entries), ITEMS_A_REQUEST):
            await self._call(
                "POST", "/v1/events", {"type": "items", how: entries[first : first + ITEMS_A_REQUEST]}
            )

    async def send(self, at: float, events: Sequence[Event]) -> Sequence[Heard]:
        if at > self.now:
            self.now = at
            await self._call("POST", "/v1/clock", {"at": at})
        heard: list[Heard] = []
        for event in events:
            heard += await self._post(event)
        for id in list(self.open):
            record = await self._call("GET", f"/v1/decisions/{id}")
            if record.get("outcome"):
                self.open.remove(id)
                heard.append(
                    Settlement(
                        id,
                        record["user"],
                        record["item"],
                        record["outcome"],
                        record["reward"],
                        record["cause"],
                        at,
                    )
                )
        return heard

    async def _post(self, event: Event) -> list[Heard]:
        heard: list[Heard] = []
        if isinstance(event, ItemChange):
            self.added.update(item.id for item in event.put)
        for record in (await self._call("POST", "/v1/events", _json(event)))["decisions"]:
            id, user, item = record["id"], record["user"], record["item"]
            heard.append(Choice(id, user, item, record["candidates"], partial(dict, record)))
            if item is not None:
                self.open.append(id)
                heard.append(Act.from_record((await self._call("GET", f"/v1/decisions/{id}"))["act"]))
        if not heard and isinstance(event, Location | ContextChange) and event.user in self.watched:
            held = (await self._call("GET", _user(event.user)))["state"].get("held")
            heard.append(Hold(event.user, self.now, held or ""))
        return heard

    async def restart(self) -> bool:
        return False
