"""A trained model in the running service, called as Rasa and the console call it."""

import json
from contextlib import asynccontextmanager

import aiohttp
import pytest

from betimes.agent.conversation.host import CANNED
from betimes.agent.service.app import serving

TOKEN = "a-token-of-some-length"
PLACE = {"id": "p", "name": "Salvia", "attributes": {"address": "1 Sage Lane"}}


@pytest.fixture
def suggested(tmp_path):
    """Starts a service that has just made a suggestion, and gives a way to post to it."""

    @asynccontextmanager
    async def start(**dialog):
        (tmp_path / "items.jsonl").write_text(json.dumps(PLACE))
        settings = {
            "learner": "random",
            "guards": [],
            "items": tmp_path / "items.jsonl",
            "store": str(tmp_path / "betimes.db"),
            "service": {"port": 0, "token": TOKEN},
            "dialog": dialog,
        }
        async with (
            serving(settings) as service,
            aiohttp.ClientSession(
                service.url, headers={"Authorization": f"Bearer {TOKEN}"}, raise_for_status=True
            ) as session,
        ):

            async def post(path, body):
                async with session.post(path, json=body) as response:
                    return await response.json()

            await post("/v1/decide", {"user": "u", "asked": True, "may_stay_silent": False})
            yield post

    return start


async def fall_back(post, text):
    message = {"text": text, "intent": {"name": "nlu_fallback", "confidence": 0.3}}
    call = {
        "next_action": "action_betimes_small_talk",
        "tracker": {"sender_id": "u", "latest_message": message},
        "domain": {"responses": {}},
    }
    (response,) = (await post("/webhook", call))["responses"]
    return response["text"]


async def test_the_fallback_is_canned_until_a_model_is_configured(suggested):
    async with suggested() as post:
        assert await fall_back(post, "I love jazz.") == f"{CANNED} Would you like Salvia?"


async def test_the_fallback_and_the_console_chat_and_return_to_the_suggestion(suggested, folder):
    async with suggested(smalltalk={"name": "smalltalk", "model": str(folder)}, smalltalk_seconds=60) as post:
        text = await fall_back(post, "I love jazz.")
        assert "jazz" in text
        assert text.endswith(" Would you like Salvia?")
        assert "1 Sage Lane" in await fall_back(post, "where is it?")
        for ticked in (False, True):
            reply = await post("/v1/users/u/messages", {"text": "I love chess.", "small_talk": ticked})
            assert reply["text"].startswith(CANNED) != ticked
