"""Parquet and Arrow, a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from meanmap.tables.formats.batches import expanded_bytes
from meanmap.tables.formats.scan import Scan, unreadable
from meanmap.tables.parts import PART_BYTES


@contextmanager
def _opened(source: Path | bytes, kind: str) -> Iterator[pa.NativeFile]:
    with pa.OSFile(str(source)) if isinstance(source, Path) else pa.BufferReader(source) as file:
        try:
            yield file
        except (pa.ArrowException, OSError, ValueError) as error:
            raise unreadable(kind, error) from None


def read_parquet(source: Path | bytes, scan: Scan) -> Iterator[pa.Table]:
    scan.read_as.format = "parquet"
    with _opened(source, "Parquet file") as file:
        metadata = pq.read_metadata(file)
        scan.check_width(metadata.num_columns)
        groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        leaves = range(metadata.num_columns)
        values = sum(group.column(leaf).num_values for group in groups for leaf in leaves)
        size = max(sum(group.total_byte_size for group in groups), 2 * values)
        scan.check_expansion(size)
        # Text stays a dictionary, so that one long cell repeated a million times is measured before it is written out.
        text = [
            metadata.schema.column(leaf).path
            for leaf in leaves
            if metadata.schema.column(leaf).physical_type == "BYTE_ARRAY"
        ]
        parquet = pq.ParquetFile(file, metadata=metadata, read_dictionary=text, buffer_size=2**16, pre_buffer=False)
        rows = metadata.num_rows * PART_BYTES // (2 * max(size, 8 * values, 1))
        for batch in parquet.iter_batches(batch_size=max(1, min(rows, 2**20))):
            yield _table(batch, scan)


def read_arrow(source: Path | bytes, scan: Scan, *, stream: bool) -> Iterator[pa.Table]:
    scan.read_as.format = "arrow"
    with _opened(source, "Arrow file") as file:
        reader = pa.ipc.open_stream(file) if stream else pa.ipc.open_file(file)
        for batch in reader if stream else map(reader.get_batch, range(reader.num_record_batches)):
            yield _table(batch, scan)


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
    return table
