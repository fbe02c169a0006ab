from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes.agent.formats import cells
from betimes.plugins.errors import InputError


@pytest.mark.parametrize(
    "cell",
    ["1234.5", "1,234.5", "1.234,5", "1\u00a0234,5", "1'234.5", "1234,5", "1.2345e3", "\uff11234.5", 1234.5],
)
def test_spellings_of_a_number(cell):
    assert cells.number(cell) == 1234.5


@pytest.mark.parametrize("cell", ["nan", "inf", "", "about 3", "1,2,3", "(3)", True, None, [1], 10**400])
def test_what_is_no_finite_number_is_refused(cell):
    with pytest.raises(InputError, match="not a number"):
        cells.number(cell)


def test_a_comma_before_three_digits_is_not_guessed():
    with pytest.raises(InputError, match=r"may mean 40751 or 40\.751"):
        cells.number("40,751")
    assert cells.number("\u221240,751", thousands=False) == -40.751
    assert cells.number("0,333") == 0.333


@settings(derandomize=True, max_examples=60)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_survives_either_decimal_mark(value):
    assert cells.number(repr(value)) == cells.number(repr(value).replace(".", ","), thousands=False) == value


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("TRUE", True),
        ("3", 3),
        ("4,5", 4.5),
        ("007", "007"),
        ("+4412", "+4412"),
        ("N/A", None),
        ("9" * 20, "9" * 20),
    ],
)
def test_scalars(cell, value):
    assert cells.scalar(cell) == value
    assert type(cells.scalar(cell)) is type(value)


def test_text_has_one_spelling_and_no_control_codes():
    assert cells.text(" \x1b[32mCafe\u0301\u00a0\n Luna\x1b[0m\0") == "Café Luna"


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31T00:00Z",
        "2024-01-31",
        "31/01/2024",
        "1/31/2024",
        "31 Jan 2024",
        "2024/01/31",
        "2024-01-31 00:00 UTC",
        "Wed Jan 31 2024 02:00:00 GMT+0200",
        1706659200,
        "1706659200000",
    ],
)
def test_spellings_of_a_time(cell):
    assert cells.moment(cell) == datetime(2024, 1, 31, tzinfo=UTC)


def test_a_time_without_an_offset_is_in_the_given_zone():
    assert cells.moment("2024/02/01 01:00", ZoneInfo("Europe/Paris")) == datetime(2024, 2, 1, tzinfo=UTC)


@pytest.mark.parametrize("cell", ["01/02/2024", "18:30", "45322", "soon", "2024-01-31 18:30 EST"])
def test_an_ambiguous_or_partial_time_is_refused(cell):
    with pytest.raises(InputError, match="write it like"):
        cells.moment(cell)
