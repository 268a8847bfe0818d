"""From rows of text cells to a table: what delimited files and sheets share once the header is known."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.names import STRAY_BOM, fold, quote
from meanmap.core.problems import Place, Refusal
from meanmap.tables.formats.header import SAMPLE_RECORDS, Layout, find_layout
from meanmap.tables.formats.records import Record
from meanmap.tables.formats.scan import Scan

_TABLE_CELLS = 500_000
_PADDING = " \t\xa0" + STRAY_BOM
_TOTALS = {"total", "totals", "total:", "grand total", "sum", "summe", "gesamt"}


def tables_of_grid(records: Iterator[Record], scan: Scan) -> Iterator[pa.Table]:
    """Rows that come ready split into cells, with the header somewhere among the first."""
    sample = list(islice(records, SAMPLE_RECORDS + (scan.options.header_row or 0)))
    layout = find_layout(sample, scan)
    rows = (record for record in chain(sample, records) if record.line >= layout.first_line)
    while some := list(islice(rows, max(1, _TABLE_CELLS // len(layout.names)))):
        if scan.read_as.format == "xlsx":  # shared strings are written out here
            scan.spend(sum(len(cell) for record in some for cell in record.cells))
        yield without_filler(table_of(some, layout, scan), layout, scan)


def table_of(records: Iterable[Record], layout: Layout, scan: Scan) -> pa.Table:
    width = len(layout.names)
    flat: list[str] = []
    footnote, after_gap = None, False
    for record in records:
        cells = record.cells
        if len(cells) != width or footnote:
            if record.is_blank:
                after_gap = True
                continue
            if record.is_comment and len(cells) != width:
                if len(cells) > 1:
                    detail = f"Line {record.line} starts with # and was skipped. If it is a row, correct its cells."
                    scan.warn("comment_skipped", detail)
                continue
            if after_gap and len(cells) == 1 and layout.required > 1:
                footnote = footnote or record
                continue
            too_long = any(cell.strip() for cell in cells[width:]) and cells != layout.header
            if footnote or len(cells) < layout.required or too_long:
                raise _ragged(footnote or record, layout, scan)
            cells = (cells + [""] * width)[:width]
        flat += cells
        after_gap = False
    if footnote:
        detail = f"What stands below the table from line {footnote.line} ({quote(footnote.cells[0])}) was skipped."
        scan.warn("footnote_skipped", detail)
    text = pa.array(flat, pa.string())
    text = pc.if_else(pc.equal(text, ""), None, text)
    return pa.table([text.take(np.arange(column, len(flat), width)) for column in range(width)], names=layout.names)


def _ragged(record: Record, layout: Layout, scan: Scan) -> Refusal:
    width, found = len(layout.names), len(record.cells)
    remedy = "Put quotes around a cell that holds the separator" if found > width else "Complete or remove the line"
    detail = (
        f"Line {record.line} has {found:,} cell{'s' * (found != 1)} where the table has {width:,}. "
        f"{remedy}, or check the options `separator` and `header_row`."
    )
    if scan.read_as.format == "xlsx":
        detail = f"Row {record.line} of the sheet has a value outside the table's {width:,} columns. Name or clear it."
    elif scan.read_as.format == "json":
        detail = f"List {record.line} has {found:,} values where the table has {width:,}. Write null for a missing one."
    if found <= width + len(layout.omitted) and not scan.options.pad_rows:
        detail += " If rows may leave out their last cells, set the option `pad_rows`."
    return Refusal("ragged_row", detail, Place(line=record.line))


def without_filler(table: pa.Table, layout: Layout, scan: Scan) -> pa.Table:
    """Without empty rows, and without the repeated headers that joining files leaves.

    In a prediction an empty row stays, since dropping it would shift every answer after it.
    """
    if table.num_rows and table.num_columns > 1 and fold(last := table[0][-1].as_py() or "") in _TOTALS:
        scan.warn(
            "totals_row", f"A row starts with {quote(last)}. It was read as data; if it sums the others, remove it."
        )
    filler = np.zeros(0, int) if scan.expected else _empty_rows(table)
    if table.num_columns == 1:  # empty lines never get here, so a null was written as "", to stand for a row
        filler = filler[table[0].take(filler).is_valid().to_numpy()]
    if layout.header and table.num_columns > 1 and len(repeats := _rows_equal_to(table, layout.header)):
        scan.warn("header_repeated", "The header turns up again among the rows, and those lines were skipped.")
        filler = np.concatenate([filler, repeats])
    for name in layout.omitted:
        table = table.append_column(name, pa.nulls(table.num_rows, pa.string()))
    if not len(filler):
        return table
    keep = np.ones(table.num_rows, bool)
    keep[filler] = False
    return table.filter(keep)


def rows_to_answer(table: pa.Table, scan: Scan) -> int:
    """A prediction table's length without the rows of bare separators at its end."""
    if scan.read_as.format != "csv" or table.num_columns < 2:
        return len(table)
    return int(np.setdiff1d(np.arange(len(table)), _empty_rows(table)).max(initial=-1)) + 1


def warn_of_unanswered(count: int, scan: Scan) -> None:
    if count:
        scan.warn("empty_rows_skipped", f"The last {count:,} rows are bare separators, and got no answer.")


def _empty_rows(table: pa.Table) -> np.ndarray:
    return _rows_equal_to(table, [""] * table.num_columns)


def _rows_equal_to(table: pa.Table, cells: list[str]) -> np.ndarray:
    rows = None
    for position in reversed(range(table.num_columns)):
        text = table[position] if rows is None else table[position].take(rows)
        cell = cells[position].strip()
        same = pc.equal(pc.utf8_trim(text, _PADDING), cell).fill_null(not cell)
        found = np.flatnonzero(same.to_numpy())
        rows = found if rows is None else rows[found]
        if not len(rows):
            break
    return np.asarray(rows)
