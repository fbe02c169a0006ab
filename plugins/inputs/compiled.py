"""Inner loops are plain Python compiled by numba, so one decision and a batch run the very same code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


# Sums may be reordered, which lets them use vector instructions; infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def compiled(function: _Function) -> _Function:
    return cast(_Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inner(function: _Function) -> _Function:
    """For a part of a compiled loop that allocates nothing. Counting references would triple its cost.

    It is compiled only as a part of such loops, and not once more for each constant that it is given.
    """
    return register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function)


@inner
def mix(a: Any, b: Any) -> Any:
    """A well-spread 63-bit hash of two integers, never 0."""
    x = (np.uint64(a) + np.uint64(0x632BE59BD9B4E019)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(32)) ^ np.uint64(b)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
    return np.int64(max((x ^ (x >> np.uint64(32))) >> np.uint64(1), np.uint64(1)))


def grown(array: Array, length: int) -> Array:
    """The array itself if it has that many rows, or else a copy with zeroed room to spare."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, 3 * len(array) // 2), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
