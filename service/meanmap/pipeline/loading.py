"""From a table to the `Rows` that the maths runs on."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from meanmap.core.batch import Batch
from meanmap.core.items import ITEM
from meanmap.core.limits import MIB
from meanmap.core.matrix import Floats, Ints
from meanmap.core.rows import Rows
from meanmap.features.encoder import Encoder
from meanmap.pipeline.disk_rows import hold
from meanmap.pipeline.embedding import ready_for
from meanmap.pipeline.runtime import Runtime
from meanmap.supervision.base import Supervision
from meanmap.tables.datasets import FrameTable
from meanmap.tables.frame import Frame
from meanmap.tables.items import item_numbers
from meanmap.tables.parts import open_part
from meanmap.tables.tallies import Entries
from meanmap.tables.weights import WeightColumn

_LEAST_BATCH_BYTES, _MOST_BATCH_BYTES, _FEWEST_BATCHES = 4 * MIB, 64 * MIB, 8
_LEAST_BYTES_PER_INPUT = 2048  # of one batch, since each column has a fixed cost in each
_MOST_SCORES = 2**21  # of one batch: 16 MiB, of which each thread holds a few
_PROBE_ROWS = 1000
_MOST_RAW_BYTES = 128 * MIB  # in memory; a network is so slow beside a disk that holding more would gain nothing


@dataclass(frozen=True)
class RowReader:
    """Finds what the supervision says of each row of a stored part. It travels to the rows."""

    entries: Entries
    entry_groups: Ints
    entry_arrays: Mapping[str, NDArray[Any]]
    weight_column: WeightColumn | None
    item_column: str | None = None
    classes: int = 2

    @classmethod
    def of(cls, table: FrameTable, supervision: Supervision, item_column: str | None = None) -> Self:
        entries, classes = Entries(supervision.tally), len(supervision.classes)
        return cls(entries, supervision.entry_groups, supervision.entry_arrays, table.weights, item_column, classes)

    @property
    def counts_every_row_once(self) -> bool:
        return self.weight_column is None and bool((self.entry_groups >= 0).all())

    def weights(self, part: pa.Table) -> Floats:
        """0 for a row that is left out."""
        kept = self.entry_groups[self.entries(part)] >= 0
        return np.where(kept, 1.0 if self.weight_column is None else self.weight_column(part), 0.0)

    def batches(
        self, encoder: Encoder, most_rows: int, fetch: Callable[[], pa.Buffer], first_row: int
    ) -> Iterator[Batch]:
        part = open_part(fetch())
        entries, column = self.entries(part), self.weight_column
        weights = None if column is None else np.array(column(part))  # a copy, which does not keep the part mapped
        kept = (self.entry_groups[entries] >= 0) & (True if weights is None else weights > 0)
        items = None if self.item_column is None else item_numbers(part, self.item_column, first_row)
        length = math.ceil(part.num_rows / math.ceil(part.num_rows / most_rows))
        for start in range(0, part.num_rows, length):
            x, own = encoder.encode(part.slice(start, length)), slice(start, start + length)
            batch = Batch(
                x,
                self.entry_groups[entries[own]],
                first_row + start + np.arange(len(x)),
                None if column is None or weights is None or column.all_or_nothing else weights[own],
                {name: array[entries[own]] for name, array in self.entry_arrays.items()}
                | ({} if items is None else {ITEM: items[own]}),
            )
            yield batch if kept[own].all() else batch[kept[own]]


def load_rows(frame: Frame, encoder: Encoder, reader: RowReader, runtime: Runtime) -> Rows:
    """On the cluster if there is one, else in memory if they fit, else on disk."""
    encoder = ready_for(frame, encoder, runtime)
    size, room = _encoded_bytes(frame, encoder), runtime.room_for_rows()
    room = min(room, _MOST_RAW_BYTES) if encoder.raw else room
    # Enough batches for the cores to share, and none so large that a few in flight would pass the memory limit.
    wanted = max(size // _FEWEST_BATCHES, _LEAST_BYTES_PER_INPUT * len(encoder.inputs))
    batch_bytes = max(_LEAST_BATCH_BYTES, min(wanted, room // _FEWEST_BATCHES, _MOST_BATCH_BYTES))
    # A pass also makes a score for each row and class. More batches would not help once those take less room than θ.
    most_rows = min(frame.profile.rows * batch_bytes // size, max(_MOST_SCORES // reader.classes, encoder.width))
    read = partial(reader.batches, encoder, max(1, most_rows))
    sources = [partial(read, part, row) for part, row in zip(frame.parts, frame.first_rows, strict=True)]
    cluster = runtime.cluster_for(frame)
    return hold(sources, size, room, runtime.folder) if cluster is None else cluster.rows(sources)


def _encoded_bytes(frame: Frame, encoder: Encoder) -> int:
    """Reckoned from rows at both ends of the dataset, unless the width alone settles it."""
    rows = frame.profile.rows
    if encoder.raw:  # an entry of its summary takes 12 bytes
        return rows * (encoder.raw.blank.nbytes + 12 * min(encoder.width, encoder.raw.blank.size))
    if_dense = rows * 8 * (encoder.width + 1)
    if if_dense <= _LEAST_BATCH_BYTES or encoder.numeric_width == encoder.width - 1:
        return if_dense
    tables = (open_part(frame.parts[number]()) for number in {0, len(frame.parts) - 1})
    probes = [encoder.encode(table.slice(0, _PROBE_ROWS)) for table in tables]
    return rows * max(x.nbytes // len(x) + 16 for x in probes)  # a row's group and id take 16
