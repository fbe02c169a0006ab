import asyncio
import gzip
import json
import logging
import threading

import aiohttp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes.agent.service.logs import JsonFormatter
from betimes.agent.service.wire import _nested_beyond
from betimes.plugins.errors import InputError

TOKEN = "an operator's long token"


@pytest.mark.parametrize(
    ("host", "token"), [("0.0.0.0", None), ("", None), ("::", None), ("0.0.0.0", "short")]
)
async def test_any_address_but_loopback_needs_a_good_token(serve, host, token):
    with pytest.raises(InputError, match="BETIMES_TOKEN"):
        async with serve({"host": host, "token": token}):
            pass


async def test_every_route_but_health_needs_the_token(serve):
    async with serve({"token": TOKEN}) as client:
        for path, operations in (await client.get("/openapi.json"))["paths"].items():
            for method in operations:
                for token in ("", "wrong", "btu_wrong"):
                    await client.call(method, path, token=token, status=200 if path == "/health" else 401)
        assert await client.get("/health", token="") == {"status": "ok"}
        await client.get(
            "/metrics", token="", headers={"Authorization": aiohttp.encode_basic_auth("x", TOKEN)}
        )
        await client.get("/metrics", token="", params={"token": TOKEN}, status=401)
        await client.post("/webhook", {}, token="", params={"token": TOKEN}, status=400)


async def test_other_sites_can_neither_post_nor_read(client):
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"X-Forwarded-For": "192.0.2.1"},
    ):
        await client.post("/v1/events", client.location(), headers=headers, status=403)
        await client.get("/v1/decisions", headers=headers, status=403)
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    await client.post("/v1/events", client.location(), headers=link, status=403)
    await client.get("/v1/users/ann", headers=link, status=404)
    await client.post("/v1/events", client.location(), headers={"Origin": client.service.url})


async def test_a_phones_token_reaches_only_its_user(serve, store):
    async with serve({"token": TOKEN}, store=store) as client:
        token = (await client.post("/v1/users/ann/tokens"))["token"]
        mine, theirs = (await client.suggestion())["id"], (await client.suggestion("bob"))["id"]
    async with serve({"token": TOKEN}, store=store) as client:
        for method, path, body, status in [
            ("POST", "/v1/events", [client.location(), client.location("bob")], 403),
            ("POST", "/v1/events", {"type": "items", "remove": ["juniper"]}, 403),
            ("POST", "/v1/events", {"type": "credit", "user": "ann", "item": "juniper"}, 403),
            ("POST", "/v1/events", {"type": "feedback", "decision": theirs, "outcome": "refused"}, 200),
            ("POST", "/v1/events", {"type": "delivery", "decision": theirs, "delivered": False}, 200),
            ("POST", "/v1/feedback", {"decision": theirs, "outcome": "refused"}, 404),
            ("POST", "/v1/feedback", {"decision": theirs, "outcome": "refused", "user": "bob"}, 403),
            ("POST", "/v1/feedback", {"decision": mine, "reward": 1e99}, 403),
            ("POST", f"/v1/decisions/{theirs}/ack", None, 404),
            ("GET", f"/v1/decisions/{theirs}", None, 404),
            *(
                ("GET", path, None, 403)
                for path in ("/v1/users/bob", "/v1/users/bob/acts", "/v1/decisions", "/metrics")
            ),
            *(
                ("POST", path, {}, 403)
                for path in ("/v1/users/ann/tokens", "/v1/decide", "/v1/items", "/webhook")
            ),
            ("DELETE", "/v1/users/bob", None, 403),
            ("POST", "/v1/owntracks?u=bob", {"_type": "location", "lat": 1, "lon": 1}, 200),
            ("GET", "/v1/users/ann/acts", None, 200),
            ("POST", "/v1/feedback", {"decision": mine, "outcome": "accepted"}, 200),
        ]:
            await client.call(method, path, body, status, token)
        bob = await client.get("/v1/users/bob")
        assert bob["state"]["fix"][0] > 40 and bob["decisions"][-1]["delivery"] == "pending"
        await client.call("DELETE", "/v1/users/ann/tokens")
        await client.get("/v1/users/ann", token=token, status=401)


async def test_erasure_leaves_no_trace_in_the_files(serve, tmp_path):
    user = "erasable"
    async with serve() as client:
        token = (await client.post(f"/v1/users/{user}/tokens"))["token"]
        await client.post("/v1/items", {"id": "r1", "name": f"Dentist for {user}", "user": user})
        for each in (user, "bob"):
            await client.post(
                "/v1/feedback", {"decision": (await client.suggestion(each))["id"], "reward": 1}
            )
        await client.suggestion(user)
    async with serve() as client:
        assert user.encode() in b"".join(path.read_bytes() for path in tmp_path.glob("store.db*"))
        await client.call("DELETE", f"/v1/users/{user}", token=token)
        assert user.encode() not in b"".join(path.read_bytes() for path in tmp_path.glob("store.db*"))
        await client.get(f"/v1/users/{user}", status=404)
        await client.get(f"/v1/users/{user}", token=token, status=401)
        await client.post("/v1/events", {"type": "profile", "user": user})
        assert (await client.learned(user), await client.learned("bob")) == ([0, 0], [1, 1])


async def test_no_track_is_stored(serve, tmp_path):
    async with serve() as client:
        for lat in (40.7511, 40.7522, 40.7533):
            await client.post("/v1/events", client.location(lat=lat))
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.db*"))
    assert b"40.7533," in stored and b"40.7522," not in stored
    assert (tmp_path / "store.db").stat().st_mode & 0o077 == 0


def test_logs_are_json_and_quote_no_exception():
    position = 48.8584
    try:
        raise ValueError(position)
    except ValueError as error:
        record = logging.makeLogRecord(
            {"msg": "Failed.", "exc_info": (ValueError, error, error.__traceback__), "route": "/x"}
        )
    line = JsonFormatter().format(record)
    assert str(position) not in line
    assert (
        json.loads(line).items() >= {"message": "Failed.", "exception": "ValueError", "route": "/x"}.items()
    )


async def test_input_past_a_limit_or_malformed_is_refused(client):
    async def endless():
        for _ in range(40):
            yield b" " * 2**16

    for data, headers, status in [
        (b" " * (2**21 + 1), None, 413),
        (endless(), None, 413),
        (gzip.compress(b" " * 2**24), {"Content-Encoding": "gzip"}, 413),
        (b"not gzip", {"Content-Encoding": "gzip"}, 400),
        (json.dumps([{}] * 1001), None, 413),
        (b"[" * 100_000, None, 400),
        (json.dumps(client.location(context=dict.fromkeys(range(1025), 1))), None, 400),
        (json.dumps(client.location("a\0b")), None, 400),
        *((body, None, 400) for body in (b"", b"\xff", b"null", b"[1]", b'{"type": "location", "lat": NaN}')),
    ]:
        assert (await client.post("/v1/events", data=data, headers=headers, status=status))["error"]
    assert "nested" in (await client.post("/v1/events", data=b"[" * 40 + b"]" * 40, status=400))["error"]
    await client.get("/v1/users/a%00b", status=400)
    await client.get("/v1/events", status=405)


_TEXT = st.text('[]{}"\\a', max_size=6)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.recursive(_TEXT, lambda inner: st.lists(inner) | st.dictionaries(_TEXT, inner), max_leaves=10),
    st.integers(1, 3),
)
def test_nesting_is_judged_by_structure_and_not_by_text(value, limit):
    def depth(value):
        if isinstance(value, str):
            return 0
        return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)

    assert _nested_beyond(json.dumps(value).encode(), value, limit) == (depth(value) > limit)


async def test_one_phones_rate_limits_nobody_else(serve):
    async with serve({"limits": {"user_rate": 0.001}}) as client:
        ann, bob = [(await client.post(f"/v1/users/{user}/tokens"))["token"] for user in ("ann", "bob")]
        await client.get("/v1/users/ann/acts", token=ann)
        await client.get("/v1/users/ann/acts", token=ann, status=429)
        await client.get("/v1/users/bob/acts", token=bob)


@pytest.mark.parametrize("limits", [{"queue": 10}, {"queue_bytes": 50_000}])
async def test_overload_is_refused_at_once_and_passes(serve, limits):
    async with serve({"limits": limits}) as client:
        long = client.location(context={"note": "x" * 4096})
        release = threading.Event()
        waiting = asyncio.gather(
            client.service.backend.call("ann", lambda _: release.wait(60)),
            client.post("/v1/events", [long] * 9),
        )
        await client.until("/metrics", lambda text: "betimes_waiting_events 10.0" in text)
        await client.post("/v1/events", [long] * 9, status=429)
        release.set()
        await waiting
        await client.post("/v1/events", [long] * 9)
