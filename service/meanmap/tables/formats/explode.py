"""The option `explode`: a row for each element of the lists along a path, as a labelling tool's export needs.

With the path `votes.label`, the row {"id": 1, "votes": [{"by": 7, "label": ["a"]}, {"by": 8, "label": ["b"]}]} becomes
two rows of `id`, `votes.by` and `votes.label`. It works on any format's tables, where nested cells are lists or text.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.label_values import nested_value
from meanmap.core.matrix import Ints
from meanmap.core.names import listing, quote, suggestion
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.tables.cells import is_number
from meanmap.tables.formats.batches import batches
from meanmap.tables.formats.documents import flat_record
from meanmap.tables.formats.json import columns_of_records
from meanmap.tables.formats.scan import Scan


def exploded(tables: Iterable[pa.Table], scan: Scan) -> Iterator[pa.Table]:
    tables = iter(tables)
    for table in tables:  # a JSON request may bring its own options, so they are known only now
        if not (stated := scan.options.explode):
            yield table
            continue
        paths, seen = [stated] if isinstance(stated, str) else stated, dict[str, None]()
        scan.size = scan.size or table.nbytes  # so that the limit on expansion holds for a request's rows too
        for batch in batches(chain([table], tables), scan):
            outer = {name: batch.take(name) for name in batch.names}
            for piece in _explode(outer, batch.start, batch.rows, paths, scan):
                seen |= dict.fromkeys(piece.column_names)
                yield piece
        for path in paths:
            if seen and not any(_leads_to(path, name) for name in seen):
                detail = f"The option `explode` names {quote(path)}, which no row has. {suggestion(path, seen)}"
                raise Refusal("unknown_column", detail, pointer("options", "explode"))


def _leads_to(name: str, path: str) -> bool:
    return f"{path}.".startswith(f"{name}.")


def _explode(outer: dict[str, pa.Array], start: int, rows: int, paths: Sequence[str], scan: Scan) -> Iterator[pa.Table]:
    nested = {name: outer.pop(name) for name in list(outer) if any(_leads_to(name, path) for path in paths)}
    if not nested:
        yield pa.table(outer)
        return
    scan.quoted -= nested.keys()  # that was the lists' type, and not their elements'
    sizes, parents = _row_bytes(outer.values(), rows), deque[int]()

    def records() -> Iterator[dict[str, Any]]:
        for row in range(rows):
            cells = {name: _parsed(values[row].as_py()) for name, values in nested.items()}
            for record in _elements(cells, paths, start + row, scan):
                scan.spend(int(sizes[row]) + len(str(record)))  # one long text may be repeated very often
                parents.append(row)
                yield record

    for inner, count in columns_of_records(records(), scan):
        taken = np.array([parents.popleft() for _ in range(count)], np.int64)
        columns = [*(values.take(taken) for values in outer.values()), *inner.values()]
        yield pa.table(columns, names=scan.name_columns([*outer, *inner]))


def _elements(record: dict[str, Any], paths: Sequence[str], row: int, scan: Scan) -> Iterator[dict[str, Any]]:
    """Lists that stand side by side are paired up. An empty one leaves its row, with no value."""
    record = flat_record(record, row, scan.limits.max_json_depth)
    on_the_way = [name for name in record if any(_leads_to(name, path) for path in paths)]
    record = {name: value for name, value in record.items() if name not in on_the_way or value not in (None, [])}
    lists = {name: record[name] for name in on_the_way if isinstance(record.get(name), list)}
    if not lists:
        yield record
        return
    if len(set(map(len, lists.values()))) > 1:
        detail = f"In row {row}, the lists {listing(lists)} differ in length, so they cannot be paired. Explode one."
        raise Refusal("ragged_row", detail, Place(row=row), pointer("options", "explode"))
    for items in zip(*lists.values(), strict=True):
        yield from _elements(record | dict(zip(lists, items, strict=True)), paths, row, scan)


def _parsed(cell: Any) -> Any:
    found = nested_value(cell) if isinstance(cell, str) else None
    return cell if found is None else found


def _row_bytes(columns: Iterable[pa.Array], rows: int) -> Ints:
    sizes = np.zeros(rows, np.int64)
    for values in columns:
        sizes += 8
        if pa.types.is_nested(values.type):
            sizes += 12 * np.diff(values.offsets.to_numpy())
        elif not is_number(values.type):
            sizes += pc.binary_length(values).fill_null(0).to_numpy()
    return sizes
