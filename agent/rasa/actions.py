"""The Betimes actions for Rasa. They call the service at BETIMES_URL, with BETIMES_TOKEN if it has one.

This file needs only rasa-sdk and runs on Python 3.8 and later, so that a copy works in any action server.
"""

from __future__ import annotations

import asyncio
import json
import logging
import os
import time
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from string import Template
from typing import Any
from urllib.parse import quote, urlsplit

from rasa_sdk.events import SlotSet, UserUtteranceReverted
from rasa_sdk.executor import CollectingDispatcher
from rasa_sdk.interfaces import Action, Tracker

log = logging.getLogger(__name__)


class ServiceError(Exception):
    """Betimes is down, or refused the call."""


class Client:
    """Calls the service from threads of its own, so that the action server's loop never waits."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self.url = url or os.environ.get("BETIMES_URL", "http://127.0.0.1:8470")
        self.token = token or os.environ.get("BETIMES_TOKEN")
        self.threads: ThreadPoolExecutor | None = None

    async def call(self, path: str, body: Any = None) -> Any:
        """GET, or POST if there is a body. None means that there is no such thing."""
        # Made late, because rasa-sdk pickles its actions to hand them to a child process.
        self.threads = self.threads or ThreadPoolExecutor(16, "betimes-action")
        return await asyncio.get_running_loop().run_in_executor(self.threads, self._call, path, body)

    def _call(self, path: str, body: Any) -> Any:
        url = urlsplit(self.url)
        connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        try:
            with closing(connect(url.netloc, timeout=15)) as connection:
                connection.request(method, url.path.rstrip("/") + path, data, headers)
                response = connection.getresponse()
                content = response.read()
            if response.status >= 300 and response.status != 404:
                raise ServiceError(
                    f"Betimes answered {response.status}: {content[:200].decode(errors='replace')}"
                )
            return None if response.status == 404 else json.loads(content)
        except (OSError, HTTPException, ValueError) as error:
            raise ServiceError(f"Betimes cannot be reached at {self.url}: {error}") from error


TRIGGER = "EXTERNAL_betimes_suggest"
# The entity that carries a decision's id, and the slot that holds the id of the latest suggestion.
ID = "betimes_id"
# The id with which `betimes rasa doctor` tests the way from Rasa through an action to the service.
PROBE = "betimes-doctor"
# Rasa's own channels that only answer requests.
CANNOT_PUSH = ("rest", "cmdline", "botframework", "mattermost", "hangouts", "twilio_voice")
INTENTS = {"accepted": "betimes_accept", "refused": "betimes_refuse"}
MAX_PAYLOAD = 64  # bytes, on Telegram
MAX_MESSAGE = 1000  # characters


def payload(intent: str, entity: str, value: str) -> str:
    return f"/{intent}" + json.dumps({entity: value}, separators=(",", ":"), ensure_ascii=False)


def segment(id: str) -> str:
    return quote(id, safe="", errors="replace")


def language_of(act: Any) -> str:
    return str(act["language"]).partition("-")[0]


class Turn:
    """One run of an action: what it may ask of the conversation and of the service, and what it changed."""

    def __init__(
        self, client: Client, dispatcher: CollectingDispatcher, tracker: Tracker, domain: Any
    ) -> None:
        self.client, self.say, self.tracker = client, dispatcher.utter_message, tracker
        self.user, self.message = tracker.sender_id, tracker.latest_message
        self.intent = (self.message.get("intent") or {}).get("name")
        self.responses = (domain or {}).get("responses", {})
        self.events: list[dict[str, Any]] = []
        # Nothing once a dialog has moved on to another place, which only the dialog knows of.
        self.about = self.entity(ID) or str(tracker.get_slot(ID) or "")

    def entity(self, name: str) -> str | None:
        value = next(self.tracker.get_latest_entity_values(name), None)
        return None if value is None else str(value)

    def respond(self, name: str) -> None:
        # No variables are passed: Rasa's templates escape nothing, and fail on some values.
        self.say(response=f"utter_betimes_{name}")

    async def decision(self) -> Any:
        """The suggestion that the message is about, if it was made to this user. Anyone can type an id."""
        record = self.about and await self.client.call(f"/v1/decisions/{segment(self.about[:64])}")
        return record if record and record["user"] == self.user and record["act"] else None

    async def settle(self, decision: Any, outcome: str) -> bool:
        """Whether this was the answer that counted. Old buttons can be clicked again and again."""
        answer = {"decision": decision["id"], "user": self.user, "outcome": outcome}
        result = await self.client.call("/v1/feedback", answer)
        return bool(result and result["status"] == "settled")

    async def answer(self, outcome: str) -> None:
        if not self.about:
            await self.converse(INTENTS[outcome])
        elif (decision := await self.decision()) and await self.settle(decision, outcome):
            self.respond(outcome)
        else:
            self.respond("closed")

    async def update_profile(self, **fields: Any) -> None:
        await self.client.call("/v1/events", {"type": "profile", "user": self.user, **fields})

    async def shown(self, decision: Any) -> None:
        await self.client.call(f"/v1/decisions/{decision['id']}/ack", {})

    def variation(self, name: str, language: str) -> Any:
        """A response as the domain has it, for what is put together here rather than by Rasa."""
        variations = {
            (variation.get("condition") or [{}])[0].get("value"): variation
            for variation in self.responses.get(f"utter_betimes_{name}", [])
        }
        return variations.get(language) or variations.get(None) or {}

    def offer(self, text: str, act: Any, options: str) -> None:
        """Say `text` with the act's buttons, followed by those that the domain lists under `options`."""
        choices = [(button["title"], INTENTS[button["outcome"]]) for button in act["buttons"]]
        for button in self.variation(options, language_of(act)).get("buttons", []):
            choices.append((button["title"], button["payload"].lstrip("/")))
        buttons = [
            {"title": title, "payload": payload(intent, ID, act["decision"])} for title, intent in choices
        ]
        self.say(text=text, buttons=buttons)
        self.events += [SlotSet(ID, act["decision"]), SlotSet("betimes_language", language_of(act))]

    async def converse(self, intent: str | None) -> None:
        """Let the service's dialog policies answer."""
        text = self.entity("betimes_text") or self.message.get("text") or ""
        message = {
            "text": text[:MAX_MESSAGE],
            "intent": intent,
            "confidence": (self.message.get("intent") or {}).get("confidence") or 1.0,
            "entities": [
                one for one in self.message.get("entities", []) if not one["entity"].startswith("betimes_")
            ],
        }
        reply = await self.client.call(f"/v1/users/{segment(self.user)}/messages", message)
        if reply is None:
            raise ServiceError(f"{self.client.url} is not a Betimes service.")
        buttons = []
        for button in reply["buttons"]:
            # As an intent the words bypass the assistant's NLU, which may never have seen them.
            direct = payload("betimes_follow_up", "betimes_text", button["payload"])
            buttons.append({**button, "payload": direct} if len(direct.encode()) <= MAX_PAYLOAD else button)
        self.say(text=reply["text"], buttons=buttons)
        if reply["on_task"] and (decision := await self.decision()) and decision["item"] != reply["item"]:
            self.events.append(SlotSet(ID, None))


class BetimesAction(Action, ABC):
    def __init__(self, client: Client | None = None) -> None:
        self.client = client or Client()

    @abstractmethod
    async def take(self, turn: Turn) -> None: ...

    async def run(
        self, dispatcher: CollectingDispatcher, tracker: Tracker, domain: Any
    ) -> list[dict[str, Any]]:
        turn = Turn(self.client, dispatcher, tracker, domain)
        pushed = turn.intent == TRIGGER
        try:
            await self.take(turn)
            # Rasa forgets the channel along with the conversation, so the service keeps it too.
            if not pushed and (channel := tracker.get_latest_input_channel()) not in (None, *CANNOT_PUSH):
                await turn.update_profile(channel=channel)
        except ServiceError as error:
            log.error("%s failed. %s", self.name(), error)
            if not pushed and not dispatcher.messages:
                turn.respond("unavailable")
        # A push that says nothing leaves no trace, so what the user was doing goes on.
        return turn.events or ([UserUtteranceReverted()] if pushed else [])


class Suggest(BetimesAction):
    """Says the suggestion that the service pushed, or makes one for a user who asked."""

    def name(self) -> str:
        return "action_betimes_suggest"

    async def take(self, turn: Turn) -> None:
        if turn.intent != TRIGGER:
            await self._on_request(turn)
        elif not (turn.message.get("metadata") or {}).get("is_external") or turn.tracker.active_loop_name:
            return
        elif turn.entity(ID) == PROBE:
            await self._probe(turn)
        elif turn.entity(ID) != turn.tracker.get_slot(ID):
            decision = await turn.decision()
            if decision and decision["outcome"] is None:
                turn.offer(decision["act"]["text"], decision["act"], "options")

    async def _on_request(self, turn: Turn) -> None:
        decision = await self.client.call(
            "/v1/decide", {"user": turn.user, "asked": True, "may_stay_silent": False}
        )
        if decision and decision["item"] is not None:
            await turn.shown(decision)
            turn.offer(decision["act"]["text"], decision["act"], "options")
        else:
            turn.respond("nothing_near")

    async def _probe(self, turn: Turn) -> None:
        try:
            found = await self.client.call("/webhook")
            result = "ok" if found else f"{self.client.url} is not a Betimes service."
        except ServiceError as error:
            result = str(error)
        turn.events.append(SlotSet(ID, result))


class Accept(BetimesAction):
    def name(self) -> str:
        return "action_betimes_accept"

    async def take(self, turn: Turn) -> None:
        await turn.answer("accepted")


class Refuse(BetimesAction):
    def name(self) -> str:
        return "action_betimes_refuse"

    async def take(self, turn: Turn) -> None:
        await turn.answer("refused")


class Why(BetimesAction):
    def name(self) -> str:
        return "action_betimes_why"

    async def take(self, turn: Turn) -> None:
        if not turn.about:
            await turn.converse(turn.intent)
        elif (decision := await turn.decision()) is None:
            turn.respond("closed")
        else:
            reason, name = await self._reason(decision)
            wording = turn.variation(f"because_{reason}", language_of(decision["act"])).get("text", "")
            text = Template(wording).safe_substitute(name=name)
            if decision["outcome"] is None:
                await turn.shown(decision)
                turn.offer(text, decision["act"], "more_options")
            else:
                turn.say(text=text)

    async def _reason(self, decision: Any) -> tuple[str, str]:
        """From the stored decision, so that what was learned since cannot change the story."""
        means = dict(zip(decision["candidates"], decision["means"]))  # noqa: B905 (Python 3.8 has no `strict`)
        for memory in decision["memories"]:
            if memory["kind"] == "answer" and (memory["reward"] or 0) > 0 and memory["weight"] > 0:
                if memory["about"] == decision["item"]:
                    return "again", ""
                if item := await self.client.call(f"/v1/items/{segment(memory['about'])}"):
                    return "liked", item.get("name") or item["id"]
        if len(means) == 1:
            return "only", ""
        mean = means.pop(decision["item"])
        return "best" if mean > max(means.values()) else "learning", ""


class NotNow(BetimesAction):
    def name(self) -> str:
        return "action_betimes_not_now"

    async def take(self, turn: Turn) -> None:
        minutes = float(turn.tracker.get_slot("betimes_snooze_minutes") or 120)
        await turn.update_profile(snooze_until=time.time() + 60 * minutes)
        # It is the moment that is refused, so it weighs less against the place than a refusal.
        if decision := await turn.decision():
            await turn.settle(decision, "ignored")
        turn.respond("not_now")


class Stop(BetimesAction):
    def name(self) -> str:
        return "action_betimes_stop"

    async def take(self, turn: Turn) -> None:
        await turn.update_profile(opt_out=True)
        if decision := await turn.decision():
            await turn.settle(decision, "refused")
        turn.respond("stop")


class Resume(BetimesAction):
    def name(self) -> str:
        return "action_betimes_resume"

    async def take(self, turn: Turn) -> None:
        await turn.update_profile(opt_out=False, snooze_until=0)
        turn.respond("resume")


class FollowUp(BetimesAction):
    """Answers "something cheaper", "where is it?" and "help me choose"."""

    def name(self) -> str:
        return "action_betimes_follow_up"

    async def take(self, turn: Turn) -> None:
        # A typed "yes" is about the place now under discussion, but a button names its own suggestion.
        outcomes = {intent: outcome for outcome, intent in INTENTS.items()}
        if turn.entity(ID) and turn.intent in outcomes:
            await turn.answer(outcomes[turn.intent])
        else:
            await turn.converse(turn.intent)


class SmallTalk(FollowUp):
    """A fallback for what the assistant did not understand. It leads back to an open suggestion."""

    def name(self) -> str:
        return "action_betimes_small_talk"


ACTIONS = (Suggest, Accept, Refuse, Why, NotNow, Stop, Resume, FollowUp, SmallTalk)
