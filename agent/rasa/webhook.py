"""Serves the actions at /webhook, so that an assistant with none of its own needs no action server."""

import logging
from collections.abc import AsyncIterator
from typing import Any

from aiohttp import web
from pydantic import BaseModel, Field
from rasa_sdk.executor import ActionExecutor
from rasa_sdk.interfaces import (
    ActionExecutionRejection,
    ActionMissingDomainException,
    ActionNotFoundException,
)

from betimes.agent.rasa.actions import ACTIONS, Client
from betimes.agent.service.context import Service
from betimes.agent.service.wire import read_json, reply
from betimes.agent.yamlfile import validate

# 449 makes Rasa send the call again, with the domain.
STATUSES = {ActionExecutionRejection: 400, ActionNotFoundException: 404, ActionMissingDomainException: 449}


class _Entity(BaseModel):
    entity: str


class _Message(BaseModel):
    text: str | None = None
    intent: dict[str, Any] | None = None
    entities: list[_Entity] = Field(default_factory=list)
    metadata: dict[str, Any] | None = None


class _Tracker(BaseModel):
    sender_id: str
    slots: dict[str, Any] = Field(default_factory=dict)
    latest_message: _Message | None = None
    events: list[dict[str, Any]] = Field(default_factory=list)
    active_loop: dict[str, Any] | None = None


class _Call(BaseModel):
    """The parts of a call that the actions rely on."""

    next_action: str = Field(min_length=1)
    tracker: _Tracker
    domain: dict[str, Any] | None = None


def mount(app: web.Application, service: Service) -> None:
    # Below warnings, the SDK logs every action that it registers.
    logging.getLogger("rasa_sdk").setLevel(logging.WARNING)
    executor, client = ActionExecutor(), Client()
    for action in ACTIONS:
        executor.register_action(action(client))

    async def webhook(request: web.Request) -> web.Response:
        """Run one of the Rasa actions. This is the URL for `action_endpoint` in Rasa's endpoints.yml."""
        call = await read_json(request)
        validate(call, _Call, source="The call from Rasa")
        client.url, client.token = service.url, service.token
        try:
            result = await executor.run(call)
        except (ActionExecutionRejection, ActionNotFoundException, ActionMissingDomainException) as error:
            return reply({"error": error.message, "action_name": error.action_name}, STATUSES[type(error)])
        return reply(result and result.model_dump())

    async def status(request: web.Request) -> web.Response:
        """List the Rasa actions, and say whether suggestions are pushed to Rasa."""
        sinks = [pick if isinstance(pick, str) else pick["name"] for pick in service.settings.sinks]
        return reply({"actions": list(executor.actions), "has_sink": "rasa" in sinks})

    async def threads(app: web.Application) -> AsyncIterator[None]:
        yield
        if client.threads:
            client.threads.shutdown(wait=False)

    app.router.add_post("/webhook", webhook)
    app.router.add_get("/webhook", status)
    app.cleanup_ctx.append(threads)
