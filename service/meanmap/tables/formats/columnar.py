"""Parquet and Arrow, a batch at a time."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from meanmap.tables.formats.batches import expanded_bytes
from meanmap.tables.formats.scan import Scan, unreadable, unsupported
from meanmap.tables.formats.text import BLOCK_BYTES
from meanmap.tables.parts import PART_BYTES

_LZ4, _ZSTD = 0x184D2204, 0xFD2FB528
_DELTAS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}
_BULKY_CELL_BYTES, _BULKY_ROWS = 1024, 64  # few rows at once, as their cells cannot be measured before they are read
_DECLARED_CATEGORY = b"meanmap.category"  # in a field's metadata, where `exchange.data` puts it


@contextmanager
def _opened(source: Path | bytes, kind: str) -> Iterator[pa.NativeFile]:
    with pa.OSFile(str(source)) if isinstance(source, Path) else pa.BufferReader(source) as file:
        try:
            yield file
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            if isinstance(error, pa.ArrowNotImplementedError) or "not yet implemented" in str(error).lower():
                what = f"a {kind} with a feature that is not read ({str(error)[:200]})"
                raise unsupported(what, "Save it with the writer's default settings, or as CSV.") from None
            raise unreadable(kind, error) from None


def read_parquet(source: Path | bytes, scan: Scan) -> Iterator[pa.Table]:
    scan.read_as.format = "parquet"
    with _opened(source, "Parquet file") as file:
        metadata = pq.read_metadata(file)
        scan.check_width(metadata.num_columns)
        groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        leaves = range(metadata.num_columns)
        values = sum(group.column(leaf).num_values for group in groups for leaf in leaves)
        for group, leaf in product(groups, leaves):
            scan.check_width(group.column(leaf).num_values // max(group.num_rows, 1))  # a list's mean length
        size = max(sum(group.total_byte_size for group in groups), 2 * values)
        scan.check_expansion(size)
        # Text stays a dictionary, so that one long cell repeated a million times is measured before it is written out.
        chunks = [group.column(leaf) for group, leaf in product(groups, leaves)]
        text = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
        delta = {chunk.path_in_schema for chunk in text if not _DELTAS.isdisjoint(chunk.encodings)}
        bulky = {chunk.path_in_schema for chunk in text if _is_bulky(chunk)}
        parquet = pq.ParquetFile(
            file,
            metadata=metadata,
            read_dictionary=list(
                {chunk.path_in_schema for chunk in text} - delta - bulky
            ),  # pyarrow has none for deltas
            buffer_size=2**16,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # nanoseconds reach only from 1677 to 2262
        )
        rows = min(metadata.num_rows * PART_BYTES // (2 * max(size, 8 * values, 1)), _rows_within_budget(text, scan))
        for batch in parquet.iter_batches(batch_size=max(1, min(rows, _BULKY_ROWS if bulky else 2**20))):
            yield _table(batch, scan)


def _is_bulky(chunk: pq.ColumnChunkMetaData) -> bool:
    """Such as images. Read as a dictionary, each batch would also hold every earlier cell of its row group."""
    return bool(chunk.total_uncompressed_size > max(PART_BYTES, _BULKY_CELL_BYTES * chunk.num_values))


def _rows_within_budget(text: list[pq.ColumnChunkMetaData], scan: Scan) -> int:
    """A cell stored as a delta may repeat the one before at no cost, so each may be as long as its whole chunk."""
    longest = Counter[str]()
    for chunk in text:
        if "DELTA_BYTE_ARRAY" in chunk.encodings:
            longest[chunk.path_in_schema] = max(longest[chunk.path_in_schema], chunk.total_uncompressed_size)
    return scan.limits.max_expanded_bytes // max(longest.total(), 1)


def read_arrow(source: Path | bytes, scan: Scan, *, stream: bool) -> Iterator[pa.Table]:
    scan.read_as.format = "arrow"
    with _opened(source, "Arrow file") as file:
        scan.check_expansion(_stated_size(file))
        file.seek(0)
        reader = pa.ipc.open_stream(file) if stream else pa.ipc.open_file(file)
        for batch in reader if stream else map(reader.get_batch, range(reader.num_record_batches)):
            yield _table(batch, scan)


def _stated_size(file: pa.NativeFile) -> int:
    """What an Arrow file's compressed buffers expand to. pyarrow would expand a batch whole before telling.

    Each starts at a multiple of 8 bytes with its expanded size, followed by the magic number of an LZ4 or zstd frame.
    """
    size = 0
    for start in range(0, file.size() - 15, BLOCK_BYTES):
        block = file.read_at(BLOCK_BYTES + 8, start)
        words = np.frombuffer(block, "<u8", len(block) // 8)
        magic = words[1:].astype(np.uint32)
        found = np.flatnonzero((magic == _LZ4) | (magic == _ZSTD))
        sizes = words[found[words[found + 1] != magic[found]]]  # an integer that merely equals the magic is no frame
        size += int(sizes[sizes < 2**44].sum())
    return size


def _table(batch: pa.RecordBatch, scan: Scan) -> pa.Table:
    batch.validate(full=True)  # nothing that follows checks an offset
    table = pa.Table.from_batches([batch])
    for _ in range(scan.limits.max_json_depth):
        if any(pa.types.is_struct(kind) for kind in table.schema.types):
            table = table.flatten()
    table = table.rename_columns(scan.name_columns(table.column_names))
    scan.spend(expanded_bytes(table))
    for field in table.schema:
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if kind in (pa.string(), pa.large_string(), pa.string_view()):
            scan.quoted.add(field.name)
        if _DECLARED_CATEGORY in (field.metadata or {}):
            scan.categories.add(field.name)
    return table
