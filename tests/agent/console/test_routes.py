from contextlib import asynccontextmanager

import aiohttp
import pytest

from betimes.agent.console.routes import STATIC
from betimes.plugins.contracts.learner import Query

QUIET = "it is quiet hours (22:00 to 08:00)"
VIEW = "south=40&north=41&west=-74.5&width=1"


@pytest.fixture
def connect(serve):
    @asynccontextmanager
    async def start(**settings):
        async with serve(**settings) as service, aiohttp.ClientSession(service.url) as session:

            async def call(method, path, json=None, status=200, token=service.token):
                headers = {"Authorization": f"Bearer {token}"}
                async with session.request(method, path, json=json, headers=headers) as response:
                    assert response.status == status, (path, await response.text())
                    return await response.json() if response.content_type == "application/json" else response

            call.service = service
            yield call

    return start


def at(user="tess", lat=40.7503, **more):
    return {"type": "location", "user": user, "lat": lat, "lon": -73.9896} | more


async def test_the_page_and_all_its_routes_need_the_operators_token(connect):
    async with connect(token="s3cret") as call:
        users_token = (await call("POST", "/v1/users/tess/tokens"))["token"]
        files = [f"/console/static/{file.name}" for file in STATIC.iterdir() if file.name != "index.html"]
        data = ["/console/setup", f"/console/places?{VIEW}", "/console/find?words=jun", "/console/activity"]
        reads = [("GET", path) for path in ["/", *files, *data, "/console/users/tess"]]
        writes = [("PUT", "/console/users/tess"), ("POST", "/console/events"), ("POST", "/console/items")]
        for method, path in reads + writes:
            await call(method, path, token="wrong", status=401)
            await call(method, path, token=users_token, status=403)
        for method, path in reads:
            await call(method, path)
        policy = (await call("GET", "/")).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy


async def test_a_hold_is_waived_and_told_while_vetoes_stand(connect):
    async with connect() as call:
        assert await call("POST", "/console/events", at()) == {"decision": None, "held": QUIET}
        first = await call("POST", "/console/events?waive=1", at(lat=40.7504, context={"weather": "rain"}))
        assert (first["decision"]["item"], first["decision"]["test"], first["held"]) == (
            "juniper",
            True,
            QUIET,
        )
        assert first["decision"]["context"]["weather"] == "rain"
        second = (await call("POST", "/console/events?waive=1", at()))["decision"]
        assert second["item"] not in (None, "juniper")
        assert second["vetoes"] == {"juniper": "lately suggested"}
        portrait = await call("GET", "/console/users/tess")
        assert portrait["waived"] == {first["decision"]["id"]: QUIET, second["id"]: QUIET}
        assert portrait["position"] == [40.7503, -73.9896]


async def test_an_opt_out_is_never_waived(connect):
    async with connect() as call:
        await call("POST", "/v1/events", {"type": "profile", "user": "tess", "test": True, "opt_out": True})
        answer = await call("POST", "/console/events?waive=1", at())
        assert answer == {"decision": None, "held": "the user has opted out"}


async def test_a_real_user_is_neither_moved_nor_located(connect):
    async with connect() as call:
        await call("POST", "/v1/events", at("ann"))
        before = await call("GET", "/v1/users/ann")
        assert "real user" in (await call("PUT", "/console/users/ann", status=400))["error"]
        await call("POST", "/console/events?waive=1", at("ann", lat=10), status=400)
        assert (await call("GET", "/console/users/ann"))["position"] is None
        assert await call("GET", "/v1/users/ann") == before
        assert not (await call("GET", "/console/users/nobody"))["known"]
        await call("GET", "/v1/users/nobody", status=404)


async def test_the_rates_count_real_users_and_only_what_is_known(connect):
    async with connect(guards=[]) as call:

        async def decide(user, outcome=None, **context):
            (decision,) = (await call("POST", "/v1/events", at(user, context=context)))["decisions"]
            if outcome:
                await call("POST", "/v1/feedback", {"decision": decision["id"], "outcome": outcome})
            return decision["id"]

        await decide("a", "accepted")
        await decide("b", "refused")
        await call(
            "POST", "/v1/events", {"type": "delivery", "decision": await decide("c"), "delivered": False}
        )
        call.service.now.at += 3600
        await decide("d", hush=True)
        await decide("still open")
        await call("PUT", "/console/users/tess")
        await decide("tess", "accepted")
        assert (await call("GET", "/console/activity?step=3600&periods=3"))["rates"] == {
            "acceptance": [[0, 0], [1, 2], [0, 0]],
            "delivery": [[0, 0], [2, 3], [0, 0]],
            "silence": [[0, 0], [0, 3], [1, 2]],
        }


async def test_the_map_follows_the_catalog_and_leaves_out_one_users_own_places(connect):
    place = {"lat": 40.5, "lon": -74}
    async with connect(items=[{"id": "old"} | place]) as call:
        assert (await call("GET", f"/console/places?{VIEW}"))["count"] == 1
        await call("POST", "/v1/items", [{"id": "new"} | place, {"id": "home", "user": "ann"} | place])
        await call("DELETE", "/v1/items/old")
        assert [each["id"] for each in (await call("GET", f"/console/places?{VIEW}"))["places"]] == ["new"]
        named = await call("POST", "/console/items", ["home", "old"])
        assert [(each["id"], each["lat"]) for each in named["items"]] == [("home", None)]


async def test_bad_input_is_refused_with_its_cause(connect):
    async with connect() as call:
        for method, path, body, cause in [
            ("GET", "/console/places?south=0&north=1&west=0", None, "width"),
            ("GET", "/console/places?south=nan&north=1&west=0&width=1", None, "south"),
            ("GET", "/console/activity?periods=100000", None, "periods"),
            ("GET", "/console/find", None, "words"),
            ("POST", "/console/items", ["id"] * 1001, "The body"),
            ("POST", "/console/items", [7], "An id"),
            ("POST", "/console/events", {"type": "profile", "user": "tess", "test": False}, "location"),
        ]:
            assert cause in (await call(method, path, body, status=400))["error"]


def strangers_view(engine, now):
    (reasons,) = engine.learner.assess([Query(0, "stranger", sorted(engine.catalog.items), {}, now, True)])
    return list(reasons.means), list(reasons.spreads)


@pytest.mark.slow
async def test_a_test_user_teaches_the_default_learner_only_about_themselves(connect):
    async with connect(learner="bandit") as call:

        async def answer_often(user):
            await call("POST", "/v1/events", at(user))
            for _ in range(8):
                asked = await call(
                    "POST", "/v1/decide", {"user": user, "asked": True, "may_stay_silent": False}
                )
                await call("POST", "/v1/feedback", {"decision": asked["id"], "outcome": "accepted"})
            for text in ("any thai food?", "yes please"):
                await call("POST", f"/v1/users/{user}/messages", {"text": text})
            return await call.service.backend.call("stranger", strangers_view, call.service.now())

        before = await call.service.backend.call("stranger", strangers_view, call.service.now())
        await call("PUT", "/console/users/tess")
        assert await answer_often("tess") == before
        assert (await call("GET", "/console/users/tess"))["tastes"][0]["mean"] > 0
        assert await answer_often("ann") != before
