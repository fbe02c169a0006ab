"""Named arrays as bytes. No pickles are written or read."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from betimes.plugins.contracts.posterior import Array, State

ALIGNMENT = 16  # bytes

_described = lru_cache(64)(dtype_to_descr)


def pack(**groups: State) -> bytes:
    """A line of JSON that lists the arrays, and then their bytes. Requests wait for it, so it only copies."""
    index, contents = [], []
    for group, state in groups.items():
        for name, value in state.items():
            array = np.asarray(value, order="C")
            index.append([group, name, _described(array.dtype), array.shape])
            contents += [array.reshape(-1).view(np.uint8).data, memoryview(bytes(-array.nbytes % ALIGNMENT))]
    line = orjson.dumps(index)
    return b"".join([line, b" " * (-(len(line) + 1) % ALIGNMENT), b"\n", *contents])


def unpack(data: bytes) -> Mapping[str, State]:
    """Raises ValueError or TypeError if the bytes are not what `pack` gave. A bytearray is not copied."""
    groups: dict[str, dict[str, Array]] = {}
    start = data.index(b"\n") + 1
    for group, name, described, shape in orjson.loads(data[:start]):
        dtype = descr_to_dtype(described)
        size = math.prod(shape) * dtype.itemsize
        content = np.require(np.frombuffer(data, np.uint8, size, start), requirements="W")
        groups.setdefault(group, {})[name] = content.view(dtype).reshape(shape)
        start += size + -size % ALIGNMENT
    if start != len(data):
        raise ValueError("Its length is not that of its arrays.")
    return groups


def to_array(plain: object) -> Array:
    return np.frombuffer(orjson.dumps(plain), np.uint8)


def from_array(array: Array) -> Any:
    return orjson.loads(array.tobytes())
