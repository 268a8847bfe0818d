"""A stored dataset as a file, a piece at a time."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from meanmap.core.limits import MIB
from meanmap.tables.cells import Cells, as_text
from meanmap.tables.frame import Frame, own_values
from meanmap.tables.parts import columns_of
from meanmap.tables.profile import Column
from meanmap.tables.spelling.dates import as_timestamps
from meanmap.tables.spelling.dialect import TRUTH_VALUES
from meanmap.tables.spelling.numbers import EXACT_INTEGERS
from meanmap.tables.spelling.strings import as_mask, matches, raw_bytes

_SLICE_BYTES, _LEAST_ROWS = 4 * MIB, 64
_FORMULA = r"^(?:[\t\r\n]|[\s\p{Z}\x{feff}]*[-=+@＝＋－＠])"
_TO_QUOTE = '[",;\t\r\n]'  # a spreadsheet may split at ; and tabs too
_TO_QUOTE_ALONE = '[",;\t\r\n| ]'  # with no comma in the file, any of these could pass for its separator
_NUMBER = r"^ *[+-]?[0-9.][0-9.,]*(?:[eE][+-]?[0-9]+)?%? *$"


def export_csv(frame: Frame) -> Iterator[bytes]:
    """UTF-8. Text that a spreadsheet would run as a formula gets an apostrophe before it; numbers never do."""
    yield csv_lines(pa.array([name]) for name in frame.profile.by_name)
    for table in _slices(frame):
        yield csv_lines(map(own_values, frame.profile.columns, columns_of(table, frame.profile.by_name)))


def _slices(frame: Frame) -> Iterator[pa.Table]:
    """A whole part as text would take several times its size."""
    for table in frame.tables():
        length = max(_LEAST_ROWS, len(table) * _SLICE_BYTES // max(table.nbytes, 1))
        yield from (table.slice(start, length) for start in range(0, len(table), length))


def csv_of(names: Sequence[str], columns: Iterable[Sequence[Any]]) -> bytes:
    """A small table of Python values, as `export_csv` would write it."""
    return csv_lines(pa.array([name]) for name in names) + csv_lines(map(pa.array, columns))


def unguarded(cell: str) -> str:
    """A cell of a CSV download, without the apostrophe that `export_csv` may have put before it."""
    return cell[1:] if cell.startswith("'") and matches(pa.array([cell[1:]]), _FORMULA)[0] else cell


def _cells(values: pa.Array, to_quote: str) -> pa.Array:
    text = as_text(values).fill_null("")
    if pa.types.is_primitive(values.type):
        return text
    if (risky := matches(text, _FORMULA) & ~matches(text, _NUMBER)).any():
        text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    if (special := matches(text, to_quote)).any():
        text = pc.if_else(
            special, pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', ""), text
        )
    return text


def csv_lines(columns: Iterable[pa.Array]) -> bytes:
    """Readers skip an empty line, or one of bare commas. So a row with no value is `""`, or starts with `NA`."""
    first, *others = columns
    cells = [_cells(values, _TO_QUOTE if others else _TO_QUOTE_ALONE) for values in (first, *others)]
    lines = pc.binary_join_element_wise(*cells, ",")
    if (empty := as_mask(pc.equal(pc.binary_length(lines), len(others)))).any():
        lines = pc.if_else(empty, "NA" + "," * len(others) if others else '""', lines)
    return raw_bytes(pc.binary_join_element_wise(lines, "\n", ""))[1].tobytes()


def export_parquet(frame: Frame) -> Iterator[bytes]:
    sink, writer = io.BytesIO(), None
    for stored in frame.tables():
        columns = map(_typed, frame.profile.columns, columns_of(stored, frame.profile.by_name))
        table = pa.table(list(columns), names=list(frame.profile.by_name))
        writer = writer or pq.ParquetWriter(sink, table.schema)
        writer.write_table(table)
        yield sink.getvalue()
        sink.seek(0)
        sink.truncate()  # the writer keeps its own count of the bytes
    if writer:
        writer.close()
    yield sink.getvalue()


def _typed(column: Column, cells: Cells) -> pa.Array:
    moments = column.moments(column.type)
    if column.type == "boolean":
        truths = [TRUTH_VALUES.get(cells.dialect.level(cell) or "") for cell in cells.distinct.to_pylist()]
        return pa.array(truths, pa.float64()).cast(pa.bool_()).take(cells.codes)
    if moments and not (column.misfits(column.type) or column.quoted):
        if column.type == "date":
            return as_timestamps(cells.dates()).cast(pa.date32() if moments.whole else pa.timestamp("us"))
        if column.type == "number" and column.respelt and max(-moments.low, moments.high) < EXACT_INTEGERS:
            return pa.array(cells.numbers(), from_pandas=True).cast(pa.int64() if moments.whole else pa.float64())
    return own_values(column, cells)
