"""The places worth suggesting in an OpenStreetMap extract."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import osmium

from betimes.agent.formats.records import Spellings, item_from, readable_hours
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError

SUFFIXES = (".osm", ".pbf", ".bz2")
# The tags that make something a venue. Nobody wants a dentist or a car park suggested.
VENUES = {
    "amenity": (
        "arts_centre bar biergarten cafe cinema community_centre events_venue fast_food food_court "
        "ice_cream library marketplace music_venue nightclub planetarium pub restaurant theatre"
    ),
    "tourism": ("aquarium artwork attraction gallery museum picnic_site theme_park viewpoint zoo"),
    "leisure": (
        "amusement_arcade bowling_alley dance escape_game fitness_centre garden ice_rink miniature_golf "
        "nature_reserve park playground sauna sports_centre stadium swimming_pool water_park"
    ),
    "shop": (
        "antiques art bakery bicycle books cheese chocolate clothes coffee confectionery convenience "
        "craft deli department_store electronics farm florist games gift greengrocer ice_cream jewelry "
        "mall music musical_instrument outdoor pastry second_hand shoes sports stationery supermarket tea "
        "toys wine"
    ),
}
_KINDS = [(key, value) for key, values in VENUES.items() for value in values.split()]
_IS_KIND = frozenset(_KINDS)
KEYWORD_TAGS = ("cuisine", "sport", "clothes", "artwork_type", "museum", "theatre:genre")
FEATURE_TAGS = ("outdoor_seating", "takeaway", "live_music", "diet:vegan", "diet:vegetarian", "diet:halal")
ATTRIBUTE_TAGS = ("phone", "website", "wheelchair", "outdoor_seating", "takeaway", "fee")


def venue_row(tags: Mapping[str, Any]) -> dict[str, Any] | None:
    """A catalog row from a map feature's tags, or None unless they describe a named venue."""
    category = next((tags[key] for key in VENUES if (key, str(tags.get(key))) in _IS_KIND), None)
    if category is None or not str(tags.get("name", "")).strip():
        return None
    words = [category, *(tags[key] for key in KEYWORD_TAGS if key in tags)]
    words += [key.removeprefix("diet:") for key in FEATURE_TAGS if tags.get(key) in ("yes", "only")]
    hours = tags.get("opening_hours")
    row = {
        "name": tags["name"],
        "category": category,
        "keywords": ";".join(map(str, words)).replace("_", " ").lower(),
        # The map is not the user's to mend, so hours that cannot be read count as unknown.
        "opening_hours": hours if hours and readable_hours(str(hours)) else None,
        "cuisine": str(tags.get("cuisine", "")).split(";")[0].replace("_", " ").lower(),
        "address": "addr:street" in tags and f"{tags.get('addr:housenumber', '')} {tags['addr:street']}",
        "postcode": tags.get("addr:postcode"),
    } | {key: tags.get(key) or tags.get(f"contact:{key}") for key in ATTRIBUTE_TAGS}
    return {key: value for key, value in row.items() if value}


def venue_rows(path: Path) -> Iterator[dict[str, Any]]:
    """A row for each venue mapped as a point, or as an outline, which stands for its centre."""
    try:
        # Osmium would tell the format from the name too, but only in lower case.
        file = osmium.io.File(
            str(path), ".".join(re.findall(r"\.(osm|pbf|gz|bz2)(?=\.|$)", path.name.lower()))
        )
        features = (
            osmium.FileProcessor(file, osmium.osm.NODE | osmium.osm.WAY)
            .with_locations()
            .with_filter(osmium.filter.TagFilter(*_KINDS))
        )
        for feature in features:
            row = venue_row(dict(feature.tags))
            if isinstance(feature, osmium.osm.Way):
                kind, outline = "way", {node.ref: node.location for node in feature.nodes}.values()
                points = [point for point in outline if point.valid()]
            elif isinstance(feature, osmium.osm.Node):
                kind, points = "node", [feature.location] if feature.location.valid() else []
            if row and points:
                lat, lon = fmean(point.lat for point in points), fmean(point.lon for point in points)
                yield row | {"id": f"{kind}/{feature.id}", "lat": round(lat, 7), "lon": round(lon, 7)}
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(f"{path} cannot be read as an OpenStreetMap extract: {error}.") from error


def venues(path: str | Path) -> list[Item]:
    spellings = Spellings()
    return [item_from(row, spellings) for row in venue_rows(Path(path))]
