"""JSON: an array of objects or of lists, JSON Lines, or one object that holds the rows or the columns.

Arrays and JSON Lines stream. A nested object becomes columns named `outer.inner`.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, starmap
from typing import Any

import pyarrow as pa

from meanmap.core.problems import Place, Refusal, TooLarge
from meanmap.tables.formats.documents import flat_record, rows_of_document, too_deep, without_twins
from meanmap.tables.formats.grid import tables_of_grid
from meanmap.tables.formats.records import Record
from meanmap.tables.formats.scan import Scan
from meanmap.tables.formats.values import array_of, cell_text
from meanmap.tables.images import MOST_BYTES, opens_an_image

_TABLE_CELLS, _TABLE_BYTES = 500_000, 16 * 2**20
_LONG_VALUE = 2**20
_GAP = re.compile(r"(?:\s++|```\w*+|(?:#|//)[^\r\n]*+[\r\n])*+")
_UNFINISHED = re.compile(r"(?:(?:#|//)[^\r\n]*+|/)?\Z")  # nothing, or a comment that may go on in the next block
_OPENING = re.compile(rb'(?:\s++|```\w*+|(?:#|//)[^\r\n]*+)*+(?:\{\s*["}]|\[\s*[\[{\]])')
# A line that opens an object and ends as JSON does. A JSON cell in a table is quoted, or has a separator beside it.
_LATER_OPENING = re.compile(rb'^(?=[^\t\n]*[\[\]{},] *+\r?$)\[?\s*+\{\s*+"[^"\n]*+"\s*+:', re.MULTILINE)


def looks_like(head: bytes) -> bool:
    """JSON below a title counts too, and is then refused by line: as CSV, it would be split at its commas."""
    return bool(_OPENING.match(head) or _LATER_OPENING.search(head, 0, 8192))


def read_json(blocks: Iterator[bytes], scan: Scan) -> Iterator[pa.Table]:
    records = _records(_Reader(blocks, scan))
    first = list(islice(records, 1))
    read = _tables_of_lists if first and isinstance(first[0], list) else tables_of_records
    yield from read(chain(first, records), scan)


def _tables_of_lists(rows: Iterable[Any], scan: Scan) -> Iterator[pa.Table]:
    """Each row is a list, and the first is usually the header."""

    def record(row: int, values: Any) -> Record:
        if not isinstance(values, list):
            detail = f"Row {row} is not a list, as the first is. Write every row in the same way."
            raise Refusal("ragged_row", detail, Place(row=row))
        flat_record({"": values}, row, scan.limits.max_json_depth)  # for its check of the depth
        return Record(row + 1, [cell_text(value).encode(errors="replace").decode() for value in values])

    return tables_of_grid(starmap(record, enumerate(rows)), scan)


def tables_of_records(records: Iterable[Any], scan: Scan) -> Iterator[pa.Table]:
    scan.read_as.format = "json"
    return (pa.table(columns) for columns, _ in columns_of_records(records, scan))


def columns_of_records(records: Iterable[Any], scan: Scan) -> Iterator[tuple[dict[str, pa.Array], int]]:
    """Some rows at a time, with their number."""
    rows, keys, spent = list[dict[str, Any]](), dict[str, Any](), scan.expanded
    for number, record in enumerate(records):
        row = flat_record(record, number, scan.limits.max_json_depth)
        scan.check_width(max(len(keys), len(row)))
        if len(rows) * max(len(keys), len(row), 1) >= _TABLE_CELLS or scan.expanded > spent + _TABLE_BYTES:
            yield _columns(rows, keys, scan), len(rows)
            rows, keys, spent = [], {}, scan.expanded
        rows.append(row)
        keys.update(row)
    yield _columns(rows, keys, scan), len(rows)


def _columns(rows: list[dict[str, Any]], keys: Iterable[str], scan: Scan) -> dict[str, pa.Array]:
    names = scan.name_columns(key.encode(errors="replace").decode() for key in keys)
    columns = {name: array_of([row.get(key) for row in rows]) for name, key in zip(names, keys, strict=True)}
    scan.quoted.update(name for name, values in columns.items() if pa.types.is_string(values.type))
    return columns


class _Reader:
    """Takes one JSON value after another from a stream of UTF-8."""

    def __init__(self, blocks: Iterator[bytes], scan: Scan) -> None:
        self.blocks, self.scan, self.limits = blocks, scan, scan.limits
        self.text, self.at, self.line = "", 0, 1
        self.decode = json.JSONDecoder(object_pairs_hook=without_twins, strict=False).raw_decode

    def _extend(self) -> bool:
        """Double what is held, so that parsing one long value again and again stays linear."""
        held = len(self.text) - self.at
        if held > self.limits.max_body_bytes:
            raise self._too_large()
        more, size = [], 0
        for block in self.blocks:
            more.append(block.decode())
            if (size := size + len(block)) >= min(held, self.limits.max_body_bytes + 1 - held):
                break
        self.line += self.text.count("\n", 0, self.at)
        self.text, self.at = "".join([self.text[self.at :], *more]), 0
        # Parsed, a list or an object takes 64 bytes or more, however short its text.
        if held > _LONG_VALUE and 64 * (self.text.count("[") + self.text.count("{")) > self.limits.max_body_bytes:
            raise self._too_large()
        return bool(more)

    def _too_large(self) -> TooLarge:
        detail = (
            f"The JSON value that starts in line {self.line_at(0)} is too large. Send an array of rows, or JSON Lines."
        )
        return TooLarge("json_too_large", detail)

    def peek(self) -> str:
        """The next character that is not padding, or nothing at the end."""
        while True:
            self.at = _GAP.match(self.text, self.at).end()  # type: ignore[union-attr]
            if not _UNFINISHED.match(self.text, self.at):
                return self.text[self.at]
            if not self._extend():
                return ""

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self.at += found
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, self.at = self.decode(self.text, self.at)
            except json.JSONDecodeError as error:
                offset = error.pos - self.at
                in_string = error.msg.startswith("Unterminated")
                is_image = opens_an_image(self.text[error.pos + 1 : error.pos + 100])
                longest = 2 * MOST_BYTES if is_image else 6 * self.limits.max_cell_bytes  # as \u0000 escapes
                if in_string and len(self.text) - error.pos > longest:
                    raise self.scan.long_cell(Place(line=self.line_at(offset))) from None
                cut_short = in_string or error.pos > len(self.text) - 16
                if not (cut_short and self._extend()):
                    raise self.invalid(error.msg.removesuffix(" at").removesuffix(" starting"), offset) from None
            except RecursionError:
                raise too_deep(self.limits.max_json_depth, Place(line=self.line_at(0))) from None
            except ValueError:
                raise self.invalid("a number has too many digits") from None
            else:
                return value

    def line_at(self, offset: int) -> int:
        return self.line + self.text.count("\n", 0, self.at + offset)

    def invalid(self, cause: str, offset: int = 0) -> Refusal:
        line = self.line_at(offset)
        detail = (
            f"Line {line} is not valid JSON: {cause[0].lower()}{cause[1:]}. Correct or remove it, or send the whole "
            "file. If the file is not JSON, set the option `format`."
        )
        return Refusal("invalid_json", detail, Place(line=line))


def _records(reader: _Reader) -> Iterator[Any]:
    if reader.take("["):
        while not reader.take("]"):
            yield reader.value()
            if not reader.take(",") and reader.peek() != "]":
                raise reader.invalid("expecting ',' or ']'")
        if reader.peek():
            raise reader.invalid("more follows the end of the array")
        return
    first = reader.value()
    yield from [first] if reader.peek() or not isinstance(first, dict) else rows_of_document(first, reader.scan)
    while reader.take(",") or reader.peek():
        if reader.peek() not in (",", ""):
            yield reader.value()
