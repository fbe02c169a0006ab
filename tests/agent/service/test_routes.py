import asyncio
import json
import os
from pathlib import Path
from urllib.parse import quote

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families
from yarl import URL

ASK = {"user": "ann", "candidates": ["juniper"], "may_stay_silent": False}


async def test_a_suggestion_waits_in_the_outbox_and_its_answer_counts_once(serve, store):
    async with serve(store=store) as client:
        id = (await client.suggestion())["id"]
        (act,) = (await client.get("/v1/users/ann/acts"))["acts"]
        assert act["decision"] == id and act["buttons"]
        await client.post(f"/v1/decisions/{id}/ack")
        assert await client.get("/v1/users/ann/acts") == {"acts": []}
        answer = {"decision": id, "outcome": "accepted"}
        results = await asyncio.gather(*(client.post("/v1/feedback", answer) for _ in range(5)))
        assert sorted(result["status"] for result in results) == ["already_settled"] * 4 + ["settled"]
        record = await client.get(f"/v1/decisions/{id}")
        assert (record["delivery"], record["outcome"], record["reward"]) == ("delivered", "accepted", 1)
        assert act["item"] in record["why"]
        assert await client.learned() == [1, 1]


async def test_timers_and_caps_outlive_a_restart_and_only_seen_acts_count_as_ignored(serve, store):
    settings = {"store": store, "guards": [{"name": "daily_cap", "limit": 2}]}
    async with serve(**settings) as client:
        seen, unseen = (await client.suggestion())["id"], (await client.suggestion())["id"]
        await client.post(f"/v1/decisions/{seen}/ack")
    async with serve(**settings) as client:
        assert "daily cap" in (await client.post("/v1/events", client.location()))["held"]["ann"]
        assert [act["decision"] for act in (await client.get("/v1/users/ann/acts"))["acts"]] == [unseen]
        await client.pass_time(3600)
        records = [await client.get(f"/v1/decisions/{id}") for id in (seen, unseen)]
        assert [(r["delivery"], r["outcome"]) for r in records] == [
            ("delivered", "ignored"),
            ("undelivered", "undelivered"),
        ]
        late = await client.post("/v1/feedback", {"decision": seen, "outcome": "accepted"})
        assert (late["status"], late["outcome"]) == ("already_settled", "ignored")
        assert await client.learned() == [1, -0.1]


async def test_timers_fire_on_the_real_clock_with_no_traffic(serve):
    async with serve(virtual_clock=False, answers={"window_minutes": 0.001}) as client:
        id = (await client.suggestion())["id"]
        await client.until(f"/v1/decisions/{id}", lambda record: record["outcome"] == "undelivered")
        await client.post("/v1/clock", {"at": 0}, status=404)


async def test_events_may_come_twice_late_or_from_the_far_future(serve):
    async with serve() as client:
        first = client.location(id="e1")
        await client.post("/v1/events", first)
    async with serve() as client:
        open_id = (await client.suggestion("bob"))["id"]
        events = [
            first,
            client.location(at="2020-01-01T00:00:00Z"),
            client.location(at="2999-01-01T00:00:00Z"),
        ]
        taken = await client.post("/v1/events", events)
        assert taken["skipped"] == [{"index": 0, "reason": "duplicate"}, {"index": 1, "reason": "late"}]
        assert (await client.get(f"/v1/decisions/{open_id}"))["outcome"] is None
        assert (await client.post("/v1/events", client.location()))["accepted"] == 1


async def test_concurrent_clients_get_their_own_results_and_one_mistake_harms_no_other(client):
    async def ask(number):
        if number % 5 == 0:
            return await client.post("/v1/decide", ASK | {"candidates": ["nowhere"]}, status=400)
        users = [f"u{number}.{each}" for each in range(number % 4)]
        decisions = await client.post("/v1/decide", [ASK | {"user": user} for user in users])
        assert [decision["user"] for decision in decisions] == users
        return None

    await asyncio.gather(*map(ask, range(40)))


async def test_a_list_with_a_bad_event_changes_nothing(client):
    refusal = await client.post("/v1/events", [client.location(), client.location(lat=91)], status=400)
    assert "Event 2: lat" in refusal["error"]
    await client.get("/v1/users/ann", status=404)


async def test_feedback_tells_unknown_decisions_from_those_of_others_no_more_than_needed(client):
    id = (await client.post("/v1/decide", ASK))["id"]
    await client.post("/v1/feedback", {"decision": "nothing", "reward": 1}, status=404)
    await client.post("/v1/feedback", {"decision": id, "reward": 1, "user": "bob"}, status=404)
    await client.post("/v1/feedback", {"decision": id, "reward": 1, "item": "nowhere"}, status=400)
    results = await client.post(
        "/v1/feedback", [{"decision": each, "reward": 2} for each in ("nothing", id, id)]
    )
    assert [result["status"] for result in results] == ["unknown", "settled", "already_settled"]
    assert await client.learned() == [1, 2]


async def test_decisions_are_listed_page_by_page(client):
    made = await client.post("/v1/decide", [ASK, ASK | {"user": "bob"}, ASK, ASK])
    page = (await client.get("/v1/decisions?user=ann&limit=2"))["decisions"]
    page += (await client.get(f"/v1/decisions?user=ann&before={page[-1]['number']}"))["decisions"]
    assert page == [made[3], made[2], made[0]]
    await client.get("/v1/decisions?limit=-1", status=400)


async def test_items_change_while_serving_and_stay_changed(serve, store):
    item = {"id": "node/1", "name": "<b>Kiosk</b>", "lat": 10.0, "lon": 10.0}
    async with serve(store=store) as client:
        await client.post("/v1/items", [item, {"id": "other"}])
        await client.call("PUT", "/v1/items/node/1", item | {"name": "Stall"})
        await client.call("DELETE", "/v1/items/juniper")
    async with serve(store=store) as client:
        assert (await client.get("/v1/items/node/1"))["name"] == "Stall"
        await client.get("/v1/items/juniper", status=404)
        await client.post("/v1/decide", ASK, status=400)
        (decision,) = (await client.post("/v1/events", client.location(lat=10, lon=10)))["decisions"]
        assert decision["candidates"] == ["node/1"]
        assert [item["id"] for item in (await client.get("/v1/items?after=node/1&limit=1"))["items"]] != [
            "node/1"
        ]


async def test_any_user_id_can_be_named_in_a_path(client):
    user = "+49/{é} ?#%2F"
    await client.suggestion(user)
    path = URL(f"/v1/users/{quote(user, safe='')}/acts", encoded=True)
    assert [act["user"] for act in (await client.get(path))["acts"]] == [user]


async def test_long_polls_and_streams_wake_for_each_act_once(client):
    poll = asyncio.create_task(client.get("/v1/users/ann/acts?wait=60"))
    async with client.session.get("/v1/users/ann/acts", headers={"Accept": "text/event-stream"}) as stream:
        for _ in range(2):
            id = (await client.suggestion())["id"]
            while not (line := await stream.content.readline()).startswith(b"data:"):
                pass
            assert json.loads(line[5:])["decision"] == id
    assert (await poll)["acts"]


async def test_owntracks_payloads_are_taken_as_they_are(client):
    now = int(client.service.now())
    fix = {
        "_type": "location",
        "tst": now,
        "lat": 40.75,
        "lon": -73.99,
        "acc": 8,
        "vel": 5,
        "cog": -1,
        "tid": "AN",
    }
    basic = {"Authorization": aiohttp.encode_basic_auth("ann", "anything")}
    for payload in (fix, fix, {"_type": "lwt", "tst": "1"}):
        assert await client.post("/v1/owntracks", payload, headers=basic) == []
    assert await client.post("/v1/owntracks", data=b"", headers=basic) == []
    (decision,) = (await client.get("/v1/users/ann"))["decisions"]
    assert decision["context"]["motion"] == "walking"
    await client.post("/v1/owntracks", fix | {"vel": -1}, headers={"X-Limit-U": "bob"})
    await client.get("/v1/users/bob")
    assert "user name" in (await client.post("/v1/owntracks", fix, status=400))["error"]
    await client.post("/v1/owntracks?u=ann", {"_type": "encrypted", "data": "x"}, status=400)


@pytest.mark.skipif("BETIMES_DATA" not in os.environ, reason="BETIMES_DATA is not set.")
async def test_a_real_phone_log_is_taken(client):
    for line in Path(os.environ["BETIMES_DATA"], "owntracks/demo-iphone.rec").read_text().splitlines():
        await client.post("/v1/owntracks?u=ann", data=line.split("\t")[2])
    assert (await client.get("/v1/users/ann"))["state"]["fix"][3] == 1440405601


async def test_events_from_a_source_are_stored(serve, tmp_path):
    (tmp_path / "events.jsonl").write_text(
        '{"type": "credit", "user": "ann", "item": "nowhere"}\n'
        '{"type": "profile", "user": "ann", "language": "fr"}\n'
    )
    async with serve(sources=[{"name": "file", "path": str(tmp_path / "events.jsonl")}]) as client:
        await client.until("/v1/users/ann", lambda user: user.get("state", {}).get("language") == "fr")


async def test_metrics_count_and_name_nobody(client):
    await client.post("/v1/events", {"type": "profile", "user": "tester", "test": True})
    await client.post("/v1/decide", [ASK, ASK | {"user": "tester"}])
    await client.get("/v1/users/ann")
    await client.get("/ann", status=404)
    text = await client.get("/metrics")
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    assert [
        s.value for s in samples if s.name == "betimes_decisions_total" and s.labels["result"] == "suggestion"
    ] == [1]
    assert "ann" not in text


async def test_openapi_covers_the_routes_and_what_they_answer(client):
    description = await client.get("/openapi.json")
    assert {"/v1/events", "/v1/users/{user}/acts", "/webhook", "/health"} <= description["paths"].keys()
    schemas = description["components"]["schemas"]
    for reference in json.dumps(description).split("#/components/schemas/")[1:]:
        assert reference.partition('"')[0] in schemas
    decision = await client.get(f"/v1/decisions/{(await client.suggestion())['id']}")
    assert decision.keys() == schemas["Decision"]["properties"].keys()
    assert decision["act"].keys() == schemas["Act"]["properties"].keys()
