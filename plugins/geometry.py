"""Distances on the Earth, taken as a sphere, and its time zones."""

from math import asin, cos, radians, sin, sqrt

EARTH_RADIUS = 6_371_008.8


def metres(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """The great-circle distance between two points."""
    north, east = sin(radians(lat2 - lat1) / 2), sin(radians(lon2 - lon1) / 2)
    haversine = north * north + cos(radians(lat1)) * cos(radians(lat2)) * east * east
    return 2 * EARTH_RADIUS * asin(sqrt(min(haversine, 1.0)))


def zone_at(lat: float, lon: float) -> str:
    """The name of the time zone at a point."""
    import tzfpy

    return tzfpy.get_tz(lon, lat) or "UTC"
