"""For channels that cannot be pushed to: clients fetch a user's acts, and acknowledge each."""

import asyncio
from contextlib import suppress

import orjson
from aiohttp import web

from betimes.agent.service.access import for_users
from betimes.agent.service.context import SERVICE, Service
from betimes.agent.service.openapi import described
from betimes.agent.service.wire import reply, whole_number
from betimes.agent.store.records import Records
from betimes.plugins.contracts.act import Act
from betimes.plugins.errors import BetimesError

# A stream says something this often, which keeps proxies from closing it and finds clients that have gone.
HEARTBEAT_SECONDS = 15

routes = web.RouteTableDef()


async def _acts(service: Service, user: str) -> list[Act]:
    return [
        act
        for act, pushable in await service.read(Records.waiting, user)
        if act.expires > service.now() and not (pushable and service.dispatcher.sink_for(act))
    ]


async def _wait(news: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(news.wait(), seconds)
    news.clear()


async def _stream(request: web.Request, user: str, news: asyncio.Event) -> web.StreamResponse:
    service = request.app[SERVICE]
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-store"})
    await response.prepare(request)
    sent: set[str] = set()
    with suppress(BetimesError, ConnectionError):
        while not service.dispatcher.closing:
            acts = await _acts(service, user)
            fresh = [
                b"event: act\ndata: %b\n\n" % orjson.dumps(a.record()) for a in acts if a.decision not in sent
            ]
            await response.write(b"".join(fresh) or b":\n\n")
            sent = {act.decision for act in acts}
            await _wait(news, HEARTBEAT_SECONDS)
            await service.gate.admit(request)  # its token may have been revoked
    return response


@routes.get("/v1/users/{user:[^/]+}/acts", allow_head=False)
@for_users
@described(answer="Acts", query=("wait",))
async def get_acts(request: web.Request) -> web.StreamResponse:
    """List a user's unacknowledged acts.

    With `wait`, wait up to that many seconds for one. With `Accept: text/event-stream`, stream them.
    """
    service, user = request.app[SERVICE], request.match_info["user"]
    streaming = "text/event-stream" in request.headers.get("Accept", "")
    seconds = whole_number(request, "wait", 0, 60)
    if streaming or seconds:
        with service.dispatcher.watching(user) as news:
            if streaming:
                return await _stream(request, user, news)
            if not await _acts(service, user):
                await _wait(news, seconds)
                await service.gate.admit(request)
    return reply({"acts": [act.record() for act in await _acts(service, user)]})
