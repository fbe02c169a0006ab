"""From a row of a catalog, in whatever format, to an item."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import opening_hours

from betimes.agent import values
from betimes.agent.formats import cells
from betimes.agent.formats.table import Aliases
from betimes.agent.parsing import MAX_KEYWORDS
from betimes.plugins.contracts.item import Item, Scalar
from betimes.plugins.errors import InputError

FIELDS: Aliases = {
    "id": ("item_id", "place_id", "venue_id", "poi_id"),
    "name": ("title", "item_name", "place_name", "venue_name", "poi_name"),
    "category": ("type", "kind", "amenity", "venue_category"),
    "keywords": ("keyword", "tags"),
    "lat": ("latitude", "y"),
    "lon": ("longitude", "lng", "long", "x"),
    "opening_hours": ("hours", "opening_times"),
}
# Columns that may hold a whole position: "40.75, -73.99" as maps copy it, or "POINT (-73.99 40.75)".
POSITIONS = frozenset({"coordinates", "geometry", "location", "position", "the_geom", "wkt"})
_PAIR = re.compile(r"\(?(?P<lat>-?\d+\.\d+), ?(?P<lon>-?\d+\.\d+)\)?")
_POINT = re.compile(r"POINT ?\((?P<lon>\S+) (?P<lat>[^\s)]+)\)", re.IGNORECASE)
# Columns that say when an item is eligible, and for whom.
LIMITS = frozenset({"when", "user", "starts", "expires", "urgent"})
_NESTED = frozenset({list, dict})
MAX_NESTING = 8

# Most columns repeat a few values, which are then converted once and shared by the items.
_remembered = lru_cache(maxsize=1 << 14)
_scalar = _remembered(cells.scalar)
_hours = _remembered(lambda cell: values.text(cells.text(cell), "opening_hours"))
readable_hours = _remembered(opening_hours.validate)


class Spellings(dict[str, str]):
    """Gives `Cafe`, `CAFE` and `cafe.` the spelling that came first, so that they are learned as one."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __missing__(self, typed: str) -> str:
        word = values.text(cells.text(typed), "a category or keyword")
        key = unicodedata.normalize("NFKC", word).casefold().rstrip(".")
        self[typed] = "" if key in cells.MISSING else self._first.setdefault(key, word)
        return self[typed]


def _keywords(cell: object) -> list[str]:
    """From a list, from `jazz, live music` with `;` or `|` too, or from a data frame's `['jazz', 'bar']`."""
    if isinstance(cell, list):
        return [str(word) for word in cell if isinstance(word, Scalar)]
    words = str(cell)
    if words[:1] == "[" and words[-1:] == "]":
        return [word.strip("'\" ") for word in words[1:-1].split(",")]
    return words.replace(",", ";").replace("|", ";").replace("\n", ";").split(";")


def _degrees(cell: object, column: str, limit: int) -> float:
    try:
        value = cells.number(cell, thousands=False)
    except InputError as error:
        raise InputError(f"{column} {error}; write decimal degrees, such as -73.9855") from None
    if abs(value) > limit:
        raise InputError(f"{column} {value:g} is beyond {limit} degrees; is it swapped, or in metres?")
    return value


def _position(row: dict[str, Any]) -> tuple[float, float] | tuple[None, None]:
    lat, lon = row.pop("lat", None), row.pop("lon", None)
    if lat is None and lon is None:
        for column in sorted(POSITIONS & row.keys()):
            cell = row[column]
            if isinstance(cell, str) and (found := _PAIR.fullmatch(cell) or _POINT.fullmatch(cell)):
                lat, lon = found["lat"], found["lon"]
                del row[column]
                break
        else:
            return None, None
    if lat is None or lon is None:
        raise InputError("it has a lon but no lat" if lat is None else "it has a lat but no lon")
    position = _degrees(lat, "lat", 90), _degrees(lon, "lon", 180)
    if position == (0, 0):
        raise InputError("it lies at 0, 0, which is what a failed address look-up leaves")
    return position


def _attributes(row: Mapping[str, Any], into: dict[str, Scalar], prefix: str = "", depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"it is nested more than {MAX_NESTING} deep")
    for key, value in row.items():
        if isinstance(value, str):
            value = _scalar(value)
        elif isinstance(value, dict):
            _attributes(value, into, prefix if key == "attributes" else f"{prefix}{key}_", depth + 1)
            continue
        elif isinstance(value, list):
            value = ", ".join(cells.text(part) for part in value if isinstance(part, Scalar)) or None
        if value is not None:
            into[prefix + key] = value


def _limit(column: str, cell: Any) -> Any:
    if column in ("starts", "expires"):
        return values.parse_time(cells.moment(cell), "it")
    if column == "user":
        return values.name(str(cell), "it")
    if column == "urgent":
        return values.flag(cells.TRUTHS.get(str(cell).lower(), cell), "it")
    if isinstance(cell, str):
        pairs = [part.partition("=") for part in cell.split(";") if part.strip()]
        cell = {key.strip(): cells.scalar(value.strip()) for key, _, value in pairs}
    if not isinstance(cell, dict) or not all(isinstance(value, Scalar) for value in cell.values()):
        raise InputError("it must look like weather=rain; mode=driving")
    return values.parse_context(cell, "it")


def _limits(row: dict[str, Any]) -> dict[str, Any]:
    limits = {}
    for column in sorted(LIMITS & row.keys()):
        try:
            limits[column] = _limit(column, row.pop(column))
        except InputError as error:
            why = str(error).rstrip(".")
            raise InputError(f"{column}: {why}. If the column means something else, rename it") from None
    return limits


def item_from(row: dict[str, Any], spellings: Spellings) -> Item:
    """The item in a row, which is used up. Cells that are not in FIELDS become attributes.

    It keeps the limits of `parse_item`, by which a store reads it back. Calling that would double the time.
    """
    lat, lon = _position(row)
    key, name, hours = row.pop("id", ""), row.pop("name", ""), row.pop("opening_hours", "")
    if not _NESTED.isdisjoint((type(key), type(name), type(hours))):
        raise InputError("its id, name and opening_hours must be text, not lists or mappings")
    key, name, hours = str(key).strip(), cells.text(name), _hours(hours)
    if not name and (not key or key.lower() in ("total", "totals", "sum") or key.startswith("```")):
        raise InputError(f"{key!r} is no item; remove the row" if key else "it has neither an id nor a name")
    if hours and not readable_hours(hours):
        if hours.lower() not in cells.MISSING:
            raise InputError(
                f"opening_hours {hours[:60]!r} cannot be read; write them like Mo-Fr 09:00-17:30"
            )
        hours = ""
    category, keywords = row.pop("category", ""), row.pop("keywords", "")
    if type(keywords) is dict:
        row, keywords = keywords | row, ""
    words = _keywords(keywords)
    if type(category) is list:
        category, *words = [*(_keywords(category) or [""]), *words]
    if len(words) > MAX_KEYWORDS or len(name) > values.MAX_TEXT:
        raise InputError(f"it has over {MAX_KEYWORDS} keywords, or a name longer than {values.MAX_TEXT}")
    limits = {} if LIMITS.isdisjoint(row) else _limits(row)
    attributes: dict[str, Scalar] = {}
    _attributes(row, attributes)
    return Item(
        # Without an id the name and the position stand in, so that sorting the file changes nothing.
        values.name(key or (name if lat is None else f"{name}@{lat:.5f},{lon:.5f}"), "its id"),
        name or None,
        spellings[str(category)] or None,
        tuple(dict.fromkeys(filter(None, map(spellings.__getitem__, words)))),
        lat,
        lon,
        hours or None,
        attributes and values.parse_context(attributes, "attributes"),
        **limits,
    )
