import contextlib
from datetime import datetime

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes import InputError
from betimes.agent.parsing import EVENTS, item_record, parse_event, parse_events, parse_item, parse_request
from betimes.plugins.contracts.item import Item

FIX = {"type": "location", "user": "u", "lat": 40.75, "lon": -73.99}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"type": "locaton"}, "Did you mean 'location'"),
        ({"acuracy": 5}, "Did you mean 'accuracy'"),
        ({"lat": 91}, "lat must be a finite number from -90 to 90"),
        ({"lat": float("nan")}, "lat must"),
        ({"lat": True}, "lat must"),
        ({"lon": 10**400}, "lon must"),
        ({"lon": None}, "needs 'lon'"),
        ({"user": ""}, "user must"),
        ({"user": "a\0"}, "NUL"),
        ({"user": "x" * 257}, "256"),
        ({"at": "2025-06-01T12:00"}, "no time zone"),
        ({"at": datetime(2025, 6, 1)}, "no time zone"),
        ({"at": 1748966400000}, "not milliseconds"),
        ({"context": {"a": {"b": 1}}}, "context.a must"),
        ({"context": {"a": float("inf")}}, "context.a must"),
        ({"context": dict.fromkeys(map(str, range(1025)), 1)}, "at most 1024 keys"),
    ],
)
def test_a_mistake_is_named_with_its_place_in_the_batch(change, message):
    with pytest.raises(InputError, match=f"Event 2: .*{message}"):
        parse_events([FIX, FIX | change])


def test_an_unknown_time_zone_gets_a_hint():
    with pytest.raises(InputError, match="Europe/Paris'"):
        parse_event({"type": "profile", "user": "u", "timezone": "Europe/Pariss"})


def test_numpy_values_become_plain_and_unknown_ones_are_left_out():
    context = {"a": np.float32(0.5), "b": np.int64(2), "c": np.bool_(True), "d": np.str_("x"), "e": None}
    request = parse_request({"user": "u", "candidates": ("p", "q", "p"), "context": context})
    assert orjson.dumps(request.context) == b'{"a":0.5,"b":2,"c":true,"d":"x"}'
    assert request.candidates == ["p", "q"]


def test_an_item_survives_its_record():
    item = parse_item({"id": "a", "lat": 0, "lon": 0, "keywords": ["x"], "when": {"k": False}, "expires": 0})
    assert parse_item(orjson.loads(orjson.dumps(item_record(item)))) == item


ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
VALUES = ATOMS | st.lists(ATOMS, max_size=2) | st.dictionaries(st.text(max_size=2), ATOMS, max_size=2)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.data())
def test_whatever_is_let_through_can_be_stored(data):
    label = data.draw(st.sampled_from(sorted(EVENTS)))
    kind, _ = EVENTS[label]
    sound = {"user": "u", "lat": 1, "lon": 1, "decision": "d0", "item": "i", "reward": 1, "context": {}}
    event = {key: value for key, value in sound.items() if key in kind._fields}
    event |= {"type": label, data.draw(st.sampled_from(kind._fields)): data.draw(VALUES)}
    with contextlib.suppress(InputError):
        assert orjson.dumps(list(parse_event(event)), default=dict)


@pytest.mark.parametrize("fields", [{"lat": 91.0, "lon": 0.0}, {"attributes": {"story": "x" * 5000}}])
def test_an_item_made_by_hand_is_checked_like_one_that_a_store_reads_back(fields):
    with pytest.raises(InputError, match="must be"):
        parse_item(Item("a", **fields))
    assert parse_item(sound := Item("a", keywords=("tea",), lat=0.0, lon=0.0, urgent=True)) == sound
