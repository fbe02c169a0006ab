"""Takes the payloads of the OwnTracks phone app as they are."""

from typing import Any

from aiohttp import web

from betimes.agent.parsing import parse_event
from betimes.agent.service.access import CALLER, credentials, for_users
from betimes.agent.service.context import SERVICE
from betimes.agent.service.wire import read_batch, reply
from betimes.plugins.contracts.events import Event
from betimes.plugins.errors import InputError

routes = web.RouteTableDef()


def _user(request: web.Request) -> str:
    login, _ = credentials(request)
    if user := request[CALLER] or request.headers.get("X-Limit-U") or request.query.get("u") or login:
        return str(user)
    raise InputError("Set a user name under Identification in OwnTracks, or add ?u=NAME to the URL.")


def _known(value: Any) -> float | None:
    """The app sends -1 for what it could not measure."""
    return value if isinstance(value, int | float) and value >= 0 else None


def _location(payload: dict[str, Any], user: str) -> Event:
    at, speed = payload.get("tst"), _known(payload.get("vel"))
    return parse_event(
        {
            "type": "location",
            "user": user,
            "lat": payload.get("lat"),
            "lon": payload.get("lon"),
            "accuracy": _known(payload.get("acc")),
            "speed": speed and speed / 3.6,
            "at": float(at) if isinstance(at, str) and at.isdecimal() else at,
            # The app sends a fix again when it misses the answer.
            "id": at and f"owntracks:{at}",
        }
    )


@routes.post("/v1/owntracks")
@for_users
async def post_owntracks(request: web.Request) -> web.Response:
    """Take an OwnTracks payload. All but locations are passed over."""

    def parse(payload: Any) -> Event | None:
        kind = payload.get("_type") if isinstance(payload, dict) else None
        if kind is None:
            raise InputError("An OwnTracks payload is a JSON object with a _type.")
        if kind == "encrypted":
            raise InputError("Encrypted payloads cannot be read. Clear the encryption key, and use HTTPS.")
        return _location(payload, _user(request)) if kind == "location" else None

    parsed = (await read_batch(request, parse, "Payload"))[0] if request.body_exists else []
    if events := [event for event in parsed if event]:
        await request.app[SERVICE].backend.submit(events)
    return reply([])
