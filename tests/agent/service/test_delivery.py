import asyncio
import json
import socket

import pytest

from betimes.agent.service.calls import claim
from betimes.plugins.errors import InputError


async def reported(client, id):
    return await client.until(
        f"/v1/decisions/{id}",
        lambda r: r["delivery"] != "pending" and "began" not in (r["delivery_detail"] or ""),
    )


async def test_the_webhook_is_signed_and_the_send_is_on_disk_first(serve, receiver, example):
    receiver.open.clear()
    async with serve(sinks=[receiver.sink]) as client:
        id = (await client.suggestion())["id"]
        headers, body = await receiver.got.get()
        exec(example("python"), documented := {})
        assert documented["is_genuine"](headers, body, b"sixteen bytes long")
        assert not documented["is_genuine"](headers, body + b" ", b"sixteen bytes long")
        assert json.loads(body)["decision"] == id
        assert (await client.get(f"/v1/decisions/{id}"))["delivery"] == "unconfirmed"
        assert await client.get("/v1/users/ann/acts") == {"acts": []}
        receiver.open.set()
        assert (await reported(client, id))["delivery"] == "delivered"


@pytest.mark.parametrize(
    ("status", "delivery", "health"),
    [(202, "unconfirmed", "ok"), (404, "undelivered", "degraded"), (500, "unconfirmed", "degraded")],
)
async def test_a_doubtful_delivery_is_not_repeated_and_teaches_nothing(
    serve, receiver, status, delivery, health
):
    receiver.status = status
    async with serve(sinks=[receiver.sink]) as client:
        id = (await client.suggestion())["id"]
        assert str(status) in (await reported(client, id))["delivery_detail"]
        assert (await client.get("/health"))["status"] == health
    async with serve(sinks=[receiver.sink]) as client:
        await client.pass_time(3600)
        record = await client.get(f"/v1/decisions/{id}")
        assert (record["delivery"], record["outcome"], await client.learned()) == (
            delivery,
            "undelivered",
            [0, 0],
        )
    assert receiver.got.qsize() == 1


async def test_health_recovers_with_the_receiver(serve, receiver):
    async with serve(sinks=[receiver.sink]) as client:
        for receiver.status, health in ((503, "degraded"), (200, "ok")):
            await reported(client, (await client.suggestion())["id"])
            assert (await client.get("/health"))["status"] == health


async def test_a_receiver_that_is_down_is_named(serve, receiver):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/?key=hidden"
        async with serve(sinks=[receiver.sink | {"url": url}]) as client:
            assert (await reported(client, (await client.suggestion())["id"]))["outcome"] == "undelivered"
            (problem,) = (await client.get("/health"))["problems"]
            assert "Cannot connect" in problem and "hidden" not in problem


async def test_after_a_stop_only_the_acts_never_begun_are_sent(serve, receiver):
    receiver.open.clear()
    async with serve(sinks=[receiver.sink]) as client:
        first, second = (await client.suggestion())["id"], (await client.suggestion())["id"]
        assert (await receiver.got.get())[0]["webhook-id"] == first
        await client.service.dispatcher.close(seconds=0)
    assert receiver.got.empty()
    receiver.open.set()
    async with serve(sinks=[receiver.sink]) as client:
        assert (await reported(client, second))["delivery"] == "delivered"
        assert (await client.get(f"/v1/decisions/{first}"))["delivery"] == "unconfirmed"
    assert receiver.got.qsize() == 1


async def test_an_act_offered_many_times_is_claimed_once(serve, receiver):
    async with serve() as client:
        await client.suggestion()
    async with serve(sinks=[receiver.sink]) as client:
        receiver.open.clear()
        await receiver.got.get()
        id = (await client.suggestion())["id"]  # it waits behind the first
        claims = [client.service.backend.operate("ann", claim, id) for _ in range(3)]
        assert await asyncio.gather(*claims) == [True, False, False]
        receiver.open.set()
    assert receiver.got.empty()


async def test_other_channels_and_test_users_get_the_outbox(serve, receiver):
    async with serve(sinks=[receiver.sink | {"channels": ["sms"]}]) as client:
        profiles = [{"user": "ann", "channel": "rest"}, {"user": "bob", "channel": "sms", "test": True}]
        for profile in profiles:
            await client.post("/v1/events", {"type": "profile", **profile})
            await client.suggestion(profile["user"])
            assert len((await client.get(f"/v1/users/{profile['user']}/acts"))["acts"]) == 1
    assert receiver.got.empty()


async def test_a_webhook_needs_a_secret(serve, receiver, monkeypatch):
    monkeypatch.delenv("BETIMES_WEBHOOK_SECRET", raising=False)
    with pytest.raises(InputError, match="secret"):
        async with serve(sinks=[receiver.sink | {"secret": None}]):
            pass
