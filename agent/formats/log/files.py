"""A log's rows, to and from CSV, JSON Lines and Parquet."""

import csv
import gzip
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import IO, Any

import orjson

from betimes.agent.formats.table import (
    JSON_LINES,
    Aliases,
    Row,
    column_namer,
    named_cells,
    read_table,
    suffix_of,
)
from betimes.plugins.errors import InputError
from betimes.policies.evaluation.entry import Entry

TEXTS = ("decision", "user", "mode", "item", "outcome")
# A spreadsheet runs a cell that begins like this. An apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*[\s=+\-@\uff1d\uff0b\uff0d\uff20]")
# Readers strip a cell that ends like this. An apostrophe behind keeps it whole.
_PADDED = re.compile(r"\s'*\Z")
PARQUET_ROWS = 20_000

Cells = dict[str, Any]


def _cells(entry: Entry) -> Cells:
    return {
        "decision": entry.id,
        "at": datetime.fromtimestamp(entry.at, UTC),
        "user": entry.user,
        "mode": entry.mode,
        "item": entry.item,
        "probability": entry.probability,
        "reward": entry.reward,
        "outcome": entry.outcome,
        "may_stay_silent": entry.may_stay_silent,
        "asked": entry.asked,
        "candidates": entry.candidates,
        "probabilities": entry.chances,
        "context": entry.context,
    }


COLUMNS = list(_cells(Entry(None, 0, (), None, None)))


def _spreadsheet_cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" * bool(_FORMULA.match(value)) + value + "'" * bool(_PADDED.search(value))
    if isinstance(value, datetime):
        return value.isoformat()
    return value if isinstance(value, float | int | None) else orjson.dumps(value).decode()


def _open_text(path: Path, packed: bool, encoding: str) -> IO[str]:
    return (
        gzip.open(path, "wt", 6, encoding, newline="") if packed else path.open("w", -1, encoding, newline="")
    )


def _write_csv(rows: Iterator[Cells], path: Path, packed: bool) -> None:
    # Excel needs the byte order mark to read UTF-8. With all text quoted, no separator can split a cell.
    with _open_text(path, packed, "utf-8-sig") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(COLUMNS)
        writer.writerows(map(_spreadsheet_cell, row.values()) for row in rows)


def _write_json_lines(rows: Iterator[Cells], path: Path, packed: bool) -> None:
    with _open_text(path, packed, "utf-8") as file:
        file.writelines(f"{orjson.dumps(row).decode()}\n" for row in rows)


def _arrow() -> Any:
    if find_spec("pyarrow") is None:
        raise InputError("Parquet needs pyarrow: pip install 'betimes[parquet]'.")
    import pyarrow.parquet

    return pyarrow


def _write_parquet(rows: Iterator[Cells], path: Path, packed: bool) -> None:
    arrow = _arrow()
    types = {
        "at": arrow.timestamp("us", "UTC"),
        "probability": arrow.float64(),
        "reward": arrow.float64(),
        "may_stay_silent": arrow.bool_(),
        "asked": arrow.bool_(),
        "candidates": arrow.list_(arrow.string()),
        "probabilities": arrow.list_(arrow.float64()),
    }
    schema = arrow.schema((name, types.get(name, arrow.string())) for name in COLUMNS)
    with arrow.parquet.ParquetWriter(path, schema) as writer:
        while some := [row | {"context": orjson.dumps(row["context"])} for row in islice(rows, PARQUET_ROWS)]:
            writer.write_table(arrow.Table.from_pylist(some, schema))


WRITERS: dict[str, Callable[[Iterator[Cells], Path, bool], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    **dict.fromkeys(JSON_LINES, _write_json_lines),
}


def write_log(entries: Iterable[Entry], path: str | Path) -> int:
    """In the format that the name ends in, readable by its owner alone. A failure harms no older file."""
    path, count = Path(path), 0
    packed, suffix = path.suffix.lower() == ".gz", suffix_of(path)
    if suffix not in WRITERS or (packed and suffix == ".parquet"):
        raise InputError(f"{path} must end in .csv, .jsonl or .parquet; the first two may add .gz.")

    def rows() -> Iterator[Cells]:
        nonlocal count
        for entry in entries:
            count += 1
            yield _cells(entry)

    draft = path.with_name(f"{path.name}.part")
    try:
        draft.touch(0o600)
        WRITERS[suffix](rows(), draft, packed)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)
    return count


def _parquet_rows(path: Path, known: Aliases) -> Iterator[Row]:
    arrow, name_of = _arrow(), column_namer(known)
    try:
        with arrow.parquet.ParquetFile(path) as file:
            records = (record for batch in file.iter_batches(PARQUET_ROWS) for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                # Data frames write NaN for an empty cell, and it alone differs from itself.
                yield (
                    number,
                    named_cells({key: cell for key, cell in record.items() if cell == cell}, name_of),
                )
    except (OSError, ValueError, arrow.ArrowException) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error


def read_rows(path: Path, known: Aliases) -> Iterator[Row]:
    if suffix_of(path) == ".parquet":
        yield from _parquet_rows(path, known)
        return
    guarded = () if suffix_of(path) in JSON_LINES else TEXTS
    for line, row in read_table(path, known):
        for name in guarded:
            if "'" in (text := row.get(name, "")):
                text = text.removeprefix("'") if _FORMULA.match(text) else text
                row[name] = text.removesuffix("'") if _PADDED.search(text) else text
        yield line, row
