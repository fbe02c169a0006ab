"""`betimes items check`: what was understood of a catalog."""

from collections import Counter, defaultdict
from dataclasses import asdict
from operator import attrgetter
from pathlib import Path
from typing import Any

import click
import orjson

from betimes.agent.formats.catalog import Reading, read_catalog
from betimes.agent.formats.records import LIMITS

SHOWN = 8
KINDS = {bool: "true/false", int: "number", float: "number", str: "text"}


def summarize(reading: Reading) -> dict[str, Any]:
    items = reading.items
    lats = [item.lat for item in items if item.lat is not None]
    lons = [item.lon for item in items if item.lon is not None]
    attributes: dict[str, Counter[str]] = defaultdict(Counter)
    typed = Counter((key, type(value)) for item in items for key, value in item.attributes.items())
    for (key, kind), count in typed.items():
        attributes[key][KINDS[kind]] += count
    return {
        "format": reading.format,
        "items": len(items),
        "named": sum(item.name is not None for item in items),
        "with_position": len(lats),
        "with_opening_hours": sum(item.opening_hours is not None for item in items),
        "with_limits": Counter(
            key for key in sorted(LIMITS) for value in map(attrgetter(key), items) if value
        ),
        "bounds": {"lat": [min(lats), max(lats)], "lon": [min(lons), max(lons)]} if lats else None,
        "categories": dict(Counter(item.category for item in items if item.category).most_common()),
        "keywords": dict(Counter(word for item in items for word in item.keywords).most_common(100)),
        "attributes": dict(sorted(attributes.items())),
        "first_items": [asdict(item) for item in items[:5]],
        "problems": [problem._asdict() for problem in reading.problems],
    }


def _counted(counts: dict[str, int]) -> str:
    shown = [f"{name} ({count:,})" for name, count in counts.items()][:SHOWN]
    return ", ".join(shown + ["..."] * (len(counts) > SHOWN)) or "none"


def _lines(summary: dict[str, Any]) -> dict[str, str]:
    where = "; ".join(
        f"{axis} {low:.4f} to {high:.4f}" for axis, (low, high) in (summary["bounds"] or {}).items()
    )
    attributes = [f"{key}: {_counted(kinds)}" for key, kinds in summary["attributes"].items()]
    first = [
        f"{key}: {value!r}" for item in summary["first_items"][:1] for key, value in item.items() if value
    ]
    return {
        "items": f"{summary['items']:,}, read as {summary['format']}",
        "with a name": f"{summary['named']:,}",
        "with a position": f"{summary['with_position']:,}" + (f" ({where})" if where else ""),
        "with hours": f"{summary['with_opening_hours']:,}",
        "with limits": _counted(summary["with_limits"]),
        "categories": _counted(summary["categories"]),
        "keywords": _counted(summary["keywords"]),
        "attributes": "\n".join(attributes) or "none",
        "first item": "\n".join(first) or "none",
        "bad rows": "\n".join(f"{row['where']}: {row['why']}" for row in summary["problems"]) or "none",
    }


@click.group("items")
def command() -> None:
    """Check a catalog."""


@command.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the same as JSON.")
def check(file: Path, as_json: bool) -> None:
    """Read FILE and print what was understood. Exits with 1 if a row is bad.

    FILE is CSV, TSV, GeoJSON, JSON, JSON Lines (each may be gzipped), or an OpenStreetMap extract.
    """
    reading = read_catalog(file)
    summary = summarize(reading)
    if as_json:
        click.echo(orjson.dumps(summary, option=orjson.OPT_INDENT_2))
    else:
        for label, value in _lines(summary).items():
            click.echo(f"{label:<17}" + value.replace("\n", "\n" + " " * 17))
    if reading.problems:
        raise SystemExit(1)
