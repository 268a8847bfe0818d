"""Finding the header among the first records of a text file or a sheet, below any titles and notes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from meanmap.core.names import fold, listing, match, quote
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.tables.formats.records import Record
from meanmap.tables.formats.scan import Scan
from meanmap.tables.formats.text import count_lines
from meanmap.tables.spelling.dates import read_date
from meanmap.tables.spelling.dialect import Dialect
from meanmap.tables.spelling.numbers import read_number
from meanmap.tables.spelling.vectors import read_vector
from meanmap.tables.withheld import looks_withheld

SAMPLE_RECORDS = 200
_JUDGED_COLUMNS = 40
_LOOK_AHEAD = 30
_UNIT = re.compile(r"\s*(\(.*\)|\[.*\])\s*", re.DOTALL)
_TRAITS = (re.compile(r"\d"), re.compile(r"\s"))  # of ids and of sentences
_GAPS = Dialect().gaps(among_values=True)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    header: list[str] | None  # as written
    required: int  # the cells that every row must have
    first_line: int  # of the data
    omitted: Sequence[str] = ()  # the header's last names, for which no row has a cell; they are not among `names`


def _is_value(cell: str) -> bool:
    """A number, a date or a vector: what no column is likely to be called."""
    if cell.lstrip().startswith("["):
        return read_vector(cell) is not None
    return len(cell) < 60 and (
        any(read_number(cell, mark) is not None for mark in (".", ","))
        or any(read_date(cell, order) is not None for order in ("day_first", "month_first"))
    )


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in _GAPS and not _is_value(cell)


def _at(record: Record, column: int) -> str:
    return record.cells[column].strip() if column < len(record.cells) else ""


class _Body:
    """What data rows look like, judged from the later half of the sample."""

    def __init__(self, rows: Sequence[Record]) -> None:
        late = [row for row in rows[len(rows) // 2 :] if not row.is_comment] or rows[-1:]
        filled = Counter(column for row in late for column, cell in enumerate(row.cells) if cell.strip())
        self.used = sorted(column for column, count in filled.items() if 10 * count > len(late))
        self.judged = sorted({*self.used[:_JUDGED_COLUMNS], *self.used[-2:]})
        self.width = Counter(len(row.cells) for row in late).most_common(1)[0][0]
        self.late = late
        self.seen = cache(lambda column: Counter(fold(_at(row, column)) for row in rows))
        self.numeric = []
        for column in self.judged:
            cells = [cell for row in late[-12:] if (cell := _at(row, column)).lower() not in _GAPS]
            if 2 * sum(map(_is_value, cells)) > len(cells):
                self.numeric.append(column)

    def filled(self, row: Record) -> int:
        return sum(1 for column in self.used if _at(row, column))

    def is_wide(self, row: Record) -> bool:
        """Whether a row spans the table, as a title does not. An index may lack a name."""
        unnamed_index = self.used[:1] == [0] and not _at(row, 0)
        return 2 * self.filled(row) > len(self.used) - unnamed_index

    def words_over_numbers(self, row: Record) -> int:
        """How many numeric columns have a word in this row; 0 if any has a value."""
        cells = [_at(row, column) for column in self.numeric]
        return 0 if any(map(_is_value, cells)) else sum(map(_is_word, cells))

    def recurs(self, row: Record, column: int) -> bool:
        return self.seen(column)[fold(_at(row, column))] > 1

    def stands_out(self, row: Record) -> int:
        """In how many columns a row is unlike those below it, as a header is. 0 if it is like them in any."""
        if any(self.recurs(row, column) for column in self.judged if _at(row, column)):
            return 0

        def is_odd(column: int) -> bool:
            cells = [cell for other in self.late if other is not row and (cell := _at(other, column))]
            lacks = (all(map(trait.search, cells)) and not trait.search(_at(row, column)) for trait in _TRAITS)
            return bool(cells) and (2 * (len(self.seen(column)) - 2) <= self.seen(column).total() - 2 or any(lacks))

        return sum(is_odd(column) for column in self.judged if _is_word(_at(row, column)))

    def could_be_header(self, row: Record) -> bool:
        """Whether a row has a name of its own for each column, but perhaps for an index."""
        names = [_at(row, column) for column in self.used if column or _at(row, 0)]
        return len(set(names) - {""}) == len(names) > 1

    def looks_like_data(self, row: Record) -> bool:
        if not self.numeric:  # only words: a header's do not turn up again below it, unless the whole line does
            again = [column for column in self.judged if _at(row, column) and self.recurs(row, column)]
            common = [column for column in again if self.seen(column)[fold(_at(row, column))] > 3]
            return 2 * len(common) > len(self.judged) and len(again) == len(self.judged)
        cells = [_at(row, column) for column in self.numeric]
        if any(map(_is_word, cells)) or not any(map(_is_value, cells)):
            return False
        # Names can be numbers too: 0, 1, 2 from a data frame, or years beside a column called "country".
        counted = [int(cell) for cell in cells[:_JUDGED_COLUMNS] if cell.isdecimal() and len(cell) < 9]
        in_order = len(counted) > 1 and counted == list(range(counted[0], counted[0] + len(counted)))
        if in_order and len(counted) == sum(map(bool, cells[:_JUDGED_COLUMNS])) and not 0 < counted[0] < 1900:
            return len(counted) < 4 and all(self.recurs(row, column) for column in self.judged)
        words = [column for column in self.judged if column not in self.numeric]
        categories = [column for column in words if 2 * len(self.seen(column)) <= self.seen(column).total()]
        distinct = len(set(cells)) == len(cells)
        return not (distinct and categories and not any(self.recurs(row, column) for column in categories))


def find_layout(records: Sequence[Record], scan: Scan) -> Layout:
    options = scan.options
    rows = [record for record in records if not record.is_blank]
    if not rows:
        raise Refusal("no_rows", "The file is empty. Send a header and at least one row.")
    scan.check_width(max(len(row.cells) for row in rows))
    body = _Body([row for row in rows if row.line >= (options.header_row or 0)] or rows)

    header: Record | None = None
    if options.header_row and options.header is not False:
        header = next((row for row in rows if row.line == options.header_row), None)
        if header is None:
            detail = f"Line {options.header_row} is empty or past the end. `header_row` counts a file's lines from 1."
            raise Refusal("no_header", detail, pointer("options", "header_row"))
    elif options.header is not False:
        named = (row for row in rows if scan.expected and len(match(scan.expected, row.cells)) == len(scan.expected))
        header = next(named, None) or _find_header(rows, body, scan)

    below = [row for row in rows if row.line > header.line] if header else [row for row in rows if not row.is_comment]
    first_line = header.line + 1 + count_lines("".join(header.cells).encode()) if header else (below or rows)[0].line
    if header and not (options.data_row or options.header_row) and _is_second_header(below, body, scan):
        first_line = below[1].line
    elif header and not (options.data_row or options.header_row or scan.expected or body.numeric):
        _warn_of_a_later_header(header, below, body, scan)
    first_line = max(first_line, options.data_row or 0)
    scan.read_as.header, scan.read_as.data_row = header is not None, first_line
    if header is None:
        return Layout(scan.name_columns([""] * body.width), None, body.used[-1] + 1, first_line)

    scan.read_as.header_row = header.line
    cells = list(header.cells)
    if cells[0].startswith("# ") and not cells[0].startswith("# of "):  # as NumPy's savetxt writes a header
        cells[0] = cells[0][2:]
    elif cells[0] == "#" and len(cells) == body.width + 1:
        del cells[0]
    if body.width == len(cells) + 1 == body.used[-1] + 1 and _starts_with_row_names(below, scan):
        cells = ["", *cells]
    required = (
        max(column for column, cell in enumerate(header.cells) if cell.strip()) + 1 + len(cells) - len(header.cells)
    )
    names = scan.name_columns(cells, header.line)
    if options.pad_rows:
        return Layout(names, cells, min(required, 2), first_line)  # a lone cell is more likely a note
    if body.width < required and _omit_last_cells(header, [row for row in below if row.line >= first_line], body, scan):
        return Layout(names[: body.width], cells, body.width, first_line, names[body.width : required])
    return Layout(names, cells, required, first_line)


def _omit_last_cells(header: Record, rows: Sequence[Record], body: _Body, scan: Scan) -> bool:
    """Whether the rows all stop short of the header's last names, as Mechanical Turk's do.

    Not if the header may instead have been split inside a name, or be a title above the real one.
    """
    rows, omitted = [row for row in rows if not row.is_comment], header.cells[body.width :]
    if len(rows) < 2 or body.width < max(2, len(omitted)) or match(scan.expected, omitted):
        return False
    padded = [any(cell.startswith(" ") for cell in row.cells) for row in (header, rows[0])]
    if scan.read_as.separator == " " or padded == [True, False] or body.words_over_numbers(rows[0]):
        return False
    if body.stands_out(rows[0]) and not body.numeric:
        return False
    detail = (
        f"The rows have {body.width:,} cells, fewer than the header, so its last columns were read as missing: "
        f"{listing(omitted)}. If the rows lack other columns than those, correct the header."
    )
    scan.warn("cells_omitted", detail)
    return True


def _starts_with_row_names(rows: Sequence[Record], scan: Scan) -> bool:
    """R gives its row names no header cell. A comma may as well be a stray one, so there they must count from 1."""
    names = [row.cells[0].strip() for row in rows]
    if len(names) < 3:
        return False
    if names[:10] == [str(number) for number in range(1, min(len(names), 10) + 1)]:
        return True
    if scan.read_as.separator not in ("\t", " ") or len(set(names)) < len(names):
        return False
    detail = (
        f"The header lacks one name, so each row's first cell, such as {quote(names[0])}, was taken as its row name. "
        "If that is wrong, complete the header."
    )
    scan.warn("row_names_assumed", detail)
    return True


def _find_header(rows: Sequence[Record], body: _Body, scan: Scan) -> Record | None:
    wide = [row for row in rows if body.is_wide(row) and not (row.is_comment and len(row.cells) < body.width)]
    header = wide[0] if wide else rows[0]
    # Notes and group names can be wide too. A row below them that names more columns is the header.
    filled_lines = {row.line for row in rows if not row.is_comment}
    for row in wide[1:_LOOK_AHEAD]:
        names = {_at(header, column) for column in body.used} - {""}
        fuller = body.filled(row) > len(names) and body.filled(row) >= len(body.used) - 1
        set_apart = row.line - 1 not in filled_lines and body.filled(row) == len(body.used) and row is not rows[-1]
        words = body.words_over_numbers(row)
        named = words and words >= len(body.numeric) - (not _at(row, 0))
        commented_out = header.is_comment and header.cells[0] != "#" and len(rows) > 2
        better = (named and (fuller or set_apart)) or (not body.numeric and commented_out)
        if better and not any(body.recurs(row, column) for column in body.judged if _at(row, column)):
            header = row
        elif body.looks_like_data(row) and body.filled(row) == len(body.used) > 2:
            break

    skipped = [row for row in rows if row.line < header.line and not row.is_comment]
    if scan.options.header is None and body.looks_like_data(header) and (len(rows) > 1 or body.numeric):
        if skipped:
            detail = (
                f"Line {skipped[-1].line} has fewer names than line {header.line} has cells, so the header is unclear. "
                "Set the option `header_row` or `separator`, or `header` to false with `data_row`."
            )
            raise Refusal("ambiguous_header", detail, Place(line=header.line))
        detail = (
            f"Line {header.line} looks like data, so the columns are named column_1, column_2 and so on. "
            "If it is the header, set the option `header` to true."
        )
        scan.warn("no_header", detail)
        return None
    if skipped:
        above = quote(" ".join(skipped[0].cells).strip())
        if not _is_clearly_below_a_title(header, skipped[-1], body, set_apart=header.line - 1 not in filled_lines):
            detail = (
                f"Line {header.line} may be the header, with a title above it ({above}), or it may be data. Set the "
                "option `header_row` to the line that names the columns, and `separator` if it is not "
                f"{quote(scan.read_as.separator or ',')}."
            )
            raise Refusal("ambiguous_header", detail, Place(line=header.line))
        detail = (
            f"Line {header.line} was taken as the header, and what stands above it ({above}) was skipped. "
            "If that is wrong, set the option `header_row`."
        )
        scan.warn("lines_skipped", detail)
    return header


def _is_clearly_below_a_title(header: Record, above: Record, body: _Body, *, set_apart: bool) -> bool:
    if body.could_be_header(above) and not set_apart:
        return False
    if body.numeric:  # it was found not to look like their rows
        return True
    if recurring := [column for column in body.judged if _at(header, column) and body.recurs(header, column)]:
        return recurring == body.judged  # as when two files were joined
    return set_apart or len(above.cells) >= body.width or body.stands_out(header) > 0


def _is_second_header(below: Sequence[Record], body: _Body, scan: Scan) -> bool:
    """Whether the first row under the header holds units, or more names."""
    if len(below) < 2:
        return False
    row = below[0]
    words = body.words_over_numbers(row)
    dashes = not scan.expected and all(not cell.strip(" -") for cell in row.cells)
    if not (words or dashes) or (row.is_comment and len(row.cells) != body.width):
        return False
    if all(_UNIT.fullmatch(cell) or not cell.strip(" -") for cell in row.cells):
        detail = f"Line {row.line} looks like units and was skipped. If it is data, set the option `data_row`."
        scan.warn("units_skipped", detail)
        return True
    named = [column for column in body.numeric if _is_word(cell := _at(row, column)) and not _is_mark(cell, scan)]
    unlike = len(named) > 1 or (named and body.stands_out(row) == len(body.judged) > 1)
    if unlike and not any(body.recurs(row, column) for column in named):
        detail = (
            f"Line {row.line} has words where the rows below have numbers, like a second header or a row of units. "
            f"Set the option `header_row` to {row.line} if it is the header, or `data_row` to where the data starts. "
            "If they mark missing values, list them in `missing`."
        )
        raise Refusal("ambiguous_header", detail, Place(line=row.line))
    return False


def _warn_of_a_later_header(header: Record, below: Sequence[Record], body: _Body, scan: Scan) -> None:
    """Among words alone, a note as wide as the table passes for its header. Too little shows that for a refusal."""
    for row in below[:3] if len(below) >= 8 else ():
        if body.stands_out(row) == len(body.judged) > 1:
            detail = (
                f"Line {header.line} was taken as the header, though line {row.line} looks more like one. "
                "If that is wrong, set the option `header_row`."
            )
            scan.warn("header_assumed", detail)


def _is_mark(cell: str, scan: Scan) -> bool:
    """Whether a word stands in place of a value, in any column."""
    stated = scan.options.missing or ()
    spellings = chain.from_iterable(stated.values()) if isinstance(stated, dict) else stated
    return looks_withheld(cell) or fold(cell) in map(fold, spellings)
