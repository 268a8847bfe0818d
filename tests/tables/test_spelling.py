"""Numbers and dates: the right value, and the same one from the reader of a cell and the reader of a column."""

from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meanmap.tables.spelling.dates import read_date, read_dates
from meanmap.tables.spelling.numbers import read_number, read_numbers, read_plain_numbers
from tests.tables.support import column, read

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def cells_from(*pieces):
    return st.lists(st.lists(st.sampled_from(pieces), max_size=7).map("".join).map(str.strip), min_size=1, max_size=30)


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\xa0234,5", ",", 1234.5),
        ("1'234.5", ".", 1234.5),
        ("12,34,567", ".", 1234567),
        ("-$1,200", ".", -1200),
        ("R$ 3,5", ",", 3.5),
        ("3,5 EUR", ",", 3.5),
        ("12.5 %", ".", 0.125),
        ("(20.25)", ".", -20.25),
        ("20.25-", ".", -20.25),
        ("−２０", ".", -20),
        ("1,5E+03", ",", 1500),
        *[(cell, ".", None) for cell in ("1,5", "0,123", "1,2345", "(-1)", "(1", "1-2", "10²", "0x10", "1e999", "$")],
    ],
)
def test_numbers(cell, decimal, value):
    assert read_number(cell, decimal) == value
    np.testing.assert_equal(read_numbers(pa.array([cell]), decimal), np.array([value], float))


@pytest.mark.parametrize(
    ("cell", "iso"),
    [
        *[(cell, "2024-01-31") for cell in ("2024-01-31", "2024/1/31", "31/01/24", "31.1.2024", "31-Jan-24")],
        *[(cell, "2024-01-31") for cell in ("January 31st, 2024", "31. Januar 2024", "Wed, 31 Jan 2024", "31JAN2024")],
        ("2024-01-31T23:30:00-02:00", "2024-02-01 01:30"),
        ("2024-01-31T10:00:00.5Z", "2024-01-31 10:00:00.5"),
        ("31/1/2024 12:05 AM", "2024-01-31 00:05"),
        *[(cell, None) for cell in ("2023-02-29", "1/31/2024", "1.2.10", "31 Foo 2024", "2024-01-31 25:00")],
    ],
)
def test_dates(cell, iso):
    days = iso and datetime.fromisoformat(iso).replace(tzinfo=UTC).timestamp() / 86400
    assert read_date(cell, "day_first") == days
    np.testing.assert_equal(read_dates(pa.array([cell]), "day_first"), np.array([days], float))


@seeded
@given(cells_from(*"0159.,-+e%$ ('", ")", "234", "€", "−", "\xa0", "５", "USD", "kr"), st.sampled_from(".,"))
def test_both_readers_of_numbers_agree(cells, decimal):
    one_by_one = np.array([read_number(cell, decimal) for cell in cells], float)
    np.testing.assert_equal(read_numbers(pa.array(cells), decimal), one_by_one)
    for cell in cells:
        if (plain := read_plain_numbers(pa.array([cell]))) is not None:
            np.testing.assert_equal(plain, np.array([read_number(cell, ".")], float))


@seeded
@given(cells_from("2024-", "0000-", "02-", "1/", "13/", "29", "30", "2024", " 10:00", "T24:00", ":60", "Z", " Feb "))
def test_both_readers_of_dates_agree(cells):
    one_by_one = np.array([read_date(cell, "month_first") for cell in cells], float)
    np.testing.assert_allclose(read_dates(pa.array(cells), "month_first"), one_by_one, rtol=1e-15)


@seeded
@given(
    st.lists(
        st.from_regex(r"[+-]?([0-9]{1,5}\.?|[0-9]{0,3}\.[0-9]{1,8}|[0-9]{1,20})(e-?[0-9])?|NA|nan|", fullmatch=True),
        min_size=1,
    )
)
def test_storing_numbers_keeps_their_spelling(cells):
    cells = [cell for cell in cells if len(cell) <= 16 or cell.isdigit()] or ["1"]
    assert read(column(*cells), header_row=1, decimal=".").text("x") == cells
