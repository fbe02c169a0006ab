"""One trained assistant and one real Rasa for the whole run, and a fresh service for each test."""

import asyncio
import json
import os
import runpy
import socket
from collections import defaultdict
from contextlib import AsyncExitStack, ExitStack
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from betimes.agent.service.app import serving
from betimes.agent.store.writing import SENDING

EXAMPLE = Path(__file__).parents[3] / "examples" / "rasa"
RASA_TOKEN, SERVICE_TOKEN = "rasa-token", "service-token-for-tests"
# A form of the kind that `betimes rasa doctor` objects to.
UNGUARDED = {
    "domain/careless.yml": """
version: "3.1"
intents: [complain]
slots:
  complaint:
    type: any
    mappings: [{type: from_text, conditions: [{active_loop: careless, requested_slot: complaint}]}]
  contact:
    type: any
    mappings: [{type: from_text, conditions: [{active_loop: careless, requested_slot: contact}]}]
forms:
  careless: {required_slots: [complaint, contact]}
responses:
  utter_ask_complaint: [{text: "What went wrong?"}]
  utter_ask_contact: [{text: "How can we reach you?"}]
""",
    "data/careless.yml": """
version: "3.1"
rules:
  - {rule: Complain, steps: [{intent: complain}, {action: careless}, {active_loop: careless}]}
""",
}


@pytest.fixture(scope="session")
def real_rasa(tmp_path_factory):
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = Path(os.environ.get("BETIMES_RASA_ENV") or cache / "betimes" / "rasa")
    if not (home / "installed").exists():
        reason = "Rasa is not installed: run examples/rasa/install-rasa.sh"
        (pytest.fail if os.environ.get("BETIMES_REQUIRE_RASA") else pytest.skip)(reason)
    stack, folder = (
        SimpleNamespace(**runpy.run_path(str(EXAMPLE / "stack.py"))),
        tmp_path_factory.mktemp("rasa"),
    )
    for name, text in UNGUARDED.items():
        (folder / name).parent.mkdir()
        (folder / name).write_text(text)
    model = stack.train(home / "bin" / "rasa", folder)
    with ExitStack() as held, asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        ports = {}
        # Bound but not listening, these keep the ports that Rasa was told of free between tests.
        for name in ("actions", "window"):
            holder = held.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
            ports[name] = holder.getsockname()[1]
        port = stack.free_port()
        actions = {"url": f"http://127.0.0.1:{ports['actions']}/webhook", "token": SERVICE_TOKEN}
        channels = {
            "rest": None,
            "socketio": None,
            "callback": {"url": f"http://127.0.0.1:{ports['window']}"},
        }
        command = stack.rasa_command(home / "bin" / "rasa", model, port, RASA_TOKEN, actions, channels)
        url, servers = f"http://127.0.0.1:{port}", AsyncExitStack()
        environment = stack.QUIET | {"COMPRESS_ACTION_SERVER_REQUEST": "true"}
        runner.run(servers.enter_async_context(stack.running(command, url, folder / "rasa.log", environment)))
        try:
            yield SimpleNamespace(
                url=url, home=home, folder=folder, ports=ports, stack=stack, token=RASA_TOKEN
            )
        finally:
            runner.run(servers.aclose())


class World:
    """A user, the chat window that Rasa's callback channel posts to, Rasa, and the service."""

    def __init__(self, rasa, session, stack, user, folder):
        self.rasa, self.session, self.stack, self.user, self.folder = rasa, session, stack, user, folder
        self.window, self.window_status = defaultdict(list), 200
        self.servers = AsyncExitStack()

    async def receive(self, request):
        message = await request.json()
        if self.window_status == 200:
            self.window[message["recipient_id"]].append(message)
        return web.Response(status=self.window_status)

    async def serve(self, *, mounted=True, sink=None, **settings):
        """Start the service, or start it again on the same store."""
        await self.servers.aclose()
        config = {
            "learner": "random",
            "guards": [],
            "items": EXAMPLE / "places.csv",
            "store": str(self.folder / "betimes.db"),
            "service": {"port": self.rasa.ports["actions"] if mounted else 0, "token": SERVICE_TOKEN},
            "sinks": [
                {"name": "rasa", "url": self.rasa.url, "token": RASA_TOKEN, "channel": "callback"}
                | (sink or {})
            ],
        }
        self.service = await self.servers.enter_async_context(serving(config | settings, virtual_clock=True))

    async def betimes(self, path, body=None):
        headers = {"Authorization": f"Bearer {SERVICE_TOKEN}"}
        method = "GET" if body is None else "POST"
        async with self.session.request(
            method, self.service.url + path, json=body, headers=headers
        ) as response:
            assert response.ok or path == "/health", await response.text()
            return await response.json()

    async def call_rasa(self, path, body=None, method=None):
        url = f"{self.rasa.url}/conversations/{self.user}/{path}"
        method = method or ("GET" if body is None else "POST")
        async with self.session.request(method, url, json=body, params={"token": RASA_TOKEN}) as response:
            assert response.ok, await response.text()
            return await response.json()

    async def say(self, text, channel="callback"):
        """What the assistant answers."""
        seen, message = len(self.messages), {"sender": self.user, "message": text}
        async with self.session.post(f"{self.rasa.url}/webhooks/{channel}/webhook", json=message) as response:
            body = await response.text()
        return json.loads(body) if channel == "rest" else self.messages[seen:]

    async def reply_to(self, text):
        (message,) = await self.say(text)
        return message["text"]

    async def click(self, message, title):
        return await self.say(
            next(button["payload"] for button in message["buttons"] if button["title"] == title)
        )

    @property
    def messages(self):
        return self.window[self.user]

    async def move(self):
        """Send a position. The id of the suggestion that it led to, if any."""
        await self.wait(minutes=0.02)
        event = {"type": "location", "user": self.user, "lat": 40.75, "lon": -73.99}
        decisions = (await self.betimes("/v1/events", event))["decisions"]
        return next((decision["id"] for decision in decisions if decision["item"]), None)

    async def walk(self):
        """Move until Betimes speaks. The decision's record, once the sink is done with it."""
        async with asyncio.timeout(60):
            while not (id := await self.move()):
                pass
            while (record := await self.record(id))["delivery_detail"] in (None, SENDING):
                await asyncio.sleep(0.01)
        return record

    async def record(self, decision):
        return await self.betimes(
            f"/v1/decisions/{decision if isinstance(decision, str) else decision['id']}"
        )

    async def outcome(self, decision):
        return (await self.record(decision))["outcome"]

    async def wait(self, minutes):
        await self.betimes(
            "/v1/clock", {"at": datetime.fromtimestamp(self.service.now() + 60 * minutes, UTC).isoformat()}
        )


@pytest.fixture
async def world(real_rasa, request, tmp_path):
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(aiohttp.ClientSession())
        world, window = World(real_rasa, session, stack, tmp_path.name, tmp_path), web.Application()
        window.router.add_post("/", world.receive)
        await stack.enter_async_context(TestServer(window, port=real_rasa.ports["window"]))
        await stack.enter_async_context(world.servers)
        await world.serve()
        yield world
