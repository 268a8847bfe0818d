"""Tables of any size and Arrow type as batches of a part's size, in the forms that `Cells` holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.names import match, quote
from meanmap.core.problems import Place, Refusal
from meanmap.tables import parts
from meanmap.tables.cells import SPARSE, as_text, is_number
from meanmap.tables.formats.scan import Scan
from meanmap.tables.formats.values import array_of, value_text
from meanmap.tables.images import are_images, as_images
from meanmap.tables.spelling.dates import write_dates
from meanmap.tables.spelling.dialect import Dialect
from meanmap.tables.spelling.strings import raw_bytes

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


@dataclass
class RawBatch:
    scan: Scan
    start: int
    sizes: list[int]
    pieces: dict[str, dict[int, pa.ChunkedArray]]  # by column, then by the table that each came in

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    @property
    def names(self) -> list[str]:
        return list(self.pieces)

    def add(self, table: pa.Table) -> None:
        for name, column in zip(table.column_names, table.columns, strict=True):
            self.pieces.setdefault(name, {})[len(self.sizes)] = column
        self.sizes.append(table.num_rows)

    def take(self, name: str) -> pa.Array:
        """A column in one piece. The batch lets go of it, so that no more than one column is held twice."""
        pieces = self.pieces.pop(name, {})
        chunks = [
            chunk
            for position, size in enumerate(self.sizes)
            for chunk in (pieces[position].chunks if position in pieces else [pa.nulls(size)])
        ]
        if self._holds_images(name, chunks):
            return as_images(chunks, Dialect(missing=self.scan.options.missing_in(name)))
        chunks = [self._held(name, chunk) for chunk in chunks]
        kinds = {chunk.type for chunk in chunks if chunk.null_count < len(chunk)} or {pa.string()}
        if len(kinds) > 1 and all(map(is_number, kinds)):  # as text, 1.234 would be open to two readings
            with suppress(pa.ArrowInvalid):  # an integer that a double would round
                chunks, kinds = [chunk.cast(pa.float64()) for chunk in chunks], {pa.float64()}
        kind = kinds.pop() if len(kinds) == 1 else pa.string()
        chunks = [
            chunk
            if chunk.type == kind
            else pa.nulls(len(chunk), kind)
            if chunk.null_count == len(chunk)
            else as_text(chunk)
            for chunk in chunks
        ]
        values = chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
        limit = self.scan.limits.max_cell_bytes
        if kind == pa.string() and values.nbytes > limit and (long := np.diff(raw_bytes(values)[0]) > limit).any():
            raise self.scan.long_cell(Place(row=self.start + int(long.argmax()), column=name))
        return values

    def end_to_end(self, names: Iterable[str], most: int) -> Iterator[tuple[list[str], pa.Array]]:
        """Columns of one type, text or numbers, joined in arrays of up to `most` columns. Any other is left out."""
        by_type = defaultdict(list)
        for name in names:
            pieces = list(self.pieces.get(name, {}).values())
            if len(pieces) == len(self.sizes) and not self.scan.images.get(name):
                kind = pieces[0].type
                if all(piece.type == kind for piece in pieces[1:]):
                    by_type[kind].append(name)
        for kind, alike in by_type.items():
            plain = kind == pa.string() or (is_number(kind) and kind != pa.float16())
            for start in range(0, len(alike) * plain, most):
                some = alike[start : start + most]
                chunks = [chunk for name in some for piece in self.pieces[name].values() for chunk in piece.chunks]
                yield some, pa.concat_arrays(chunks)

    def release_numbers(self, names: Iterable[str]) -> None:
        """Let go of columns that were read as numbers, without `take`."""
        for name in names:
            del self.pieces[name]
            self.scan.images[name] = False

    def _holds_images(self, name: str, chunks: list[pa.Array]) -> bool:
        """A stated type decides, or else the column's first values do, for all its batches."""
        scan = self.scan
        if name not in scan.images:
            if stated := match([name], scan.options.types):
                scan.images[name] = scan.options.types[stated[name]] == "image"
            elif (found := are_images(chunks)) is not None:
                scan.images[name] = found
        return scan.images.get(name, False)

    def _held(self, name: str, values: pa.Array) -> pa.Array:
        try:
            return _held(values)
        except (pa.ArrowException, ValueError, OverflowError):
            detail = f"Column {quote(name)} has the type {quote(values.type)}, which is not read. Leave it out."
            raise Refusal("unsupported_column", detail, Place(column=name)) from None


def _held(values: pa.Array) -> pa.Array:
    kind = values.type
    if kind == pa.string() or kind == SPARSE or pa.types.is_null(kind):
        return values
    if isinstance(kind, pa.BaseExtensionType):
        return array_of(values.to_pylist()) if kind.extension_name == "arrow.uuid" else _held(values.storage)
    if pa.types.is_dictionary(kind):
        return _held(values.dictionary_decode())
    if pa.types.is_duration(kind):
        return pc.divide(
            values.cast(pa.int64()).cast(pa.float64(), safe=False), 1000.0 ** ["s", "ms", "us", "ns"].index(kind.unit)
        )
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return write_dates(values)
    if pa.types.is_time(kind):
        return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+$", "")
    if pa.types.is_decimal(kind):
        return _decimals(values)
    if is_number(kind):
        return values.cast(pa.float32()) if pa.types.is_float16(kind) else values
    if isinstance(kind, _LISTS) and (is_number(kind.value_type) or pa.types.is_decimal(kind.value_type)):
        narrow = kind.value_type in (pa.float16(), pa.float32())
        with suppress(pa.ArrowInvalid):  # ids that a double would round stay text
            return values.cast(
                pa.list_(pa.float32() if narrow else pa.float64()), safe=pa.types.is_integer(kind.value_type)
            )
    if pa.types.is_nested(kind):
        return array_of([value_text(value) or None for value in values.to_pylist()])
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:  # some bytes are not text, such as a hash
        return pa.array([value and _bytes_text(value) for value in values.to_pylist()], pa.string())


def _decimals(values: pa.Array) -> pa.Array:
    """Whole ones may be keys, and keep every digit."""
    try:
        return values.cast(pa.int64())
    except pa.ArrowInvalid:
        text = values.cast(pa.string())  # a direct cast does not give the nearest double
        return text.cast(pa.float64()) if values.type.scale > 0 else text


def _bytes_text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeError:
        return f"0x{value.hex()}"


def batches(tables: Iterable[pa.Table], scan: Scan, names: Iterable[str] = ()) -> Iterator[RawBatch]:
    """`names` are columns to expect. A table that lacks one will have it filled with nulls, which take room too."""
    known, rows = set(names), 0
    batch, size = RawBatch(scan, 0, [], {}), 0
    for table in tables:
        if not table.num_rows:
            continue
        known.update(table.column_names)
        scan.check_width(len(known))
        scan.check_expansion((rows := rows + table.num_rows) * len(known))
        table_bytes = expanded_bytes(table) + 4 * table.num_rows * (len(known) - table.num_columns)
        step = max(1, table.num_rows * parts.PART_BYTES // max(table_bytes, 1))
        for start in range(0, table.num_rows, step):
            piece = table if step >= table.num_rows else table.slice(start, step)
            piece_bytes = table_bytes * piece.num_rows // table.num_rows
            if size and size + piece_bytes > 1.25 * parts.PART_BYTES:
                following = RawBatch(scan, batch.start + batch.rows, [], {})
                yield batch
                batch, size = following, 0
            batch.add(piece)
            size += piece_bytes
    if batch.sizes:
        yield batch


def expanded_bytes(table: pa.Table) -> int:
    """With dictionaries written out, and at least two bytes for a cell, since even a null takes room when encoded."""
    size = table.nbytes
    for position, kind in enumerate(table.schema.types):
        if pa.types.is_dictionary(kind) and not pa.types.is_primitive(kind.value_type):
            for chunk in table[position].chunks:
                lengths = pc.binary_length(chunk.dictionary.cast(pa.large_binary()))
                size += pc.sum(lengths.take(chunk.indices)).as_py() or 0
    return int(max(size, 2 * table.num_rows * table.num_columns))
