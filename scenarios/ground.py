"""Metres between positions. A position is latitude and longitude in degrees, along the last axis."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

METRES_A_DEGREE = 111_195.0


def flatten(centre: ArrayLike, positions: ArrayLike) -> Floats:
    """Metres north and east of a centre, which is exact enough across a city."""
    centre = np.asarray(centre, float)
    north, east = np.moveaxis(np.subtract(positions, centre), -1, 0)
    east = ((east + 180) % 360 - 180) * np.cos(np.radians(centre[..., 0]))
    return np.stack([north * METRES_A_DEGREE, east * METRES_A_DEGREE], axis=-1)


def offset(centre: ArrayLike, plane: Floats) -> Floats:
    """The inverse of `flatten`."""
    lat, lon = np.moveaxis(np.asarray(centre, float), -1, 0)
    north, east = np.moveaxis(plane / METRES_A_DEGREE, -1, 0)
    return np.stack([lat + north, (lon + east / np.cos(np.radians(lat)) + 180) % 360 - 180], axis=-1)


def metres(start: ArrayLike, end: ArrayLike) -> Floats:
    apart: Floats = np.linalg.norm(flatten(start, end), axis=-1)
    return apart
