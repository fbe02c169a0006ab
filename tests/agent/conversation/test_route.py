import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest

from betimes.agent.service.app import serving

HERE = {"type": "location", "user": "ann", "lat": 40.7497, "lon": -73.9895}


class Client:
    def __init__(self, session):
        self.session = session

    async def send(self, method, path, body=None, status=200):
        async with self.session.request(method, path, json=body) as response:
            assert response.status == status, await response.text()
            return await response.json()

    async def suggest(self):
        await self.send("POST", "/v1/events", HERE)
        request = {"user": "ann", "candidates": ["salvia"], "may_stay_silent": False}
        return (await self.send("POST", "/v1/decide", request))["id"]

    async def say(self, text, user="ann", status=200, **nlu):
        return await self.send("POST", f"/v1/users/{user}/messages", {"text": text, **nlu}, status)

    async def taught(self):
        """What the learner was told of Ann, as (item, reward)."""
        journal = (await self.send("GET", "/v1/users/ann"))["journal"]
        items = {
            entry["arguments"][0]: entry["arguments"][-1] for entry in journal if entry["call"] == "impose"
        }
        return [
            (items[entry["arguments"][0]], entry["arguments"][1])
            for entry in journal
            if entry["call"] == "learn"
        ]


@pytest.fixture
def serve(tmp_path):
    @asynccontextmanager
    async def serve(guards=(), **dialog):
        config = {
            "learner": "random",
            "guards": list(guards),
            "store": str(tmp_path / "b.db"),
            "service": {"port": 0},
        }
        async with (
            serving(config | {"dialog": dialog}, virtual_clock=True) as service,
            aiohttp.ClientSession(service.url) as session,
        ):
            yield Client(session)

    return serve


async def test_a_follow_up_survives_a_restart_and_credits_the_right_place(serve):
    async with serve() as client:
        await client.suggest()
        offer = await client.say("something cheaper")
        place = await client.send("GET", f"/v1/items/{offer['item']}")
        assert (place["category"], place["attributes"]["price"] != "expensive") == ("restaurant", True)
    async with serve() as client:
        assert (await client.say("where is it?"))["text"].startswith(f"About {place['name']}. Distance: ")
        replies = await asyncio.gather(*(client.say(offer["buttons"][0]["payload"]) for _ in range(3)))
        assert {reply["item"] for reply in replies} == {place["id"]}
        assert await client.taught() == [("salvia", -0.3), (place["id"], 1.0)]


async def test_a_suggestion_taken_by_its_button_can_be_asked_about_and_counts_once(serve):
    async with serve() as client:
        await client.send("POST", "/v1/feedback", {"decision": await client.suggest(), "outcome": "accepted"})
        assert (await client.say("where is it?"))["text"].startswith("About Salvia.")
        await client.say("yes")
        assert await client.taught() == [("salvia", 1.0)]


async def test_a_place_taken_in_a_conversation_is_not_suggested_again_at_once(serve):
    async with serve(guards=["no_repeat"]) as client:
        await client.suggest()
        await client.say("thai")
        await client.say("yes")
        request = {"user": "ann", "candidates": ["lime-leaf", "comal"], "may_stay_silent": False}
        assert list((await client.send("POST", "/v1/decide", request))["vetoes"]) == ["lime-leaf"]


async def test_rasas_parse_is_taken_as_it_is(serve):
    entities = [{"entity": "cuisine", "value": "thai", "start": 0, "end": 3}, {"entity": "time", "value": {}}]
    async with serve() as client:
        await client.suggest()
        reply = await client.say("pad kee mao", intent="nlu_fallback", confidence=0.3, entities=entities)
        assert reply["item"] == "lime-leaf"


async def test_a_removed_place_is_not_offered_and_a_new_one_is_understood(serve):
    async with serve() as client:
        await client.suggest()
        assert (await client.say("thai"))["item"] == "lime-leaf"
        await client.send("DELETE", "/v1/items/lime-leaf")
        await client.send(
            "POST", "/v1/items", {"id": "k", "keywords": ["kimchi"], "lat": 40.75, "lon": -73.99}
        )
        assert (await client.say("kimchi"))["item"] == "k"


async def test_a_conversation_ends_with_idleness_and_with_erasure(serve):
    async with serve() as client:
        await client.suggest()
        await client.say("something cheaper")
        await client.send("POST", "/v1/clock", {"at": "2099-01-01T12:00:00Z"})
        assert (await client.say("yes"))["outcome"] is None
        await client.send("DELETE", "/v1/users/ann")
        assert (await client.say("yes"))["text"].startswith("I know of nothing near you")


async def test_bad_messages_are_refused_by_name(serve):
    async with serve() as client:
        assert "text" in (await client.say("x" * 1001, status=400))["error"]
        assert "intent" in (await client.say("hi", status=400, intnet="x"))["error"]
        assert "confidence" in (await client.say("hi", status=400, confidence=7))["error"]


async def test_a_trained_manager_answers_and_keeps_how_conversations_end(serve, tmp_path):
    from betimes.policies.dialog.manager.network import NeuralManager
    from betimes.policies.dialog.manager.online import Apprentice

    manager = NeuralManager(["category", "price"], ["category", "price"])
    manager.heads.bias.data[1] = 50  # always offers
    manager.save(tmp_path / "manager.npz")
    async with serve(trained=tmp_path) as client:
        await client.suggest()
        await client.say("something cheaper")
        await client.say("yes")
        tester = [{"type": "profile", "user": "tess", "test": True}, HERE | {"user": "tess"}]
        await client.send("POST", "/v1/events", tester)
        await client.say("thai", user="tess")
        assert (await client.say("yes", user="tess"))["outcome"] == "accepted"
    assert [dialog.rewards.item() for dialog in Apprentice(tmp_path, 30, 60).pool] == [18]
