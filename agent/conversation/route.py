"""`POST /v1/users/{user}/messages`: free text in, the assistant's reply out."""

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import Annotated
from weakref import WeakValueDictionary

from aiohttp import web
from pydantic import BaseModel, Field

from betimes.agent.conversation import scene
from betimes.agent.conversation.host import Host
from betimes.agent.conversation.turn import Reply
from betimes.agent.service.access import for_users
from betimes.agent.service.context import Service
from betimes.agent.service.wire import read_json, reply
from betimes.agent.store.records import Records
from betimes.agent.values import name
from betimes.agent.yamlfile import Section, validate
from betimes.plugins.contracts.dialog import Message
from betimes.plugins.contracts.item import Item, Scalar
from betimes.policies.dialog.ontology import Ontology, spoken
from betimes.policies.dialog.reader import Reader

Confidence = Annotated[float, Field(ge=0, le=1.001)]  # a float32 softmax can pass 1 by a hair
Text = Annotated[str, Field(max_length=1000)]

log = logging.getLogger(__name__)


class Entity(BaseModel):
    """As Rasa gives it. Its other keys are passed over."""

    entity: Text
    value: object = None
    confidence_entity: Confidence | None = None


class Body(Section):
    text: Text
    intent: Text | None = None
    confidence: Confidence | None = None
    entities: list[Entity] = Field(default_factory=list, max_length=100)
    small_talk: bool = True

    def message(self) -> Message:
        def capped(confidence: float | None) -> float:
            return 1.0 if confidence is None else min(confidence, 1.0)

        entities = [
            (entity.entity, spoken(entity.value)[:100], capped(entity.confidence_entity))
            for entity in self.entities
            if isinstance(entity.value, Scalar)
        ]
        return Message(self.text, self.intent, entities, capped(self.confidence))


class Messages:
    def __init__(self, service: Service) -> None:
        self.service, self.host = service, Host(service.settings.dialog, service.registry)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._reading = asyncio.Lock()
        self._items: list[Item] = []
        self._reader, self._version = Reader(Ontology.of([])), -1
        self._studying: asyncio.Task[None] | None = None

    async def answer(self, user: str, body: Body) -> Reply:
        backend = self.service.backend
        async with self._turns.setdefault(user, asyncio.Lock()):
            notes, items, metres, version = await self._scene(user)
            reader = await self._reader_for(user, version)
            answer, events = await self.host.respond(
                user, body.message(), notes, items, metres, reader, small_talk=body.small_talk
            )
            if events:
                await backend.submit(events)
            await backend.call(user, scene.keep, user, notes.record())
        self._study()
        return answer

    async def _scene(self, user: str) -> scene.Scene:
        service, now = self.service, self.service.now()
        where = (user, now, self.host.settings.idle_seconds)
        found = await service.backend.call(user, scene.resume, *where)
        if not isinstance(found, scene.Scene):
            latest = await service.read(Records.decision, found) if found else None
            found = await service.backend.call(user, scene.begin, *where, latest)
        found.notes.at = now
        return found

    async def _reader_for(self, user: str, version: int) -> Reader:
        async with self._reading:
            if version != self._version:
                self._items = await self.service.backend.call(user, scene.shared_items)
                self._reader = await asyncio.to_thread(lambda: Reader(Ontology.of(self._items)))
                self._version = version
            return self._reader

    def _study(self) -> None:
        apprentice = self.host.apprentice
        if apprentice and (not self._studying or self._studying.done()) and (due := apprentice.take_due()):

            async def study() -> None:
                try:
                    await asyncio.to_thread(apprentice.study, due, self._items)
                except Exception:
                    log.exception("The dialog manager could not learn from the latest conversations.")

            self._studying = asyncio.create_task(study())

    async def lifetime(self, _: web.Application) -> AsyncIterator[None]:
        yield
        if self._studying:
            await self._studying
        if self.host.apprentice:
            self.host.apprentice.save_pool()


MESSAGES = web.AppKey("messages", Messages)


@for_users
async def post_message(request: web.Request) -> web.Response:
    """Answer what a user typed, such as "something cheaper", and settle what the conversation decides.

    The body has `text` and, from an NLU, optional `intent`, `confidence` and `entities`. The answer has
    `text`, `buttons`, `item`, `outcome` and `on_task`.
    """
    user = name(request.match_info["user"], "user")
    body = validate(await read_json(request), Body, source="message")
    answer = await request.app[MESSAGES].answer(user, body)
    return reply(answer._asdict() | {"buttons": [button._asdict() for button in answer.buttons]})


def mount(app: web.Application, service: Service) -> None:
    app[MESSAGES] = Messages(service)
    app.router.add_post("/v1/users/{user:[^/]+}/messages", post_message)
    app.cleanup_ctx.append(app[MESSAGES].lifetime)
