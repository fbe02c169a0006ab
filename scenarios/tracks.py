"""Movement as fixes: along a GPX file, or in a straight line."""

from pathlib import Path
from typing import NamedTuple

import gpxpy
import numpy as np
from gpxpy.gpx import GPXException

from betimes.agent.formats.table import open_text
from betimes.plugins.errors import InputError
from betimes.scenarios.fields import LONGEST, Position
from betimes.scenarios.ground import flatten, metres, offset

WALKING = 1.4  # metres a second
FIX_EVERY = 60  # seconds


class Waypoint(NamedTuple):
    after: float  # seconds since setting out
    position: Position


def fix_times(seconds: float) -> list[float]:
    return [*np.arange(FIX_EVERY, seconds, FIX_EVERY, dtype=float).tolist(), seconds]


def straight(start: Position, end: Position, speed: float | None) -> list[Waypoint]:
    times = fix_times(float(metres(start, end)) / (speed or WALKING))
    between = offset(start, np.outer(times[:-1], flatten(start, end)) / times[-1])
    return [*map(Waypoint, times, [*map(tuple, between.tolist()), end])]


def read_track(path: Path, speed: float | None) -> list[Waypoint]:
    """The points of a file's tracks, or else of its routes. Without usable times they are walked."""
    try:
        with open_text(path) as file:
            gpx = gpxpy.parse(file)
    except GPXException as error:
        raise InputError(f"{path} cannot be read as GPX: {error}") from error
    points = [*gpx.walk(only_points=True)] or [point for route in gpx.routes for point in route.points]
    if not points:
        raise InputError(f"{path} has no track or route point.")
    positions = np.array([(point.latitude, point.longitude) for point in points])
    if not (np.abs(positions) <= (90, 180)).all():
        raise InputError(f"{path} has a point that is not on the Earth.")
    legs = metres(positions[:-1], positions[1:])
    gaps = np.diff([point.time.timestamp() if point.time else np.nan for point in points])
    # Devices write no times, or all the same one, or go back in time between segments.
    timed = speed is None and len(points) / 10 < np.nansum(np.abs(gaps))
    usable = timed & (gaps >= 0) & (gaps < LONGEST)
    after = np.cumsum([0, *np.where(usable, gaps, legs / (speed or WALKING))])
    return [*map(Waypoint, after.tolist(), map(tuple, positions.tolist()))]
