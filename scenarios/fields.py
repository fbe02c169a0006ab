"""The kinds of value that scenario files are made of."""

import os
import re
from pathlib import Path
from string import Template
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema

from betimes.agent.parsing import ITEM_KEYS, parse_item
from betimes.agent.yamlfile import LocalPath
from betimes.plugins.contracts.item import Item

HOUR, DAY = 3600, 86_400
UNITS = {"seconds": 1, "secs": 1, "minutes": 60, "mins": 60, "hours": HOUR, "days": DAY, "weeks": 7 * DAY}
LONGEST = 3660 * DAY
AMOUNT = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"


def _seconds(text: object) -> float:
    spelt = str(text).strip().lower()
    amounts = re.findall(AMOUNT, spelt) if re.fullmatch(f"({AMOUNT})+", spelt) else []
    units = [next((size for name, size in UNITS.items() if name.startswith(unit)), 0) for _, unit in amounts]
    if not units or not all(units):
        raise ValueError(f"a duration is written like 90s, 20m, 1h 30m or 2 days, not {text!r:.60}.")
    seconds = sum(float(amount) * unit for (amount, _), unit in zip(amounts, units, strict=True))
    if seconds > LONGEST:
        raise ValueError("a duration is at most ten years.")
    return seconds


def spell(seconds: float) -> str:
    """A duration in the largest unit that it is a whole number of."""
    unit = next((name for name in ("days", "hours", "minutes") if seconds % UNITS[name] == 0), "seconds")
    return f"{seconds / UNITS[unit]:g}{unit[0]}"


def _fill_in(path: Any) -> Any:
    if not isinstance(path, str):
        return path
    for name in Template(path).get_identifiers():
        if name not in os.environ:
            raise ValueError(f"the path {path} needs the environment variable {name}, which is not set.")
    return Template(path).safe_substitute(os.environ)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"there is no file {path}.")
    return path


Share = Annotated[float, Field(ge=0, le=1)]
Strength = Annotated[float, Field(ge=0, le=100)]
Duration = Annotated[
    float, BeforeValidator(_seconds), WithJsonSchema({"type": "string", "examples": ["20m"]})
]
Position = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]
# Relative to the scenario file, with $NAME or ${NAME} taken from the environment.
File = Annotated[LocalPath, BeforeValidator(_fill_in), AfterValidator(_existing)]
ItemEntry = Annotated[
    Item,
    PlainValidator(parse_item),
    WithJsonSchema(
        {
            "type": "object",
            "properties": {key: {} for key in ITEM_KEYS},
            "required": ["id"],
            "additionalProperties": False,
        }
    ),
]
