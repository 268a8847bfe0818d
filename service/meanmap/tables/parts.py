"""The stored form of rows: an uncompressed Arrow IPC file of one batch, so that it can be memory-mapped.

Each field carries its own dialect, so parts of different uploads can be read side by side. Beside a column of numbers
may stand its unusual spellings, run-end encoded, under the same name with a space before it (names are trimmed).

version 1   text, numbers, lists and sparse rows
version 2   image files too. Only a part that has some is written so.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from meanmap.core.matrix import Floats, Mask
from meanmap.core.names import match
from meanmap.core.problems import Refusal
from meanmap.tables.cells import Cells
from meanmap.tables.images import IMAGE
from meanmap.tables.spelling.dialect import Dialect
from meanmap.tables.spelling.numbers import EXACT_INTEGERS

PART_BYTES = 48 * 2**20
_VERSION_KEY, _VERSION, _VERSION_WITH_IMAGES = b"meanmap.rows", b"1", b"2"
_SPELLINGS = " "


@dataclass(frozen=True)
class Part:
    path: Path
    rows: int


def pack_numbers(values: Floats) -> pa.Array:
    """In the narrowest type that holds them, with null for NaN."""
    gaps = np.isnan(values)
    mask = gaps if gaps.any() else None
    if not (values[:16] % 1 > 0).any():
        filled = values if mask is None else np.where(gaps, 0, values)
        size = np.abs(filled).max(initial=0)
        if size < EXACT_INTEGERS and (filled == np.trunc(filled)).all():
            return pa.array(filled.astype(np.min_scalar_type(-int(size) - 1)), mask=mask)
    return pa.array(values, mask=mask)


def pack_spellings(text: pa.Array, unusual: Mask) -> pa.Array | None:
    if not unusual.any():
        return None
    last_of_run = np.flatnonzero(unusual | np.append(unusual[1:], True))
    kept = text.take(pa.array(last_of_run, mask=~unusual[last_of_run]))
    return pa.RunEndEncodedArray.from_arrays(pa.array((last_of_run + 1).astype(np.int32)), kept)


def write_part(path: Path, columns: Mapping[str, Cells]) -> Part:
    with pa.OSFile(str(path), "wb") as file:
        return Part(path, _write(file, columns))


def part_in_memory(columns: Mapping[str, Cells]) -> pa.Buffer:
    stream = pa.BufferOutputStream()
    _write(stream, columns)
    return stream.getvalue()


def _write(file: pa.NativeFile, columns: Mapping[str, Cells]) -> int:
    fields, arrays = [], []
    for name, cells in columns.items():
        values = cells.values
        if pa.types.is_dictionary(values.type) and 2 * len(values.dictionary) > len(values):
            values = values.dictionary_decode()
        fields.append(pa.field(name, values.type, metadata={"dialect": _stored(cells.dialect)}))
        arrays.append(values)
        if cells.spellings is not None:
            fields.append(pa.field(_SPELLINGS + name, cells.spellings.type))
            arrays.append(cells.spellings)
    version = _VERSION_WITH_IMAGES if any(field.type == IMAGE for field in fields) else _VERSION
    batch = pa.record_batch(arrays, schema=pa.schema(fields, {_VERSION_KEY: version}))
    with pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)
    return int(batch.num_rows)


def open_part(buffer: pa.Buffer) -> pa.Table:
    """A stored part as a table, without a copy."""
    table = pa.ipc.open_file(buffer).read_all()
    if (table.schema.metadata or {}).get(_VERSION_KEY) not in (_VERSION, _VERSION_WITH_IMAGES):
        raise Refusal("unknown_stored_format", "A newer release stored this dataset. Upgrade, or upload it again.")
    return table


def columns_of(table: pa.Table, names: Collection[str]) -> list[Cells]:
    """The named columns of a stored part, which may spell their names in another case."""
    schema = table.schema
    positions = {name: position for position, name in enumerate(schema.names)}
    own = match(names, [name for name in positions if not name.startswith(_SPELLINGS)])

    def cells(name: str) -> Cells:
        beside = positions.get(_SPELLINGS + name)
        dialect = _dialect(schema.field(positions[name]).metadata[b"dialect"])
        return Cells(whole(table[positions[name]]), None if beside is None else whole(table[beside]), dialect)

    return [cells(own[name]) for name in names]


def whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


@lru_cache(maxsize=256)
def _stored(dialect: Dialect) -> str:
    return dialect.model_dump_json()


@lru_cache(maxsize=256)
def _dialect(stored: bytes) -> Dialect:
    return Dialect.model_validate_json(stored)
