"""Rasa's HTTP API. Its token travels in the query, so no error from here holds a URL's query."""

import os
import re
from typing import Any

import aiohttp
import orjson
from yarl import URL

from betimes.agent.rasa.actions import ID, TRIGGER
from betimes.plugins.errors import BetimesError, InputError

DEFAULT_URL = "http://127.0.0.1:5005"
# Rasa takes a conversation's id from the path without decoding it, so no other character can be sent.
_ADDRESSABLE = re.compile(r"[!\"$-.0->@-~]+(/[!\"$-.0->@-~]+)*")
_BASE_URL = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:[1-6]?\d{1,4})?(/[^?#\s]*)?")
_MENDS = {
    401: "Rasa refused the token. Set RASA_TOKEN, or the sink's `token`, to Rasa's --auth-token.",
    403: 'Rasa refused the JWT. Its `user.role` must be "admin".',
    404: "Rasa's API is off. Start Rasa with --enable-api.",
    409: "Rasa has no model. Run `rasa train`, and start Rasa again.",
}
UNTRAINED = f"Rasa's model lacks the intent {TRIGGER}. Run `betimes rasa doctor` in the assistant's folder."


class RasaError(BetimesError):
    """`acted` is false only where it is certain that Rasa did nothing."""

    def __init__(self, message: str, *, acted: bool = False) -> None:
        super().__init__(message)
        self.acted = acted


def addressable(user: str) -> bool:
    return bool(_ADDRESSABLE.fullmatch(user)) and not {".", ".."} & set(user.split("/"))


class RasaApi:
    """`token` is Rasa's --auth-token and `jwt` a signed token. They default to RASA_TOKEN and RASA_JWT."""

    def __init__(
        self, url: str, token: str | None = None, jwt: str | None = None, seconds: float = 10
    ) -> None:
        if not _BASE_URL.fullmatch(url):
            raise InputError(f"Rasa's URL must look like {DEFAULT_URL}, with any token given separately.")
        self.url = URL(url.rstrip("/"))
        token, jwt = token or os.environ.get("RASA_TOKEN"), jwt or os.environ.get("RASA_JWT")
        self._query = {"token": token} if token else {}
        self._session = aiohttp.ClientSession(
            headers={"Accept": "application/json"} | ({"Authorization": f"Bearer {jwt}"} if jwt else {}),
            timeout=aiohttp.ClientTimeout(total=seconds),
            # Rasa drops idle connections after 5 seconds, and a POST that meets one cannot be sent again.
            connector=aiohttp.TCPConnector(keepalive_timeout=2),
        )

    async def call(self, path: str, body: object = None, **query: str) -> Any:
        """GET, or POST if there is a body. Nothing is sent twice, because two triggers send two messages."""
        url = URL(f"{self.url}{path}", encoded=True).with_query(self._query | query)
        method, posted = "GET" if body is None else "POST", body is not None
        try:
            async with self._session.request(method, url, json=body, allow_redirects=False) as response:
                status, content = response.status, await response.read()
        except aiohttp.ClientConnectorError:
            raise RasaError(
                f"Rasa cannot be reached at {self.url.origin()}. Start it with `rasa run --enable-api`."
            ) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise RasaError(f"Rasa gave no answer ({type(error).__name__}).", acted=posted) from None
        if status == 404 and b"does not exist in the domain" in content:
            raise RasaError(UNTRAINED)
        if status != 200:
            message = _MENDS.get(status, f"Rasa answered {status}. Its log says why.")
            raise RasaError(message, acted=posted and status >= 500)
        try:
            return orjson.loads(content)
        except orjson.JSONDecodeError:
            raise RasaError(f"What answers at {self.url.origin()} is not Rasa.", acted=posted) from None

    async def tracker(self, user: str) -> Any:
        """Unlike a trigger, this starts no new session, which would end a pause."""
        return await self.call(f"/conversations/{user}/tracker", include_events="NONE")

    async def trigger(
        self, user: str, decision: str, channel: str | None = None, events: str = "NONE"
    ) -> Any:
        # Entities stay in the assistant's tracker and fill its slots, so the id is all that is sent.
        body = {"name": TRIGGER, "entities": {ID: decision}}
        query = {"output_channel": channel} if channel else {}
        return await self.call(f"/conversations/{user}/trigger_intent", body, include_events=events, **query)

    async def clear_slots(self, user: str, slots: list[str]) -> None:
        events = [{"event": "slot", "name": slot, "value": None} for slot in slots]
        await self.call(f"/conversations/{user}/tracker/events", events, include_events="NONE")

    async def close(self) -> None:
        await self._session.close()
