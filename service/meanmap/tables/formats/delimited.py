"""CSV and its relatives. We find the dialect; pyarrow reads every regular block, with all cells as text."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from meanmap.core.matrix import Ints
from meanmap.core.names import quote
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.tables.formats.grid import table_of, without_filler
from meanmap.tables.formats.header import SAMPLE_RECORDS, Layout, find_layout
from meanmap.tables.formats.records import BadQuote, Record, split_records
from meanmap.tables.formats.scan import Scan
from meanmap.tables.formats.text import LINE_CELLS, count_lines, whole_lines
from meanmap.tables.options import Decimal
from meanmap.tables.spelling.numbers import read_number

_SEPARATORS = "\t;|,"  # where two fit equally well, the earlier is less likely to be part of a cell
_SEP_LINE = re.compile(rb'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_SAMPLE_CELLS, _JUDGED_CELLS = 50_000, 1000
_COLUMNS_PER_BLOCK = 4096  # a wider table is read several blocks at a time, as each column has a fixed cost in each
_WORTH_HALVING = 4096  # bytes per column; Arrow spends as long on each half of a shorter one as on the whole
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)")


def read_delimited(blocks: Iterator[bytes], scan: Scan) -> Iterator[pa.Table]:
    lines = whole_lines(blocks, scan)
    line, head = next(((line, block) for line, block in lines if not block.isspace()), (1, b""))
    separator = scan.options.separator
    if stated := _SEP_LINE.match(head):
        separator, head = separator or stated[1].decode("ascii", "ignore"), head[stated.end() :]
    blank = len(head) - len(head.lstrip(b"\r\n"))
    line, head = line + count_lines(head[:blank]), head[blank:]
    text = head.decode()
    scan.read_as.separator = separator = separator or _find_separator(text, scan)
    try:
        layout = find_layout(_sample(text, separator, line, scan), scan)
    except BadQuote as error:
        raise _bad_quote(error.line) from None
    lines = _joined(chain([(line, head)], lines), 1 + len(layout.names) // _COLUMNS_PER_BLOCK)
    del head, text

    open_record = b""  # the start of a record whose quoted cell goes on in the next block
    for line, block in lines:
        line, block = _from_line(line - count_lines(open_record), open_record + block, layout.first_line)
        literal = separator == "\t" and not open_record and _quotes_are_text(block, len(layout.names))
        if literal:
            scan.warn("quotes_kept", "Each line is a whole row and its quotes do not pair up, so they count as text.")
        if (table := _read_regular(block, separator, layout, quoted=b'"' in block and not literal)) is not None:
            open_record = b""
        else:
            table, open_record = _read_irregular(block, separator, line, layout, scan)
        if open_record:
            open_line = line + count_lines(block) - count_lines(open_record)
            if len(open_record) > LINE_CELLS * scan.limits.max_cell_bytes:
                raise _bad_quote(open_line)
        yield without_filler(table, layout, scan)
    if open_record:
        raise _bad_quote(open_line)


def _joined(lines: Iterator[tuple[int, bytes]], count: int) -> Iterator[tuple[int, bytes]]:
    """So many blocks at a time, with the number of their first line."""
    for line, block in lines:
        yield line, b"".join([block, *(more for _, more in islice(lines, count - 1))])


def _from_line(line: int, block: bytes, first: int) -> tuple[int, bytes]:
    start = 0
    while line < first and (found := _LINE.match(block, start)):
        line, start = line + 1, found.end()
    return line, block[start:]


def _sample(text: str, separator: str, line: int, scan: Scan) -> list[Record]:
    """The first records that are not empty. Raises BadQuote only if it leaves none."""
    sample, cells = list[Record](), 0
    start = scan.options.header_row or scan.options.data_row or 0
    try:
        for record in islice(split_records(text, separator, line, scan.limits.max_columns), 20_000):
            if not record.is_blank:
                sample.append(record)
                cells += len(record.cells)
            enough = len(sample) >= SAMPLE_RECORDS or (cells > _SAMPLE_CELLS and len(sample) >= 10)
            if enough and record.line > start + 8 * bool(start):
                break
    except BadQuote:
        if not sample:
            raise
    return sample


class _Fit(NamedTuple):
    """How well a separator splits the first lines."""

    score: float
    width: int
    throughout: bool  # it splits every line, and the first is a header for the rest
    is_doubtful: bool  # it leaves the first line whole, and finds no number below


def _find_separator(text: str, scan: Scan) -> str:
    """The one by which most lines, the first of them included, have the same number of cells."""
    fits = {mark: fit for mark in _SEPARATORS if (fit := _fit(text, mark, scan))}
    if not fits:
        return " " if _fit(text, " ", scan) else ","
    best = max(fits, key=lambda mark: fits[mark].score)
    for rival in (mark for mark, fit in fits.items() if fit.throughout and mark != best):
        if fits[best].is_doubtful:  # it is merely part of a cell in each row
            return rival
        # Cells seldom hold tabs, and decimal commas would give one more cell at most.
        if best != "\t" and fits[rival].width > fits[best].width + 1:
            detail = (
                f"The rows have {fits[best].width} cells if they are separated by {quote(best)}, and "
                f"{fits[rival].width} if by {quote(rival)}. Set the option `separator`."
            )
            raise Refusal("ambiguous_separator", detail, pointer("options", "separator"))
    return best


def _fit(text: str, separator: str, scan: Scan) -> _Fit | None:
    if separator not in text[:200_000]:
        return None
    try:
        rows = [row.cells for row in _sample(text, separator, 1, scan) if not row.is_comment]
    except BadQuote:
        return None
    if not (widths := Counter(len(row) for row in rows if len(row) > 1)):
        return None
    width, alike = widths.most_common(1)[0]
    share, first = alike / len(rows), rows[0]
    # A header has as many cells as the rows, and no number among them; "1,5" split at its comma has none such.
    headed = any(max(width - 1, 2) <= len(row) <= width and not _has_number(row) for row in rows[:30])
    if separator == " ":
        if share < 0.9 or len(rows) < 2 or not all(map(_has_number, rows[1:][-10:])):
            return None
    elif share < 0.5 and len(first) == 1 and not (headed and alike > 1 and len(rows[-1]) == width):
        return None
    quotes_left = any('"' in cell for row in rows[:5] for cell in row)
    regular = widths.total() == len(rows) > 2 and alike >= 0.9 * (len(rows) - 1) and not quotes_left
    return _Fit(
        score=share + 0.5 * headed - 0.25 * quotes_left + 0.1 * min(len(rows), 10),
        width=width,
        throughout=regular and len(first) >= width and not _has_number(first),
        is_doubtful=len(first) == 1 and not any(_has_number(row, (".", ",")) for row in rows[-10:]),
    )


def _has_number(cells: list[str], marks: tuple[Decimal, ...] = (".",)) -> bool:
    return any(read_number(cell, mark) is not None for cell in cells[:_JUDGED_CELLS] for mark in marks)


def _read_regular(block: bytes, separator: str, layout: Layout, *, quoted: bool) -> pa.Table | None:
    """None unless the block is whole, well-formed records of the table's width, which pyarrow reads as we would."""
    if separator == " " and (b"  " in block or b" \n" in block or b"\n " in block or b" \r" in block):
        return None
    if quoted and not _quotes_are_regular(block, separator):
        return None
    halves = len(block) > max(2**20, _WORTH_HALVING * len(layout.names))
    with suppress(pa.ArrowInvalid):
        return csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(column_names=layout.names, block_size=len(block) // (1 + halves) + 1, use_threads=halves),
            csv.ParseOptions(delimiter=separator, quote_char=quoted and '"', newlines_in_values=quoted),
            csv.ConvertOptions(
                column_types=dict.fromkeys(layout.names, pa.string()),
                check_utf8=False,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    return None


def _quotes_are_text(block: bytes, width: int) -> bool:
    """Many tab-separated files quote nothing. There a cell that starts with a quote must not swallow the next rows."""
    if width < 2 or b'"' not in block or b'\\"' in block:
        return False
    data = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))

    def in_each_line(mark: str) -> Ints:
        return np.diff(np.searchsorted(np.flatnonzero(data == ord(mark)), ends), prepend=0)

    if not (in_each_line('"') % 2).any():
        return False
    empty = np.diff(ends, prepend=-1) <= 1 + (data[ends - 1] == ord("\r"))
    return bool(((in_each_line("\t") == width - 1) | empty).all())


def _quotes_are_regular(block: bytes, separator: str) -> bool:
    """Whether the quotes pair up, each pair around a whole cell or beside another pair."""
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    border = np.zeros(256, bool)
    border[list(f'{separator}"\r\n'.encode())] = True
    # Before a quote at the very start this finds the block's last byte, which is a line end.
    return bool(len(quotes) % 2 == 0 and border[data[quotes[::2] - 1]].all() and border[data[quotes[1::2] + 1]].all())


def _read_irregular(block: bytes, separator: str, line: int, layout: Layout, scan: Scan) -> tuple[pa.Table, bytes]:
    """The whole records of a block, and the bytes of one that is left open."""
    text, rest = block.decode(), b""

    def records() -> Iterator[Record]:
        nonlocal rest
        try:
            yield from split_records(text, separator, line, scan.limits.max_columns)
        except BadQuote as error:
            if not error.still_open:
                raise _bad_quote(error.line) from None
            rest = text[error.start :].encode()

    return table_of(() if block.isspace() else records(), layout, scan), rest


def _bad_quote(line: int) -> Refusal:
    detail = f'A quote that opens in line {line} is not closed at the end of a cell. Write a quote inside a cell as "".'
    return Refusal("unclosed_quote", detail, Place(line=line))
