"""Reads a catalog from CSV, GeoJSON, JSON, JSON Lines or OpenStreetMap."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from betimes.agent.formats import geojson, osm
from betimes.agent.formats.records import FIELDS, Spellings, item_from
from betimes.agent.formats.table import JSON_LINES, column_namer, named_cells, read_table, suffix_of
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError

# A file with this many bad rows is the wrong file, and reading on would only fill the memory with complaints.
MAX_PROBLEMS = 1000


class Problem(NamedTuple):
    where: str
    why: str

    def __str__(self) -> str:
        return f"{self.where}: {self.why}"


@dataclass
class Reading:
    """What a file held: its items, and the rows that were left out."""

    format: str
    items: list[Item] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def read_catalog(path: str | Path) -> Reading:
    """Read every row that can be read. Raises only if the file as a whole is unusable."""
    path = Path(path)
    suffix, name_of = suffix_of(path), column_namer(FIELDS)
    rows: Iterable[tuple[int, Any]]

    def report(number: int, why: str) -> None:
        reading.problems.append(Problem(f"{unit} {number}", why))
        if len(reading.problems) > MAX_PROBLEMS:
            raise InputError(f"{path} has over {MAX_PROBLEMS} bad rows. The first is {reading.problems[0]}.")

    if suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a spreadsheet. Save it as CSV.")
    if suffix in osm.SUFFIXES:
        reading, unit, rows = Reading("OpenStreetMap"), "venue", enumerate(osm.venue_rows(path), 1)
    elif suffix in (".json", ".geojson"):
        records = geojson.read_records(path)
        reading, unit = Reading("GeoJSON" if suffix == ".geojson" else "JSON"), "entry"
        rows = (
            (number, named_cells(record, name_of) if isinstance(record, dict) else None)
            for number, record in enumerate(records, 1)
        )
    else:
        reading, unit = Reading("JSON Lines" if suffix in JSON_LINES else "CSV"), "line"
        rows = read_table(path, FIELDS, on_bad_row=report)

    first_seen: dict[str, int] = {}
    spellings = Spellings()
    for number, row in rows:
        try:
            if row is None:
                raise InputError("it is not a JSON object")
            is_feature = type(row.get("geometry")) is dict or type(row.get("properties")) is dict
            item = item_from(geojson.feature_row(row, name_of) if is_feature else row, spellings)
            if (first := first_seen.setdefault(item.id, number)) != number:
                raise InputError(f"the id {item.id!r} is already that of {unit} {first}")
        except InputError as error:
            report(number, str(error).rstrip("."))
        else:
            reading.items.append(item)
    if not reading.items and not reading.problems:
        raise InputError(f"{path} holds no items.")
    return reading


def load_items(path: str | Path) -> list[Item]:
    """The items of a catalog that has no bad row."""
    reading = read_catalog(path)
    if problems := reading.problems:
        more = f" `betimes items check` names {len(problems) - 1} more." if len(problems) > 1 else ""
        raise InputError(f"{path}, {problems[0]}.{more}")
    return reading.items
