"""Named arrays as bytes. No pickles are written or read."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from betimes.plugins.contracts.posterior import Array, State


def pack(**groups: State) -> bytes:
    buffer = io.BytesIO()
    arrays = {f"{group}/{name}": array for group, state in groups.items() for name, array in state.items()}
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> Mapping[str, State]:
    groups: dict[str, dict[str, Array]] = {}
    with np.load(io.BytesIO(data)) as arrays:
        for path in arrays:
            group, name = path.split("/", 1)
            groups.setdefault(group, {})[name] = arrays[path]
    return groups


def to_array(plain: object) -> Array:
    return np.frombuffer(orjson.dumps(plain), np.uint8)


def from_array(array: Array) -> Any:
    return orjson.loads(array.tobytes())
