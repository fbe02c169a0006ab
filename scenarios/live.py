"""Plays a scenario against `betimes serve --virtual-clock`, over its HTTP interface."""

import asyncio
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus
from operator import itemgetter
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import aiohttp

from betimes.agent.decision import Hold
from betimes.agent.parsing import EVENTS, item_record, parse_time
from betimes.plugins.contracts.act import Act, Settlement
from betimes.plugins.contracts.events import ContextChange, Event, ItemChange, Location
from betimes.plugins.errors import BetimesError
from betimes.scenarios.cast import Cast
from betimes.scenarios.stage import Choice, Heard

TYPES = {kind: name for name, (kind, _) in EVENTS.items()}
SETTLEMENT = itemgetter("id", "user", "credited", "outcome", "reward", "cause", "settled_at")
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
    """It takes out again the users and items that it brought, and no others."""

    def __init__(self, service: Service) -> None:
        self.url = service.url.rstrip("/")
        self.headers = {"Authorization": f"Bearer {service.token}"} if service.token else {}
        self.now = 0.0
        self.open: list[str] = []
        self.users: Sequence[str] = ()
        self.watched: Collection[str] = ()
        self.brought: list[str] = []

    async def __aenter__(self) -> Self:
        self.session = aiohttp.ClientSession(headers=self.headers, timeout=aiohttp.ClientTimeout(PATIENCE))
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self.session:
            await self._change_items("remove", self.brought)
            for user in self.users:
                await self._call("DELETE", _user(user))

    async def _call(self, method: str, path: str, body: object = None, *, unless: int = 0) -> Any:
        """The answer's JSON, or None if its status is `unless`."""
        url = self.url + path
        for _ in range(PATIENCE):
            try:
                async with self.session.request(method, url, json=body, allow_redirects=False) as reply:
                    if reply.status == HTTPStatus.OK:
                        return await reply.json()
                    status, text = reply.status, await reply.text(errors="replace")
            except (aiohttp.ClientError, TimeoutError) as error:
                cause = f"{type(error).__name__} {error}"
                raise BetimesError(f"No Betimes service answers at {self.url}: {cause}") from error
            if status != HTTPStatus.TOO_MANY_REQUESTS:
                break
            await asyncio.sleep(1)
        if status == unless:
            return None
        hint = " Put its token in BETIMES_TOKEN." if status == HTTPStatus.UNAUTHORIZED else ""
        raise BetimesError(f"{method} {url} was answered with {status}: {text:.300}{hint}")

    async def begin(self, start: datetime) -> datetime:
        """Set the clock to the start, put off by whole weeks if an earlier run has taken it further."""
        clock = await self._call("GET", "/v1/clock", unless=HTTPStatus.NOT_FOUND)
        if clock is None:
            raise BetimesError(f"{self.url} keeps real time. Start a service for tests with --virtual-clock.")
        if not await self._call(
            "POST", "/v1/clock", {"at": start.timestamp()}, unless=HTTPStatus.BAD_REQUEST
        ):
            while start.timestamp() <= parse_time(clock["at"]):
                start += timedelta(weeks=1)
        await self.send(start.timestamp(), [])
        return start

    async def set_up(self, cast: Cast) -> None:
        if (people := cast.scenario.people) and (people.facts or people.questions):
            raise BetimesError("people.facts and people.questions cannot be played against a live service.")
        for user in cast.crowd_of:
            if await self._call("GET", _user(user), unless=HTTPStatus.NOT_FOUND):
                raise BetimesError(f"{self.url} already has a user {user!r}. Serve an empty store for tests.")
        own = await self._catalog()
        self.users, self.watched = list(cast.crowd_of), cast.actors
        self.brought = [item.id for item in cast.every_item if item.id not in own]
        await self._change_items("put", [item_record(item) for item in cast.items if item.id not in own])

    async def _catalog(self) -> set[str]:
        ids: list[str] = []
        path = "/v1/items"
        while page := (await self._call("GET", path))["items"]:
            ids += (item["id"] for item in page)
            path = f"/v1/items?after={quote(ids[-1], safe='')}"
        return set(ids)

    async def _change_items(self, how: str, entries: Sequence[object]) -> None:
        for first in range(0, len(entries), ITEMS_A_REQUEST):
            event = {"type": "items", how: entries[first : first + ITEMS_A_REQUEST]}
            await self._call("POST", "/v1/events", event)

    async def send(self, at: float, events: Sequence[Event]) -> Sequence[Heard]:
        if at > self.now:
            self.now = at
            await self._call("POST", "/v1/clock", {"at": at})
        heard: list[Heard] = []
        for event in events:
            heard += await self._post(event)
        for id in list(self.open):
            record = await self._call("GET", f"/v1/decisions/{id}")
            if record["outcome"]:
                self.open.remove(id)
                heard.append(Settlement(*SETTLEMENT(record)))
        return heard

    async def _post(self, event: Event) -> list[Heard]:
        heard: list[Heard] = []
        for record in (await self._call("POST", "/v1/events", _json(event)))["decisions"]:
            id, user, item = record["id"], record["user"], record["item"]
            heard.append(Choice(id, user, item, record["candidates"], partial(dict, record)))
            if item is not None:
                self.open.append(id)
                heard.append(Act.from_record(record["act"]))
        if not heard and isinstance(event, Location | ContextChange) and event.user in self.watched:
            held = (await self._call("GET", _user(event.user)))["state"].get("held")
            heard.append(Hold(event.user, self.now, held or ""))
        return heard

    async def restart(self) -> bool:
        return False
