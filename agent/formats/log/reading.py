"""A whole log, from a file or from decisions' records."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from betimes.agent.formats.log.files import read_rows
from betimes.agent.formats.log.layout import Layout
from betimes.plugins.errors import InputError, did_you_mean
from betimes.policies.evaluation.entry import Entry


def entries_of(records: Iterable[Mapping[str, Any]]) -> Iterator[Entry]:
    """From a store's records, less those of test users and those with nothing to choose from."""
    for record in records:
        if record["candidates"] and not record["test"]:
            yield Entry(
                user=record["user"],
                at=record["at"],
                candidates=record["candidates"],
                item=record["chosen"],
                reward=record.get("reward"),
                probability=record["probability"],
                chances=record["probabilities"],
                context=record["context"],
                may_stay_silent=record["may_stay_silent"],
                outcome=record.get("outcome"),
                mode=record["mode"],
                asked=record["asked"],
                id=record["id"],
            )


def _demand_columns(path: Path, layout: Layout, seen: Mapping[str, Any]) -> None:
    found = f"Its columns: {', '.join(seen)[:300]}."
    for heading in layout.named:
        if heading not in seen:
            raise InputError(f"{path} has no column {heading!r}. {did_you_mean(heading, seen) or found}")
    for pattern in layout.context:
        if not any(map(replace(layout, context=[pattern]).in_context, seen)):
            raise InputError(f"{path} has no column like {pattern!r} to take as context. {found}")
    given = seen.keys() | {name for name, heading in layout.columns.items() if heading}
    for needed in ["item"], ["reward", "outcome"]:
        if "may_stay_silent" not in seen and given.isdisjoint(needed):
            raise InputError(
                f"{path} has no column of {needed[0]}s. Name it with --column {needed[0]}=HEADING. {found}"
            )


def read_log(path: str | Path, layout: Layout | None = None) -> list[Entry]:
    """The entries, oldest first. Of two rows for one decision, the later counts.

    A row that names no candidates could have had any action of the log. A log with no times is taken to be
    in order, a second apart, up to when its file was written.
    """
    path, layout = Path(path), layout or Layout()
    entries: dict[object, Entry] = {}
    seen: dict[str, Any] = {}
    lines: dict[bool, int] = {}  # the first with a time, and the first with none
    for line, row in read_rows(path, layout.known):
        seen |= row
        try:
            if layout.keeps(row):
                entry = layout.entry(row)
                entries[line if entry.id is None else (entry.id, entry.user, entry.at)] = entry
                lines.setdefault(entry.at >= 0, line)
        except InputError as error:
            place = "row" if path.suffix.lower() == ".parquet" else "line"
            raise InputError(f"{path}, {place} {line}: {str(error).rstrip('.')}.") from None
    if seen:
        _demand_columns(path, layout, seen)
    if not entries:
        raise InputError(f"{path} has no decisions{' that match --where' if seen else ''}.")
    if len(lines) > 1:
        raise InputError(f"{path}, line {lines[False]}: it has no time, though other rows have.")

    actions = sorted({entry.item for entry in entries.values() if entry.item is not None})
    silent = "may_stay_silent" not in seen and any(entry.item is None for entry in entries.values())
    start = int(path.stat().st_mtime) - len(entries)
    whole = (
        entry
        if entry.candidates and entry.at >= 0 and not silent
        else replace(
            entry,
            at=entry.at if entry.at >= 0 else float(start + row),
            candidates=entry.candidates or actions,
            may_stay_silent=entry.may_stay_silent or silent,
        )
        for row, entry in enumerate(entries.values())
    )
    return sorted(whole, key=lambda entry: entry.at)
