"""Checks of single values from outside, and their limits. Each takes the key to name in its error."""

from collections.abc import Collection, Mapping
from datetime import datetime
from numbers import Integral, Real
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from betimes.plugins.errors import InputError, did_you_mean

MAX_NAME = 256  # characters in an id or a key
MAX_TEXT = 4096
MAX_KEYS = 1024  # in a context, a profile's features or an item's attributes
MAX_NUMBER = 1e100  # so that sums of squares stay finite
MAX_TIME = 253_370_764_800  # the year 9999, with room for any time zone

ANSWERS = ("accepted", "refused", "ignored")


def _wrong(key: str, expected: str, value: object) -> InputError:
    if value is None:
        return InputError(f"{key} is missing. It must be {expected}.")
    # Numbers are not echoed: they may be coordinates, and errors end up in logs.
    found = f", not {value!r:.60}" if isinstance(value, str | bool) and key not in ("lat", "lon") else ""
    return InputError(f"{key} must be {expected}{found}.")


def text(value: Any, key: str, limit: int = MAX_TEXT) -> str:
    if not isinstance(value, str) or len(value) > limit:
        raise _wrong(key, f"text of at most {limit} characters", value)
    # No database stores these.
    if not value.isprintable() and any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
        raise InputError(f"{key} must not hold a NUL or half of a surrogate pair.")
    return str(value)


def name(value: Any, key: str) -> str:
    if type(value) is str and 0 < len(value) <= MAX_NAME and value.isprintable():
        return value
    if not isinstance(value, str) or not value:
        raise _wrong(key, f"text of 1 to {MAX_NAME} characters", value)
    return text(value, key, MAX_NAME)


def number(value: Any, key: str, low: float = -MAX_NUMBER, high: float = MAX_NUMBER) -> float:
    if type(value) is float and low <= value <= high:
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        plain = int(value) if isinstance(value, Integral) else float(value)
        if low <= plain <= high:
            return float(plain)
    raise _wrong(key, f"a finite number from {low:g} to {high:g}", value)


def flag(value: Any, key: str) -> bool:
    if value is True or value is False:
        return value
    raise _wrong(key, "true or false", value)


def parse_time(value: Any, key: str = "at") -> float:
    """Unix seconds, from the same, an aware datetime, or ISO 8601 text with an offset."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            raise _wrong(key, "a time such as 2025-06-01T12:00:00+02:00", value) from None
    if isinstance(value, datetime):
        if value.tzinfo is None:
            raise InputError(f"{key} has no time zone. Give one, as in 2025-06-01T12:00:00+02:00.")
        value = value.timestamp()
    if type(value) is float and 0 <= value <= MAX_TIME:
        return value
    try:
        return number(value, key, 0, MAX_TIME)
    except InputError:
        raise _wrong(
            key, "a time from 1970 to 9998 (a number counts seconds, not milliseconds)", value
        ) from None


def zone_name(value: Any) -> str:
    try:
        return ZoneInfo(name(value, "timezone")).key
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(str(value)[:60], available_timezones())
        raise InputError(f"timezone must be a name such as Europe/Paris, not {value!r:.60}. {hint}") from None


def _scalar(value: Any, key: str) -> Any:
    if isinstance(value, str):
        return text(value, key)
    if hasattr(value, "item") and getattr(value, "shape", None) == ():  # a NumPy scalar
        value = value.item()
    if isinstance(value, bool) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, Real):
        return number(value, key)
    raise InputError(f"{key} must be text, a finite number, true or false, not {type(value).__name__}.")


def parse_context(given: Any, key: str = "context", *, keep_none: bool = False) -> dict[str, Any]:
    """A copy of a flat mapping. None means that a value is not known."""
    if (type(given) is not dict and not isinstance(given, Mapping)) or len(given) > MAX_KEYS:
        raise _wrong(key, f"a mapping of at most {MAX_KEYS} keys", given)
    context = {}
    for label, value in given.items():
        if not (type(label) is str and 0 < len(label) <= MAX_NAME and label.isprintable()):
            label = name(label, f"A key of {key}")
        kind = type(value)
        if (kind is float and -MAX_NUMBER <= value <= MAX_NUMBER) or (
            kind is str and len(value) <= MAX_TEXT and value.isprintable()
        ):
            context[label] = value
        elif value is not None:
            context[label] = _scalar(value, f"{key}.{label}")
        elif keep_none:
            context[label] = None
    return context


def listed(value: Any, key: str, limit: int) -> list[Any]:
    listlike = type(value) is list or (
        isinstance(value, Collection) and not isinstance(value, str | bytes | dict)
    )
    if not listlike or len(value) > limit:
        raise _wrong(key, f"a list of at most {limit:,} entries", value)
    return list(value)


def answer(value: Any, key: str) -> Any:
    if not isinstance(value, str) or value not in ANSWERS:
        raise _wrong(key, "accepted, refused or ignored", value)
    return value
