"""JSON: an array of objects or of lists, JSON Lines, or one object that holds the rows or the columns.

Arrays and JSON Lines stream. A nested object becomes columns named `outer.inner`.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, starmap
from typing import Any

import pyarrow as pa

from meanmap.core.json_objects import with_distinct_keys
from meanmap.core.names import listing, match, quote
from meanmap.core.problems import Place, Refusal, TooLarge
from meanmap.tables.formats.grid import tables_of_grid
from meanmap.tables.formats.records import Record
from meanmap.tables.formats.scan import Scan
from meanmap.tables.formats.values import array_of, cell_text, value_text
from meanmap.tables.images import MOST_BYTES, opens_an_image

_TABLE_CELLS, _TABLE_BYTES = 500_000, 16 * 2**20
_LONG_VALUE = 2**20
_GAP = re.compile(r"(?:\s++|```\w*+)*+")
_WRAPPERS = ("rows", "data", "records", "items", "results", "instances")
_without_twins = with_distinct_keys(
    lambda key: Refusal("duplicate_column", f"A JSON object has the key {quote(key)} twice. Rename one of them.")
)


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
    rows, keys, spent = list[dict[str, Any]](), dict[str, Any](), scan.expanded
    for number, record in enumerate(records):
        row = flat_record(record, number, scan.limits.max_json_depth)
        scan.check_width(max(len(keys), len(row)))
        if len(rows) * max(len(keys), len(row), 1) >= _TABLE_CELLS or scan.expanded > spent + _TABLE_BYTES:
            yield _table(rows, keys, scan)
            rows, keys, spent = [], {}, scan.expanded
        rows.append(row)
        keys.update(row)
    yield _table(rows, keys, scan)


def _table(rows: list[dict[str, Any]], keys: Iterable[str], scan: Scan) -> pa.Table:
    names = scan.name_columns(key.encode(errors="replace").decode() for key in keys)
    arrays = [array_of([row.get(key) for row in rows]) for key in keys]
    scan.quoted.update(name for name, array in zip(names, arrays, strict=True) if pa.types.is_string(array.type))
    return pa.table(arrays, names=names)


def flat_record(record: Any, row: int, depth: int) -> dict[str, Any]:
    if not isinstance(record, dict):
        detail = f'Row {row} is {quote(type(record).__name__)}, not an object. Write each row as {{"column": value}}.'
        raise Refusal("row_not_an_object", detail, Place(row=row))
    if {dict, list}.isdisjoint(map(type, record.values())):
        return record
    level, levels = [record], 0
    while level:
        if (levels := levels + 1) > depth:
            raise _too_deep(depth, Place(row=row))
        inside = chain.from_iterable(item.values() if isinstance(item, dict) else item for item in level)
        level = [item for item in inside if type(item) in (dict, list)]
    return _without_twins(list(_leaves(record, "")))


def _leaves(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _too_deep(depth: int, place: Place) -> Refusal:
    return Refusal("json_too_deep", f"The JSON is nested more than {depth} levels deep. Flatten it.", place)


class _Reader:
    """Takes one JSON value after another from a stream of UTF-8."""

    def __init__(self, blocks: Iterator[bytes], scan: Scan) -> None:
        self.blocks, self.scan, self.limits = blocks, scan, scan.limits
        self.text, self.at, self.line = "", 0, 1
        self.decode = json.JSONDecoder(object_pairs_hook=_without_twins, strict=False).raw_decode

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
            if self.at < len(self.text) or not self._extend():
                return self.text[self.at : self.at + 1]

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
                raise _too_deep(self.limits.max_json_depth, Place(line=self.line_at(0))) from None
            except ValueError:
                raise self.invalid("a number has too many digits") from None
            else:
                return value

    def line_at(self, offset: int) -> int:
        return self.line + self.text.count("\n", 0, self.at + offset)

    def invalid(self, cause: str, offset: int = 0) -> Refusal:
        line = self.line_at(offset)
        detail = f"Line {line} is not valid JSON: {cause[0].lower()}{cause[1:]}. Correct it, or send the whole file."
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
    yield from [first] if reader.peek() or not isinstance(first, dict) else _unwrapped(first, reader.scan)
    while reader.take(",") or reader.peek():
        if reader.peek() not in (",", ""):
            yield reader.value()


def _unwrapped(document: dict[str, Any], scan: Scan) -> Iterable[Any]:
    """The rows of a file that is one object: under a key, or in one of the layouts that data frames write."""
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list) and dict not in map(type, data):
        for row, cells in enumerate(data):
            if not isinstance(cells, list) or len(cells) != len(names):
                detail = f"Row {row} of `data` is not a list of {len(names)} values, one for each of `columns`."
                raise Refusal("ragged_row", detail, Place(row=row))
        return (_without_twins(list(zip(map(value_text, names), cells, strict=True))) for cells in data)
    values = list(document.values())
    all_lists, all_objects = (set(map(type, values)) == {kind} for kind in (list, dict))
    if all_objects and (rows := _indexed_rows(document)) is not None:
        return rows
    leaves = flat_record(document, 0, scan.limits.max_json_depth)
    if scan.expected and not all_lists and len(match(scan.expected, leaves)) == len(scan.expected):
        return [document]
    tables = {
        key: value
        for key, value in leaves.items()
        if isinstance(value, list) and (value or key in _WRAPPERS) and all(type(row) is dict for row in value)
    }
    in_columns = all_lists and len(set(map(len, values))) == 1 and len(tables) < len(values)
    if tables and not (in_columns and tables.keys().isdisjoint(_WRAPPERS)):
        chosen = max(tables, key=lambda key: (key in _WRAPPERS, len(tables[key])))
        if others := [key for key in tables if key != chosen]:
            scan.warn("rows_assumed", f"The rows under {quote(chosen)} were read, and not {listing(others)}.")
        return list(tables[chosen])
    if all_lists:
        if not in_columns:
            raise Refusal("ragged_row", "The columns differ in length. Give each the same number of values.")
        return (dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True))
    if all_objects and len(values) > 1 and all(value.keys() == values[0].keys() for value in values):
        detail = (
            "The file is an object of objects, and nothing shows which of their keys name rows and which columns. "
            'Send an array of rows, as pandas writes with orient="records".'
        )
        raise Refusal("ambiguous_json", detail)
    return [document]


def _indexed_rows(document: dict[str, dict[str, Any]]) -> Iterable[Any] | None:
    """The rows of an object of objects, if the outer or the inner keys are row numbers."""
    first = next(iter(document.values()))
    if all(key.isdecimal() for key in document) and not all(key.isdecimal() for key in first):
        return document.values()
    if first and all(key.isdecimal() for key in islice(first, 100)):
        index = dict.fromkeys(chain.from_iterable(document.values()))
        return ({name: column.get(key) for name, column in document.items()} for key in index)
    return None
