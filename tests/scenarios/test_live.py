import asyncio

import aiohttp
import pytest

from betimes.agent.service.app import serving
from betimes.plugins.errors import BetimesError
from betimes.scenarios.live import Service
from betimes.scenarios.scenario import load_scenario

pytestmark = pytest.mark.slow

DAYS = """
seeds: 2
agent: {learner: random, timezone: Asia/Tokyo}
items: [{id: bell, when: {door: rung}, urgent: true}, {id: own, name: Renamed, lat: 1, lon: 1}]
users:
  a/b:
    timeline:
      - at: 23:00
      - move: own
      - expect: {silent: true, because: quiet hours}
      - context: {door: rung}
      - ignore
      - expect: {outcome: ignored}
      - expect: {outcome: accepted}
"""


@pytest.fixture
def config(tmp_path):
    (tmp_path / "items.csv").write_text("id,name,lat,lon\nown,Own,1,1")
    files = {"store": str(tmp_path / "live.db"), "items": str(tmp_path / "items.csv")}
    return {"learner": "random", "service": {"port": 0, "token": "a-token-for-this-test"}, **files}


async def ask(service, method, path, **options):
    async with aiohttp.request(
        method, service.url + path, headers={"Authorization": f"Bearer {service.token}"}, **options
    ) as reply:
        return await reply.json()


async def test_a_live_service_gives_the_findings_of_a_local_run_and_is_left_as_it_was(
    config, written, played
):
    async with serving(config, virtual_clock=True) as service:
        for scenario in (written(DAYS), load_scenario("traffic-warning"), load_scenario("calendar-reminder")):
            scenario = scenario.variant({"agent": {"learner": "random"}})
            live, live_found = await asyncio.to_thread(played, scenario, Service(service.url, service.token))
            local, local_found = await asyncio.to_thread(played, scenario)
            assert [finding[:5] for finding in live_found] == [finding[:5] for finding in local_found]
            assert (live.reward, live.suggestions) == (local.reward, local.suggestions)
        assert [item["name"] for item in (await ask(service, "GET", "/v1/items"))["items"]] == ["Own"]


async def test_a_user_of_the_service_is_never_overwritten(config, written, played):
    async with serving(config, virtual_clock=True) as service:
        await ask(service, "POST", "/v1/events", json={"type": "profile", "user": "a/b", "language": "fr"})
        with pytest.raises(BetimesError, match="already has a user"):
            await asyncio.to_thread(played, written(DAYS), Service(service.url, service.token))
        assert (await ask(service, "GET", "/v1/users/a%2Fb"))["state"]["language"] == "fr"


async def test_a_real_clock_and_a_missing_token_are_named(config, written, played):
    async with serving(config) as service:
        for token, message in ((service.token, "keeps real time"), (None, "BETIMES_TOKEN")):
            with pytest.raises(BetimesError, match=message):
                await asyncio.to_thread(played, written(DAYS), Service(service.url, token))
