"""Catalog rows from GeoJSON, or from a plain JSON list of items."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import orjson

from betimes.agent.formats import cells, osm
from betimes.agent.formats.records import MAX_NESTING
from betimes.agent.formats.table import named_cells, open_text
from betimes.plugins.errors import InputError


def read_records(path: Path) -> list[Any]:
    """The features of a collection, the one feature, or the entries of a list, bare or under one key."""
    with open_text(path) as file:
        try:
            document = orjson.loads(file.read())
        except orjson.JSONDecodeError as error:
            hint = (
                " With one object on each line, name the file .jsonl." if "content after" in error.msg else ""
            )
            raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}).{hint}") from error
    if isinstance(document, dict):
        if document.get("type") == "Feature":
            return [document]
        system = str(document.get("crs") or "CRS84")
        if not any(name in system for name in ("CRS84", "4326", "4269", "4258")):
            raise InputError(
                f"{path} is in a map projection, {system[:120]}. Export it as WGS 84 (EPSG:4326)."
            )
        lists = [value for key, value in document.items() if isinstance(value, list) and key != "bbox"]
        document = document.get("features", lists[0] if len(lists) == 1 else None)
    if not isinstance(document, list):
        raise InputError(f"{path} holds neither a GeoJSON FeatureCollection nor a list of items.")
    return document


def _points(nested: Any, depth: int = 0) -> list[tuple[float, float]]:
    if isinstance(nested, dict):
        nested = nested.get("coordinates", nested.get("geometries"))
    if not isinstance(nested, list) or not nested or depth > MAX_NESTING:
        raise InputError("its geometry has no coordinates")
    if isinstance(nested[0], list | dict):
        return [point for part in nested for point in _points(part, depth + 1)]
    if len(nested) < 2:
        raise InputError("its geometry has a position of one number")
    return [(cells.number(nested[0], thousands=False), cells.number(nested[1], thousands=False))]


def feature_row(feature: dict[str, Any], name_of: Callable[[str], str]) -> dict[str, Any]:
    """A feature's properties and id, at its point or at the mean of its vertices."""
    properties = feature.get("properties") or {}
    if not isinstance(properties, dict):
        raise InputError("its properties are not a JSON object")
    # Overpass marks its exports of the map with "@id".
    row = ("@id" in properties and osm.venue_row(properties)) or named_cells(properties, name_of)
    if "@id" in properties:
        row.setdefault("id", properties["@id"])
    # The category of a feature is what its properties say: its own "type" is always "Feature".
    own = ("bbox", "geometry", "properties", *(["category"] if "properties" in feature else []))
    row = {key: value for key, value in feature.items() if key not in own} | row
    if feature.get("geometry"):
        points = list(dict.fromkeys(_points(feature["geometry"])))
        row["lon"], row["lat"] = points[0] if len(points) == 1 else map(fmean, zip(*points, strict=True))
    return row
