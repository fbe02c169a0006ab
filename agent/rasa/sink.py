"""Delivers a suggestion by triggering a rule in Rasa, and reports no more than Rasa lets it know."""

import asyncio
import time
from typing import Any

from pydantic import PositiveFloat, PositiveInt

from betimes.agent.rasa.actions import CANNOT_PUSH, ID, TRIGGER
from betimes.agent.rasa.api import DEFAULT_URL, RasaApi, RasaError, addressable
from betimes.plugins.contracts.act import Act
from betimes.plugins.contracts.sink import Receipt

# This leaves a third of the time that the service gives a sink for the calls to Rasa.
MAX_WAIT_SECONDS = 20.0

BUSY = Receipt("undelivered", "Rasa is at capacity.")
IN_FORM = Receipt("undelivered", "The user is filling in a form.")
PAUSED = Receipt("undelivered", "The conversation is paused, as for a hand-off to a person.")
DOCTOR = "Run `betimes rasa doctor`."


class RasaSink:
    """`channel` serves users whose own is unknown. `confirmed` channels raise if a message is lost."""

    def __init__(
        self,
        url: str = DEFAULT_URL,
        token: str | None = None,
        jwt: str | None = None,
        channel: str | None = None,
        confirmed: tuple[str, ...] = ("slack", "telegram"),
        per_second: PositiveFloat = 20,
        at_once: PositiveInt = 4,
    ) -> None:
        self._rasa = RasaApi(url, token, jwt)
        self._channel, self._confirmed, self._gap = channel, confirmed, 1 / per_second
        self._slots = asyncio.Semaphore(at_once)
        self._next_start = 0.0

    def takes(self, act: Act) -> bool:
        return True

    async def deliver(self, act: Act) -> Receipt:
        if not addressable(act.user):
            return Receipt("undelivered", "Rasa cannot address an id with ?, #, spaces or non-ASCII letters.")
        if not await self._admit():
            return BUSY
        try:
            return await self._push(act)
        except RasaError as error:
            return Receipt("unconfirmed" if error.acted else "undelivered", str(error), fault=True)
        finally:
            self._slots.release()

    async def close(self) -> None:
        await self._rasa.close()

    async def _admit(self) -> bool:
        """Rasa's one thread also answers people, so pushes are spaced out and few are in flight."""
        now = time.monotonic()
        wait = max(0.0, self._next_start - now)
        if wait >= MAX_WAIT_SECONDS:
            return False
        self._next_start = now + wait + self._gap
        try:
            async with asyncio.timeout(MAX_WAIT_SECONDS):
                await asyncio.sleep(wait)
                return await self._slots.acquire()
        except TimeoutError:
            return False

    async def _push(self, act: Act) -> Receipt:
        before = await self._rasa.tracker(act.user)
        if before["paused"]:
            return PAUSED
        if before["active_loop"] and not await self._session_over(before):
            return IN_FORM
        known = (act.channel, before["latest_input_channel"], self._channel)
        channel = next((name for name in known if name and name not in CANNOT_PUSH), None)
        # With no channel the trigger is still sent: the assistant then understands a typed answer.
        answer = await self._rasa.trigger(act.user, act.decision, channel)
        after = answer["tracker"]
        if after["slots"].get(ID) != act.decision:
            return await self._why_unsaid(act, after)
        if channel is None:
            return Receipt("unconfirmed", "No channel can push to this user, so it waits in the outbox.")
        # Rasa returns the messages that it had nowhere to send, and also those for a callback.
        if "messages" in answer and channel != "callback":
            return Receipt(
                "unconfirmed", f"Rasa has no channel {channel!r} that can push. {DOCTOR}", fault=True
            )
        if channel in self._confirmed:
            return Receipt("delivered", f"Rasa sent it on {channel}.")
        return Receipt("unconfirmed", f"Rasa sent it on {channel}, which does not tell whether it arrived.")

    async def _session_over(self, tracker: Any) -> bool:
        """An abandoned form ends with its session, but stays in the tracker until the next message."""
        minutes = (
            (await self._rasa.call("/domain")).get("session_config", {}).get("session_expiration_time", 60)
        )
        return bool(minutes and time.time() - tracker["latest_event_time"] > 60 * minutes)

    async def _why_unsaid(self, act: Act, tracker: Any) -> Receipt:
        # A form that began after the check takes the trigger for an answer, unless it has `not_intent`.
        if spoilt := [slot for slot, value in tracker["slots"].items() if value == f"EXTERNAL: {TRIGGER}"]:
            await self._rasa.clear_slots(act.user, spoilt)
            return Receipt("undelivered", f"A form took the trigger for {spoilt[0]}. {DOCTOR}", fault=True)
        if tracker["paused"] or tracker["active_loop"]:
            return PAUSED if tracker["paused"] else IN_FORM
        return Receipt(
            "undelivered", f"Rasa took the trigger, but the action said nothing. {DOCTOR}", fault=True
        )
