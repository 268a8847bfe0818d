"""Python values, from JSON or a sheet, as text and as Arrow arrays."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time
from typing import Any

import orjson
import pyarrow as pa

from meanmap.tables.spelling.numbers import write_number


def value_text(value: Any) -> str:
    """As a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if value != value else write_number(value)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, list | dict):
        with suppress(TypeError):
            return orjson.dumps(value, default=str).decode() if value else ""
    return str(value)


def cell_text(value: Any) -> str:
    """A number is never open to two readings, so its 1.234 is written 1.2340. A text cell's may be thousands."""
    text = value_text(value)
    return text + "0" if type(value) is float and text[-4:-3] == "." and 1 <= abs(value) < 1000 else text


def array_of(values: Sequence[Any]) -> pa.Array:
    """Numbers, text or lists of numbers if all values are such, and otherwise the text of each."""
    kinds = set(map(type, values)) - {type(None)}
    with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
        if kinds <= {int, float} or kinds == {bool} or kinds == {str}:
            return pa.array(values)
        if kinds == {list} and {type(item) for value in values if value for item in value} <= {int, float}:
            return pa.array([value or None for value in values], pa.list_(pa.float64()))
    return pa.array([cell_text(value).encode(errors="replace") or None for value in values], pa.string())
