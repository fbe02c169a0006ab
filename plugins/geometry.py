"""Distances on the Earth, taken as a sphere, and its time zones."""

from math import asin, cos, radians, sin, sqrt

EARTH_RADIUS = 6_371_008.8
_DEGREE = radians(1)
METRES_A_DEGREE = EARTH_RADIUS * _DEGREE  # of latitude


def metres(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    """The great-circle distance between two points."""
    north, east = sin((lat2 - lat1) * _DEGREE * 0.5), sin((lon2 - lon1) * _DEGREE * 0.5)
    haversine = north * north + cos(lat1 * _DEGREE) * cos(lat2 * _DEGREE) * east * east
    return 2.0 * EARTH_RADIUS * asin(sqrt(haversine) if haversine < 1.0 else 1.0)


def zone_at(lat: float, lon: float) -> str:
    """The name of the time zone at a point."""
    import tzfpy

    return tzfpy.get_tz(lon, lat) or "UTC"
