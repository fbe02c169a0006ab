import asyncio
import time
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from betimes.agent.service import delivery, local
from betimes.agent.service.app import serving


class Client:
    """Calls return the JSON answer, once its status is as expected."""

    def __init__(self, service, session):
        self.service, self.session, self.steps = service, session, 0

    async def call(self, method, path, json=None, status=200, token=None, headers=None, **options):
        token = self.service.token if token is None else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        async with self.session.request(method, path, json=json, headers=headers, **options) as response:
            assert status in (None, response.status), await response.text()
            return await (response.json() if response.content_type == "application/json" else response.text())

    async def get(self, path, **options):
        return await self.call("GET", path, **options)

    async def post(self, path, json=None, **options):
        return await self.call("POST", path, json, **options)

    def location(self, user="ann", **fields):
        self.steps += 1
        return {
            "type": "location",
            "user": user,
            "lat": 40.75 + self.steps / 1e4 % 1e-3,
            "lon": -73.99,
        } | fields

    async def suggestion(self, user="ann"):
        """Walk about until the agent speaks."""
        for _ in range(50):
            for decision in (await self.post("/v1/events", self.location(user)))["decisions"]:
                if decision["item"]:
                    return decision
        raise AssertionError("The agent never spoke.")

    async def learned(self, user="ann"):
        return [taste["mean"] for taste in (await self.get(f"/v1/users/{user}"))["tastes"]]

    async def pass_time(self, seconds):
        await self.post("/v1/clock", {"at": self.service.now() + seconds})

    async def until(self, path, condition):
        deadline = time.monotonic() + 60
        while not condition(answer := await self.get(path, status=None)):
            assert time.monotonic() < deadline, answer
            await asyncio.sleep(0.01)
        return answer


@pytest.fixture
def serve(tmp_path, tally, monkeypatch):
    monkeypatch.delenv("BETIMES_TOKEN", raising=False)
    monkeypatch.setattr(local, "TICK_SECONDS", 0.05)
    monkeypatch.setattr(delivery, "RETRY_SECONDS", 0.05)

    @asynccontextmanager
    async def start(service=(), virtual_clock=True, **settings):
        defaults = {
            "store": str(tmp_path / "store.db"),
            "guards": [],
            "service": {"port": 0, **dict(service)},
        }
        async with (
            serving(tally | defaults | settings, virtual_clock=virtual_clock) as running,
            aiohttp.ClientSession(running.url) as session,
        ):
            yield Client(running, session)

    return start


@pytest.fixture
async def client(serve):
    async with serve() as client:
        yield client


@pytest.fixture
def example():
    """The first block of code in a language from the service's manual."""
    page = (Path(__file__).parents[3] / "docs/service.md").read_text()
    return lambda language: page.split(f"```{language}\n")[1].split("```")[0]


class Receiver:
    """The far end of a webhook."""

    def __init__(self):
        self.status, self.got, self.open = 200, asyncio.Queue(), asyncio.Event()
        self.open.set()

    async def handle(self, request):
        self.got.put_nowait((request.headers, await request.read()))
        await self.open.wait()
        return web.Response(status=self.status)


@pytest.fixture
async def receiver():
    receiver = Receiver()
    runner = web.ServerRunner(web.Server(receiver.handle), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/acts"
    receiver.sink = {"name": "webhook", "url": url, "secret": "whsec_c2l4dGVlbiBieXRlcyBsb25n"}
    yield receiver
    await runner.cleanup()
