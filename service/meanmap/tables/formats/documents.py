"""Parsed JSON as flat rows: nested objects, and the layouts in which one object holds a whole table."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from typing import Any

from meanmap.core.json_objects import with_distinct_keys
from meanmap.core.names import listing, match, quote
from meanmap.core.problems import Place, Refusal
from meanmap.core.validation_errors import validated
from meanmap.tables.formats.scan import Scan, unsupported
from meanmap.tables.formats.values import value_text
from meanmap.tables.options import ReadOptions

_WRAPPERS = ("rows", "data", "records", "items", "results", "instances", "dataframe_records")
_ENVELOPES = ("dataframe_split", "inputs", "input_data", "data", "result")  # MLflow's, Azure ML's, and any API's
_SPLIT = list(product(("columns", "fields", "headers"), ("data", "rows", "values")))
TABLE_KEYS = ("columns", "instances", "dataframe_records", "dataframe_split", "inputs", "input_data")  # other servers'

without_twins = with_distinct_keys(
    lambda key: Refusal("duplicate_column", f"A JSON object has the key {quote(key)} twice. Rename one of them.")
)


def flat_record(record: Any, row: int, depth: int) -> dict[str, Any]:
    if not isinstance(record, dict):
        detail = f'Row {row} is {quote(type(record).__name__)}, not an object. Write each row as {{"column": value}}.'
        raise Refusal("row_not_an_object", detail, Place(row=row))
    if {dict, list}.isdisjoint(map(type, record.values())):
        return record
    level, levels = [record], 0
    while level:
        if (levels := levels + 1) > depth:
            raise too_deep(depth, Place(row=row))
        inside = chain.from_iterable(item.values() if isinstance(item, dict) else item for item in level)
        level = [item for item in inside if type(item) in (dict, list)]
    return without_twins(list(_leaves(record, "")))


def _leaves(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def too_deep(depth: int, place: Place) -> Refusal:
    return Refusal("json_too_deep", f"The JSON is nested more than {depth} levels deep. Flatten it.", place)


def rows_of_document(document: dict[str, Any], scan: Scan) -> Iterable[Any]:
    """The rows of a file that is one object: under a key, or in one of the layouts that data frames write."""
    if _is_request(document):
        flat_record(document | {"rows": None}, 0, scan.limits.max_json_depth)  # for its check of the depth
        stated = (document.get("options") or {}) | scan.options.model_dump(exclude_unset=True)
        scan.options, scan.supervision = validated(ReadOptions, stated), document.get("supervision")
        return list(document["rows"])
    if "concat" in document and document.keys() <= {"concat", "supervision", "options"}:
        raise unsupported("a request to join datasets", "Send it as the request's body, and not as a file.")
    enclosed = [each for each in map(document.get, _ENVELOPES) if isinstance(each, dict)]
    for each in (document, *enclosed):
        if (rows := _split_rows(each)) is not None:
            return rows
    values = list(document.values())
    all_lists, all_objects = (set(map(type, values)) == {kind} for kind in (list, dict))
    if all_objects and (rows := _indexed_rows(document)) is not None:
        return rows
    leaves = flat_record(document, 0, scan.limits.max_json_depth)
    if not all_lists and _has_inputs(leaves, scan):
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
    for each in enclosed:
        if set(map(type, each.values())) == {list} or _has_inputs(each, scan):
            return rows_of_document(each, scan)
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


def _has_inputs(row: dict[str, Any], scan: Scan) -> bool:
    return 0 < len(scan.expected) == len(match(scan.expected, row))


def _is_request(document: dict[str, Any]) -> bool:
    """Whether it is the JSON form of an upload, which was saved and is now sent as a file."""
    supervision, options = document.get("supervision"), document.get("options") or {}
    if not (isinstance(document.get("rows"), list) and isinstance(options, dict)):
        return False
    return isinstance(supervision, dict) or bool(options and options.keys() <= ReadOptions.model_fields.keys())


def _split_rows(document: dict[str, Any]) -> Iterable[Any] | None:
    """The rows of an object that has the columns' names under one key, and a list for each row under another."""
    for header, key in _SPLIT:
        names, data = document.get(header), document.get(key)
        if not (isinstance(names, list) and isinstance(data, list)) or dict in map(type, data):
            continue
        if (header, key) != _SPLIT[0] and not (data and isinstance(data[0], list) and len(data[0]) == len(names)):
            continue  # they may be two columns of those names
        for row, cells in enumerate(data):
            if not isinstance(cells, list) or len(cells) != len(names):
                detail = f"Row {row} of `{key}` is not a list of {len(names)} values, one for each of `{header}`."
                raise Refusal("ragged_row", detail, Place(row=row))
        texts = [value_text(name.get("name", name) if isinstance(name, dict) else name) for name in names]
        return (without_twins(list(zip(texts, cells, strict=True))) for cells in data)
    return None


def _indexed_rows(document: dict[str, dict[str, Any]]) -> Iterable[Any] | None:
    """The rows of an object of objects, if the outer or the inner keys are row numbers."""
    first = next(iter(document.values()))
    if all(key.isdecimal() for key in document) and not all(key.isdecimal() for key in first):
        return document.values()
    if first and all(key.isdecimal() for key in islice(first, 100)):
        index = dict.fromkeys(chain.from_iterable(document.values()))
        return ({name: column.get(key) for name, column in document.items()} for key in index)
    return None
