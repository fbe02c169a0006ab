"""Routes that exist only under `--virtual-clock`."""

from datetime import UTC, datetime
from typing import cast

from aiohttp import web

from betimes.agent.parsing import parse_time
from betimes.agent.service.context import SERVICE, VirtualClock
from betimes.agent.service.wire import read_json, reply
from betimes.plugins.errors import InputError

routes = web.RouteTableDef()


@routes.get("/v1/clock")
async def get_clock(request: web.Request) -> web.Response:
    """Show the virtual time."""
    return reply({"at": datetime.fromtimestamp(request.app[SERVICE].now(), UTC)})


@routes.post("/v1/clock")
async def post_clock(request: web.Request) -> web.Response:
    """Set the virtual time to `at`, and fire the timers that are due. Only the first call may set it back."""
    service, body = request.app[SERVICE], await read_json(request)
    clock = cast(VirtualClock, service.now)
    at = parse_time(body.get("at") if isinstance(body, dict) else None)
    if clock.was_set and at < clock.at:
        raise InputError(f"The clock stands at {datetime.fromtimestamp(clock.at, UTC)}, and cannot go back.")
    clock.at, clock.was_set = at, True
    await service.backend.submit([])
    return reply({"at": datetime.fromtimestamp(at, UTC)})
