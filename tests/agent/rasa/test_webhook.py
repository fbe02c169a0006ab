import json
import zlib

import aiohttp
import pytest

from betimes.agent.service.app import serving

TOKEN = "a-token-of-some-length"
CALL = {"next_action": "action_betimes_stop", "tracker": {"sender_id": "u1"}, "domain": {"responses": {}}}


@pytest.fixture
async def session(tmp_path, monkeypatch):
    monkeypatch.setenv("BETIMES_TOKEN", TOKEN)
    config = {"learner": "random", "store": str(tmp_path / "betimes.db"), "service": {"port": 0}}
    async with serving(config) as service, aiohttp.ClientSession(service.url) as session:
        yield session


async def post(session, call=None, token=TOKEN, **options):
    async with session.post("/webhook", json=call, params={"token": token}, **options) as response:
        return response.status, await response.json()


async def test_a_deflated_call_runs_and_only_with_the_token(session):
    options = {"data": zlib.compress(json.dumps(CALL).encode()), "headers": {"Content-Encoding": "deflate"}}
    assert (await post(session, token="wrong", **options))[0] == 401
    status, answer = await post(session, **options)
    assert (status, answer["responses"][0]["response"]) == (200, "utter_betimes_stop")
    async with session.get("/v1/users/u1", headers={"Authorization": f"Bearer {TOKEN}"}) as response:
        assert (await response.json())["state"]["opt_out"]


async def test_rasa_is_asked_for_a_domain_that_it_has_not_sent(session):
    brief = CALL | {"domain": None, "domain_digest": "abc"}
    status, answer = await post(session, brief)
    assert (status, answer["action_name"]) == (449, "action_betimes_stop")
    assert (await post(session, CALL | {"domain_digest": "abc"}))[0] == 200
    assert (await post(session, brief))[0] == 200


async def test_an_unknown_action_is_a_404_and_a_malformed_call_a_400(session):
    status, answer = await post(session, CALL | {"next_action": "action_weather"})
    assert (status, answer["action_name"]) == (404, "action_weather")
    nameless = {"sender_id": "u1", "latest_message": {"entities": [3]}}
    for call in ([], {}, CALL | {"tracker": {}}, CALL | {"tracker": nameless}):
        status, answer = await post(session, call)
        assert status == 400
        assert answer["error"].startswith("The call from Rasa")
