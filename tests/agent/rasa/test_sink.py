"""What is hard to make real Rasa do, against a stand-in. The rest is in test_real_rasa.py."""

import asyncio
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from betimes.agent.rasa import sink as sink_module
from betimes.agent.rasa.actions import ID
from betimes.agent.rasa.sink import RasaSink
from betimes.plugins.contracts.act import Act
from betimes.plugins.errors import InputError


def act(user="u1", channel=None):
    return Act("d1", user, "p1", "Coffee?", (), "en", channel, time.time(), time.time() + 60)


class StandIn:
    def __init__(self):
        self.requests, self.status, self.hang_up = [], 200, False
        self.in_flight = self.most_in_flight = 0
        self.tracker = {
            "paused": False,
            "active_loop": {},
            "latest_input_channel": "telegram",
            "slots": {ID: "d1"},
        }

    async def answer(self, request):
        self.requests.append(request)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(0.005)
        self.in_flight -= 1
        if request.method == "GET":
            return web.json_response(self.tracker)
        if self.hang_up:
            request.transport.close()
        return web.json_response({"tracker": self.tracker}, status=self.status)

    @property
    def triggers(self):
        return [request for request in self.requests if request.method == "POST"]

    async def deliver(self, *acts, **settings):
        sink = RasaSink(self.url, **settings)
        try:
            return await asyncio.gather(*map(sink.deliver, acts))
        finally:
            await sink.close()


@pytest.fixture
async def rasa():
    stand_in, app = StandIn(), web.Application()
    app.router.add_route("*", "/{path:.*}", stand_in.answer)
    async with TestServer(app) as server:
        stand_in.url = str(server.make_url(""))
        yield stand_in


async def test_only_a_channel_that_reports_failure_counts_as_delivered(rasa):
    receipts = await rasa.deliver(act(), act("u2", "socketio"), per_second=1000)
    assert [receipt.status for receipt in receipts] == ["delivered", "unconfirmed"]
    assert {request.query["include_events"] for request in rasa.requests} == {"NONE"}


@pytest.mark.parametrize(
    ("own", "latest", "used"),
    [
        ("slack", "telegram", "slack"),
        (None, "telegram", "telegram"),
        ("rest", "rest", "callback"),
        (None, None, "callback"),
    ],
)
async def test_the_channel_is_always_named_never_latest(rasa, own, latest, used):
    rasa.tracker["latest_input_channel"] = latest
    await rasa.deliver(act(channel=own), channel="callback")
    assert rasa.triggers[0].query["output_channel"] == used


@pytest.mark.parametrize(("status", "hang_up"), [(500, False), (200, True)])
async def test_a_failure_after_the_trigger_is_unconfirmed_and_never_sent_again(rasa, status, hang_up):
    rasa.status, rasa.hang_up = status, hang_up
    (receipt,) = await rasa.deliver(act(), token="s3cret")
    assert (receipt.status, receipt.fault, len(rasa.triggers)) == ("unconfirmed", True, 1)
    assert "s3cret" not in receipt.detail


async def test_a_rasa_that_is_down_is_a_fault_that_shows_no_token(unused_tcp_port):
    rasa = StandIn()
    rasa.url = f"http://127.0.0.1:{unused_tcp_port}"
    (receipt,) = await rasa.deliver(act(), token="s3cret")
    assert (receipt.status, receipt.fault) == ("undelivered", True)
    assert "cannot be reached" in receipt.detail and "s3cret" not in receipt.detail


async def test_the_token_goes_in_the_query_and_a_jwt_in_the_header(rasa, monkeypatch):
    monkeypatch.setenv("RASA_TOKEN", "a&b c")
    await rasa.deliver(act(), jwt="signed")
    assert rasa.triggers[0].query["token"] == "a&b c"
    assert rasa.triggers[0].headers["Authorization"] == "Bearer signed"


@pytest.mark.parametrize("user", ["a?b", "a#b", "a b", "é", "../model", "a/./b", "a//b", "a\n"])
async def test_an_id_that_would_reach_another_path_is_not_sent(rasa, user):
    (receipt,) = await rasa.deliver(act(user))
    assert (receipt.status, rasa.requests) == ("undelivered", [])


async def test_few_pushes_are_in_flight_at_once(rasa):
    receipts = await rasa.deliver(*(act(f"u{n}") for n in range(12)), per_second=1e6, at_once=3)
    assert {receipt.status for receipt in receipts} == {"delivered"}
    assert rasa.most_in_flight <= 3


async def test_what_would_wait_too_long_is_given_up_unsent(rasa):
    receipts = await rasa.deliver(act("u1"), act("u2"), act("u3"), per_second=0.01)
    assert receipts[1:] == [sink_module.BUSY] * 2
    assert len(rasa.triggers) == 1


@pytest.mark.parametrize("url", ["localhost:5005", "http://127.0.0.1:5005?token=s3cret", "http://[", ""])
async def test_a_wrong_url_stops_start_up(url):
    with pytest.raises(InputError, match="must look like"):
        RasaSink(url)
