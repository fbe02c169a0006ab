"""The values in a table's cells. Each function raises InputError for what it cannot read without a guess."""

import math
import re
import unicodedata
from datetime import UTC, datetime, tzinfo

from dateutil import parser

from betimes.plugins.contracts.item import Scalar
from betimes.plugins.errors import InputError

# What spreadsheets and data frames write for "no value".
MISSING = frozenset({"", "-", "n/a", "#n/a", "nan", "null", "#value!", "#ref!", "#div/0!", "#name?", "#num!"})
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_GROUPED = re.compile(r"([-+]?\d{1,3})(?:([,. '])\d{3})(?:\2\d{3})*(?:(?!\2)([,.])\d+)?")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f]")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_NUMBER = re.compile(r"[-\u2212]?(?!0\d)\d[\d,.\s']*(?:[eE][-+]?\d+)?")


def number(cell: object, *, thousands: bool = True) -> float:
    """A finite number, however it is spelt. Without `thousands`, as for a latitude, 40,751 is 40.751."""
    try:
        value = float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        value = _spelt_number(str(cell), thousands)
    if not math.isfinite(value) or isinstance(cell, bool):
        raise InputError(f"{str(cell)[:40]!r} is not a number")
    return value


def _spelt_number(cell: str, thousands: bool) -> float:
    text = unicodedata.normalize("NFKC", cell).strip().replace("\u2212", "-")
    if thousands and _AMBIGUOUS.fullmatch(text):
        raise InputError(
            f"{cell!r} may mean {text.replace(',', '')} or {text.replace(',', '.')}; write one of them"
        )
    if thousands and (grouped := _GROUPED.fullmatch(text)) and not grouped[1].lstrip("+-").startswith("0"):
        text = text.replace(grouped[2], "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def text(cell: object) -> str:
    """Text with one spelling for each accent, single plain spaces, and no control codes."""
    words = unicodedata.normalize("NFC", " ".join(str(cell).split()))
    return words if words.isprintable() else _CONTROLS.sub("", words)


def scalar(cell: str) -> Scalar | None:
    """A truth value, a number, text, or None, as the cell looks. Codes such as 007 or +4412 stay text."""
    lower = cell.lower()
    if lower in MISSING:
        return None
    if lower in ("true", "false"):
        return lower == "true"
    if not _NUMBER.fullmatch(cell):
        return text(cell)
    try:
        value = number(cell)
    except InputError:
        return text(cell)
    if abs(value) >= 2**53 and cell.isdigit():
        return cell
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if zone and seconds is None:
        raise ValueError(f"{zone} may stand for several zones")
    return seconds


def moment(cell: object, zone: tzinfo = UTC) -> datetime:
    """A time from ISO 8601, Unix seconds or milliseconds, or an unambiguous date, by default in `zone`."""
    spelt = str(cell).strip()
    try:
        if re.fullmatch(r"\d{9,13}(\.\d+)?", spelt):
            seconds = float(spelt)
            return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
        try:
            readings = {datetime.fromisoformat(spelt)}
        except ValueError:
            plain = re.sub(r"(GMT|UTC)(?=[-+]\d)", "", spelt)  # dateutil takes GMT+2 to lie west
            # The two defaults differ, so a date with a part missing has two readings as well.
            year_first = re.match(r"\d{4}\D", spelt) is not None
            readings = {
                parser.parse(plain, default=datetime(2000, 1, 1), tzinfos=_offset),
                parser.parse(plain, default=datetime(2004, 3, 2), tzinfos=_offset, dayfirst=not year_first),
            }
    except (ValueError, OverflowError) as error:
        raise InputError(f"{spelt[:40]!r} is not a time; write it like 2024-01-31T18:30:00Z") from error
    if len(readings) > 1:
        raise InputError(f"{spelt!r} can be read as more than one date; write it like 2024-01-31T18:30:00Z")
    at = readings.pop()
    return at if at.tzinfo else at.replace(tzinfo=zone)
