"""Reads CSV, TSV and JSON Lines, plain or gzipped, as people save them."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import orjson

from betimes.plugins.errors import InputError

JSON_LINES = (".jsonl", ".ndjson")
SEPARATORS = ",;\t|"
# The header is looked for in this many lines, which leaves room for a title and export details above it.
HEAD_LINES = 40

Row = tuple[int, dict[str, Any]]
Aliases = Mapping[str, Collection[str]]
OnBadRow = Callable[[int, str], None]


def suffix_of(path: Path) -> str:
    """The ending that tells the format: `.csv` for `Places.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_text(path: Path, encoding: str = "utf-8-sig") -> Iterator[TextIO]:
    """Open a file, gzipped or not. A failure to read it becomes an error that names the cause."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in Excel).') from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def column_namer(known: Aliases) -> Callable[[str], str]:
    """A function from a heading as typed ("Opening Hours ", "LNG") to the column's name."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]+", "", text.casefold())

    names = {letters(alias): name for name, aliases in known.items() for alias in (name, *aliases)}

    @lru_cache(maxsize=4096)
    def name_of(heading: str) -> str:
        return names.get(letters(heading)) or "_".join(heading.lower().split())

    return name_of


def read_table(
    path: str | Path,
    known: Aliases | None = None,
    *,
    required: Collection[str] = (),
    names: Sequence[str] | None = None,
    on_bad_row: OnBadRow | None = None,
    encoding: str = "utf-8-sig",
    quoted: bool = True,
) -> Iterator[Row]:
    """Yield each row's line number and its cells by column name, one row at a time.

    Names are in lower case with `_` for spaces, and `known` maps a name to other headings that mean it. Empty
    cells and rows are left out. CSV cells are stripped text, for `cells` to convert; JSON keeps its types.
    `names` gives the columns of a file that may have no header. A row that cannot be split, or lacks one of
    the `required` cells, goes to `on_bad_row`, or else raises.
    """
    path = Path(path)
    known = dict.fromkeys(chain(required, names or ()), ()) | dict(known or {})

    def refuse(line: int, why: str) -> None:
        raise InputError(f"{path}, line {line}: {why}.")

    report, needed = on_bad_row or refuse, frozenset(required)
    with open_text(path, encoding) as file:
        if suffix_of(path) in JSON_LINES:
            rows = _json_rows(file, column_namer(known), report)
        else:
            rows = _separated_rows(path, file, known, needed, names, quoted, report)
        for row in rows:
            if row[1].keys() >= needed:
                yield row
            else:
                report(row[0], f"no value for {', '.join(sorted(needed - row[1].keys()))}")


def named_cells(record: Mapping[str, Any], name_of: Callable[[str], str]) -> dict[str, Any]:
    """A JSON object as a row. Where two keys mean one column, the one spelt as the column's name has it."""
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if value is not None and value != "":
            name = name_of(key)
            cells[key if name != key and (name in record or name in cells) else name] = value
    return cells


def _json_rows(lines: Iterable[str], name_of: Callable[[str], str], report: OnBadRow) -> Iterator[Row]:
    for line, text in enumerate(lines, 1):
        if text.isspace():
            continue
        try:
            record = orjson.loads(text)
        except orjson.JSONDecodeError as error:
            report(line, f"not JSON ({error.msg} at column {error.colno})")
            continue
        if isinstance(record, dict):
            yield line, named_cells(record, name_of)
        else:
            report(line, "not a JSON object; JSON Lines has one object on each line")


def _layout(head: list[str], known: Aliases, quoting: Any) -> tuple[str, int, int]:
    """The separator, how many rows stand above the header, and how many of its headings are known."""
    name_of = column_namer(known)
    layouts = []
    for separator in SEPARATORS:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(csv.reader(head, delimiter=separator, skipinitialspace=True, quoting=quoting))
        hits = [len(known.keys() & map(name_of, row)) for row in rows] or [0]
        width, alike = (Counter(len(row) for row in rows if len(row) > 1).most_common(1) or [(1, 0)])[0]
        full = (n for n, row in enumerate(rows) if len(row) >= width and 2 * sum(map(bool, row)) > width)
        above = hits.index(max(hits)) if max(hits) else next(full, 0)
        layouts.append(((max(hits), alike, width), (separator, above, max(hits))))
    return max(layouts, key=lambda layout: layout[0])[1]


def _columns(path: Path, headings: list[str], known: Aliases, needed: frozenset[str]) -> list[str]:
    name_of, plain = column_namer(known), column_namer(dict.fromkeys(known, ()))
    spelt = [plain(heading) for heading in headings]
    columns: list[str] = []
    for position, (heading, own) in enumerate(zip(headings, spelt, strict=True), 1):
        name = name_of(heading)
        name = (own if name in spelt or name in columns else name) or f"column_{position}"
        if name in columns:
            raise InputError(f"{path} has two columns named {heading.strip()!r}. Rename one.")
        columns.append(name)
    if missing := sorted(needed - set(columns)):
        found = ", ".join(columns)[:300] or "none, as the file is empty"
        raise InputError(
            f"{path} has no column named {' or '.join(map(repr, missing))}. Its columns: {found}."
        )
    return columns


def _separated_rows(
    path: Path,
    file: TextIO,
    known: Aliases,
    needed: frozenset[str],
    names: Sequence[str] | None,
    quoted: bool,
    report: OnBadRow,
) -> Iterator[Row]:
    head = list(islice(file, HEAD_LINES))
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    separator, above, hits = _layout(head, known, quoting)
    options: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True, "quoting": quoting}
    lines, line = chain(head, file), 0
    if names and hits < min(2, len(names)):
        columns = list(names)
    else:
        top = csv.reader(lines, **options)
        try:
            columns = _columns(path, next(islice(top, above, None), []), known, needed)
        except csv.Error as error:
            raise InputError(f"{path} has no header that can be read: {error}.") from error
        line = top.line_num
    # Strict, or a quote that is never closed would swallow the rest of the file in silence.
    reader, start, width, strip = csv.reader(lines, strict=True, **options), line, len(columns), str.strip
    while True:
        try:
            for row in reader:
                if len(row) > width and "".join(row[width:]).strip():
                    report(
                        line + 1, f"{len(row)} cells under {width} columns; quote any that hold {separator!r}"
                    )
                elif cells := {
                    name: cell for name, cell in zip(columns, map(strip, row), strict=False) if cell
                }:
                    yield line + 1, cells
                line = start + reader.line_num
            return
        except csv.Error as error:
            first, line = line + 1, start + reader.line_num
            lost = f", which spoils every line up to {line}" if line > first else ""
            report(first, f"a quote is misplaced or never closed{lost} ({error})")
