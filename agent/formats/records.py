"""From a row of a catalog, in whatever format, to an item."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import opening_hours

from betimes.agent.formats import cells
from betimes.agent.formats.table import Aliases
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
MAX_NESTING = 8

# Most columns repeat a few values, which are then converted once and shared by the items.
_remembered = lru_cache(maxsize=1 << 14)
_scalar, _label = _remembered(cells.scalar), _remembered(cells.text)


@_remembered
def readable_hours(hours: str) -> bool:
    return opening_hours.validate(hours)


@_remembered
def split_keywords(cell: str) -> tuple[str, ...]:
    """Keywords from `jazz, live music`, with `;` or `|` too, or from a data frame's `['jazz', 'bar']`."""
    listed = cell.startswith("[") and cell.endswith("]")
    words = (cells.text(word) for word in re.split(r"[,;|\n]", cell[1:-1] if listed else cell))
    return tuple(dict.fromkeys(word.strip("'\"") if listed else word for word in words if word))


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


def _words(row: dict[str, Any], column: str) -> str | None:
    value = row.pop(column, None)
    if isinstance(value, list | dict):
        raise InputError(f"{column} must be text, not a {'list' if isinstance(value, list) else 'mapping'}")
    return None if value is None else str(value)


def item_from(row: dict[str, Any]) -> Item:
    """The item in a row whose keys are named as in FIELDS. Other cells become attributes. Consumes the row."""
    lat, lon = _position(row)
    key, name = _words(row, "id"), _words(row, "name")
    name = name and (cells.text(name) or None)
    if key is None and name is None:
        raise InputError("it has neither an id nor a name")
    if key and not name and (key.lower() in ("total", "totals", "sum") or key.startswith("```")):
        raise InputError(f"{key!r} is no item; remove the row")
    # Without an id the name and the position identify an item, so that sorting the file changes nothing.
    key = (key or "").strip() or (f"{name}" if lat is None else f"{name}@{lat:.5f},{lon:.5f}")
    category, hours = row.pop("category", None), _words(row, "opening_hours")
    keywords = row.pop("keywords", "")
    if isinstance(keywords, dict):
        row, keywords = keywords | row, ""
    if isinstance(category, list):
        category, *others = category or [None]
        keywords = [*others, *(keywords if isinstance(keywords, list) else [keywords])]
    if isinstance(keywords, list):
        keywords = ";".join(str(word) for word in keywords if isinstance(word, Scalar))
    hours = None if hours is None or hours.lower() in cells.MISSING else _label(hours)
    if hours and not readable_hours(hours):
        raise InputError(f"opening_hours {hours[:60]!r} cannot be read; write them like Mo-Fr 09:00-17:30")
    attributes: dict[str, Scalar] = {}
    _attributes(row, attributes)
    category = None if category is None else _label(str(category))
    return Item(key, name, category, split_keywords(str(keywords)), lat, lon, hours, attributes)
