"""JSON in and out, within the stated limits."""

import asyncio
import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import orjson
from aiohttp import web

from betimes.agent.bus import Overloaded
from betimes.agent.parsing import Parsed, parse_each
from betimes.agent.service.settings import Limits
from betimes.plugins.errors import BetimesError, InputError

UPLOAD_SECONDS = 30
# Bodies up to this size are bounded well enough by the length of the queue.
_SMALL = 4096
_HELD = web.RequestKey("held", int)

_STRINGS = re.compile(rb'"[^"]*"')
_NOT_BRACKETS = bytes(set(range(256)) - set(b'[]{}"'))


class Refusal(BetimesError):
    """An error with an HTTP status of its own. Any InputError is a 400."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers


class Intake:
    """Reads bodies. Neither slow senders nor many large bodies can fill the memory."""

    def __init__(self, limits: Limits) -> None:
        self.limits, self._uploads, self._held = limits, 0, 0

    async def read(self, request: web.Request) -> bytes:
        most = self.limits.body_bytes
        try:
            if (request.content_length or 0) > most:
                raise web.HTTPRequestEntityTooLarge(most)
            body = await (request.read() if request.content.is_eof() else self._upload(request))
        except web.HTTPRequestEntityTooLarge:
            raise Refusal(413, f"The body is larger than the limit of {most:,} bytes.") from None
        except TimeoutError:
            raise Refusal(408, f"The body did not arrive within {UPLOAD_SECONDS} seconds.") from None
        except (web.RequestPayloadError, ConnectionError):
            raise InputError("The body is cut short or wrongly encoded.") from None
        if len(body) > _SMALL:
            if self._held and self._held + len(body) > self.limits.queue_bytes:
                raise Overloaded(f"Bodies of {self._held:,} bytes are waiting already. Try again shortly.")
            self._held += len(body)
            request[_HELD] = request.get(_HELD, 0) + len(body)
        return body

    def release(self, request: web.Request) -> None:
        """Call it when the request has been answered."""
        if self._held:
            self._held -= request.get(_HELD, 0)

    async def _upload(self, request: web.Request) -> bytes:
        if self._uploads >= self.limits.uploads:
            raise Overloaded(f"{self._uploads:,} bodies are arriving already. Try again shortly.")
        self._uploads += 1
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                return await request.read()
        finally:
            self._uploads -= 1


INTAKE = web.AppKey("intake", Intake)


def _nested_beyond(body: bytes, value: object, limit: int) -> bool:
    """Works on the bytes, because a walk of the value that they hold costs more than the parse."""
    # The objects of a list lie side by side, so only one of them counts.
    beside = max(list(map(type, value)).count(dict) - 1, 0) if type(value) is list else 0
    if body.count(b"{") + body.count(b"[") - beside <= limit:
        return False
    marks = body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_BRACKETS)
    brackets = _STRINGS.sub(b"", marks.replace(b'""', b""))
    # Taking out the innermost objects lowers the depth by one at most, and empties a list of events.
    if len(brackets.replace(b"{}", b"")) < 2 * limit:
        return False
    return max(accumulate(1 if mark in b"[{" else -1 for mark in brackets), default=0) > limit


async def read_json(request: web.Request) -> Any:
    intake = request.app[INTAKE]
    body, limits = await intake.read(request), intake.limits
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    if _nested_beyond(body, value, limits.nesting):
        raise InputError(f"The body is nested more than {limits.nesting} deep.")
    return value


async def read_batch(
    request: web.Request, parse: Callable[[Any], Parsed], what: str
) -> tuple[list[Parsed], bool]:
    """The body's entries, and whether they were sent as a list."""
    value = await read_json(request)
    if not isinstance(value, list):
        return [parse(value)], False
    if len(value) > (most := request.app[INTAKE].limits.batch):
        raise Refusal(413, f"The list has {len(value):,} entries. Send at most {most:,} in one request.")
    return parse_each(parse, value, what), True


def whole_number(request: web.Request, name: str, default: int, most: int) -> int:
    text = request.query.get(name, str(default))
    if not re.fullmatch(r"[0-9]{1,19}", text) or int(text) > most:
        raise InputError(f"{name} must be a whole number from 0 to {most}.")
    return int(text)


def reply(value: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(
        body=orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY),
        status=status,
        headers=headers,
        content_type="application/json",
    )
