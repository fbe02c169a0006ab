"""The one place where events, requests and items from outside are checked.

It lies on the hot path of every interface, so it is plain Python with the usual case tested first.
"""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any, TypeVar

from betimes.agent.values import (
    answer,
    flag,
    listed,
    name,
    number,
    parse_context,
    parse_time,
    text,
    zone_name,
)
from betimes.plugins.contracts.events import (
    NO_CONTEXT,
    ContextChange,
    Credit,
    Delivery,
    Event,
    Feedback,
    ItemChange,
    Location,
    Profile,
    Request,
)
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError, did_you_mean

__all__ = [
    "ITEM_KEYS",
    "item_record",
    "make_feedback",
    "make_request",
    "parse_context",
    "parse_each",
    "parse_event",
    "parse_events",
    "parse_feedback",
    "parse_item",
    "parse_past_answer",
    "parse_request",
    "parse_time",
    "zone_name",
]

MAX_KEYWORDS = 10_000
MAX_CANDIDATES = 100_000

Parsed = TypeVar("Parsed")
Check = Callable[[Any, str], Any]


def _context_changes(value: Any, key: str) -> dict[str, Any]:
    return parse_context(value, key, keep_none=True)


def _amount(value: Any, key: str) -> float:
    return number(value, key, 0, 1e9)


# A field has the same meaning wherever it appears. Those not named here are ids or short names.
CHECKS: dict[str, Check] = {
    "lat": lambda value, key: number(value, key, -90.0, 90.0),
    "lon": lambda value, key: number(value, key, -180.0, 180.0),
    "timezone": lambda value, key: zone_name(value),
    # Interned, because a large catalog has few distinct words and would else hold each many times.
    "keywords": lambda value, key: tuple(
        sys.intern(text(word, "A keyword")) for word in listed(value, key, MAX_KEYWORDS)
    ),
    "put": lambda value, key: parse_each(parse_item, listed(value, key, MAX_CANDIDATES), "Item"),
    "remove": lambda value, key: [name(id, "An id to remove") for id in listed(value, key, MAX_CANDIDATES)],
    "reward": number,
    "outcome": answer,
    "features": _context_changes,
    **dict.fromkeys(("accuracy", "speed", "ttl"), _amount),
    **dict.fromkeys(("at", "snooze_until", "starts", "expires"), parse_time),
    **dict.fromkeys(("context", "attributes", "when"), parse_context),
    **dict.fromkeys(("opt_out", "test", "delivered", "urgent", "offered"), flag),
    **dict.fromkeys(("name", "category", "opening_hours"), text),
}


def _refuse_keys(data: Any, known: Collection[str], what: str) -> None:
    if type(data) is not dict and not isinstance(data, Mapping):
        raise InputError(f"{what} must be a mapping (a JSON object), not {type(data).__name__}.")
    for key in data:
        if key not in known:
            raise InputError(f"{what} has no field {key!r:.60}. {did_you_mean(str(key)[:60], known)}".strip())


class _Form:
    """The fields of one kind of thing, and those it cannot do without."""

    def __init__(self, what: str, keys: Iterable[str], required: Collection[str], **special: Check) -> None:
        self.what, self.required = what, required
        self.checks = {key: CHECKS.get(key, name) for key in keys} | special

    def read(self, data: Any) -> dict[str, Any]:
        checks = self.checks
        if type(data) is not dict or not data.keys() <= checks.keys():
            _refuse_keys(data, checks, self.what)
        values = {key: checks[key](value, key) for key, value in data.items() if value is not None}
        for key in self.required:
            if key not in values:
                raise InputError(f"{self.what} needs {key!r}.")
        return values


def _event_form(label: str, kind: Any, **special: Check) -> tuple[Callable[..., Event], _Form]:
    required = [key for key in kind._fields if key not in kind._field_defaults]
    return kind, _Form(f"The {label} event", ("type", *kind._fields), required, **special)


EVENTS = {
    "location": _event_form("location", Location),
    "context": _event_form("context", ContextChange, context=_context_changes),
    "profile": _event_form("profile", Profile),
    "feedback": _event_form("feedback", Feedback),
    "delivery": _event_form("delivery", Delivery),
    "credit": _event_form("credit", Credit),
    "items": _event_form("items", ItemChange),
}
ITEM_KEYS = [field.name for field in fields(Item)]
_ITEM = _Form("An item", ITEM_KEYS, ["id"])
_FEEDBACK_KEYS = frozenset(Feedback._fields)
_LOCATION = EVENTS["location"][1]
_LOCATION_PLACES = {key: place for place, key in enumerate(Location._fields)}
_NO_OPTIONS = tuple(Location._field_defaults.values())
_REQUEST_KEYS = frozenset(Request._fields) - {"zone"}


def parse_each(parse: Callable[[Any], Parsed], entries: Iterable[Any], what: str) -> list[Parsed]:
    """All of the entries, or an error that says which one is wrong."""
    parsed = []
    for entry in entries:
        try:
            parsed.append(parse(entry))
        except InputError as error:
            raise InputError(f"{what} {len(parsed) + 1}: {error}") from None
    return parsed


def parse_item(data: Any) -> Item:
    item = Item(**_ITEM.read(item_record(data) if isinstance(data, Item) else data))
    if (item.lat is None) != (item.lon is None):
        raise InputError(f"Item {item.id!r} needs both lat and lon, or neither.")
    return item


def item_record(item: Item) -> dict[str, Any]:
    """The fields that are set, fit for JSON and for `parse_item`."""
    record = {}
    for key in ITEM_KEYS:
        value = getattr(item, key)
        if value or (value is not False and isinstance(value, float | int)):
            record[key] = dict(value) if isinstance(value, Mapping) else value
    return record


def _plain_location(data: dict[str, Any]) -> Location | None:
    """Most events are well-formed fixes. Anything else gives None, and is left to the form."""
    user, lat, lon = data.get("user"), data.get("lat"), data.get("lon")
    if not (type(lat) is float and type(lon) is float and -90.0 <= lat <= 90.0 and -180.0 <= lon <= 180.0):
        return None
    if user is None:
        return None
    values = (name(user, "user"), lat, lon) + _NO_OPTIONS  # noqa: RUF005 - unpacking is slower
    if len(data) == 4:  # those three and the type
        return tuple.__new__(Location, values)
    if not data.keys() <= _LOCATION.checks.keys():
        return None
    filled = list(values)
    for key, value in data.items():
        if value is not None and key in Location._field_defaults:
            filled[_LOCATION_PLACES[key]] = _LOCATION.checks[key](value, key)
    return tuple.__new__(Location, filled)


def parse_event(data: Any) -> Event:
    label = data.get("type") if isinstance(data, dict) else None
    if label == "location" and (location := _plain_location(data)):
        return location
    if not isinstance(label, str) or label not in EVENTS:
        hint = did_you_mean(str(label)[:60], EVENTS)
        raise InputError(f"An event must be a mapping with a known 'type', not {label!r:.60}. {hint}")
    kind, form = EVENTS[label]
    values = form.read(data)
    del values["type"]
    return parse_feedback(values) if kind is Feedback else kind(**values)


def parse_events(data: Any) -> list[Event]:
    """One event or a list of them."""
    return parse_each(parse_event, data, "Event") if isinstance(data, list | tuple) else [parse_event(data)]


def make_feedback(decision: Any, reward: Any, at: Any, outcome: Any = None, item: Any = None) -> Feedback:
    if reward is None and outcome is None:
        raise InputError("Feedback needs a reward, or an outcome: accepted, refused or ignored.")
    values = (
        name(decision, "decision"),
        None if reward is None else number(reward, "reward"),
        None if outcome is None else answer(outcome, "outcome"),
        None if item is None else name(item, "item"),
        None,
        None if at is None else parse_time(at),
        None,
    )
    return tuple.__new__(Feedback, values)


def parse_feedback(data: Any) -> Feedback:
    if type(data) is not dict or not _FEEDBACK_KEYS.issuperset(data):
        _refuse_keys(data, _FEEDBACK_KEYS, "Feedback")
    get = data.get
    feedback = make_feedback(get("decision"), get("reward"), get("at"), get("outcome"), get("item"))
    if "user" in data or "id" in data:
        user, id = (None if get(key) is None else name(data[key], key) for key in ("user", "id"))
        return feedback._replace(user=user, id=id)
    return feedback


def make_request(
    user: Any, candidates: Any, context: Any, at: Any, may_stay_silent: Any, asked: Any
) -> Request:
    """Whether the candidates are ids of items is for `Engine.check` to say."""
    zone = None
    if candidates is not None:
        candidates = listed(candidates, "candidates", MAX_CANDIDATES)
        try:
            if len(set(candidates)) < len(candidates):
                candidates = list(dict.fromkeys(candidates))
        except TypeError:
            raise InputError("candidates must be a list of item ids.") from None
    if at is not None:
        given, at = at, parse_time(at)
        zone = datetime.fromisoformat(given).tzinfo if type(given) is str else getattr(given, "tzinfo", None)
    values = (
        name(user, "user"),
        candidates,
        NO_CONTEXT if context is None else parse_context(context),
        at,
        may_stay_silent is True or flag(may_stay_silent, "may_stay_silent"),
        asked is not False and flag(asked, "asked"),
        zone,
    )
    return tuple.__new__(Request, values)


def parse_request(data: Any) -> Request:
    if type(data) is not dict or not _REQUEST_KEYS.issuperset(data):
        _refuse_keys(data, _REQUEST_KEYS, "A request for a decision")
    get = data.get
    return make_request(
        get("user"),
        get("candidates"),
        get("context"),
        get("at"),
        get("may_stay_silent", True),
        get("asked", False),
    )


def parse_past_answer(data: Any) -> Credit | None:
    """From an entry of a log, or None if it holds no answer to learn from."""
    if is_dataclass(data):
        data = {field.name: getattr(data, field.name) for field in fields(data)}
        data["user"] = data.get("user") or "anonymous"
    if not isinstance(data, Mapping) or "item" not in data:
        raise InputError("A record must be a mapping with user, item, and reward or outcome.")
    answered = data.get("outcome") != "undelivered" and (
        data.get("reward") is not None or data.get("outcome")
    )
    if data["item"] is None or not answered or data.get("test") or data.get("mode", "live") != "live":
        return None
    given = {key: data.get(key) for key in Credit._fields if key != "id"}
    return Credit(**EVENTS["credit"][1].read(given))
