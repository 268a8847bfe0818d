"""A stored dataset: its profile, and a way to fetch each part."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.tally import Reading, Tally
from meanmap.tables import tallies
from meanmap.tables.cells import Cells
from meanmap.tables.images import IMAGE
from meanmap.tables.ingest import Written
from meanmap.tables.parts import columns_of, open_part
from meanmap.tables.profile import Column, Profile
from meanmap.tables.spelling.dates import as_timestamps, write_dates
from meanmap.tables.spelling.numbers import write_numbers
from meanmap.tables.weights import WeightColumn


@dataclass(frozen=True)
class Frame:
    profile: Profile
    parts: Sequence[Callable[[], pa.Buffer]]
    part_rows: Sequence[int]

    @classmethod
    def of(cls, upload: Written) -> Self:
        """Over the files that a table has just been read into."""
        parts = [partial(mapped, part.path) for part in upload.parts]
        return cls(upload.profile, parts, [part.rows for part in upload.parts])

    @property
    def first_rows(self) -> list[int]:
        """The number of each part's first row."""
        return list(accumulate(self.part_rows, initial=0))[:-1]

    def tables(self) -> Iterator[pa.Table]:
        return (open_part(fetch()) for fetch in self.parts)

    def tally(self, *readings: Reading, weights: WeightColumn | None = None) -> Tally:
        """Count the rows by these readings. Refuses an unknown column, and a word in a column read as numbers."""
        return tallies.tally(self.profile, readings, self.tables(), weights)

    def select(self, names: Sequence[str], part_index: int) -> pa.Table:
        """The user's own values in one part. Each column has the same Arrow type in every part."""
        return self._own_values(open_part(self.parts[part_index]()), names)

    def rows(self, start: int, stop: int, names: Sequence[str]) -> pa.Table:
        """The user's own values in a few rows. Only the parts that hold them are fetched."""
        pieces = [
            self._own_values(open_part(fetch()).slice(max(start - first, 0), stop - max(start, first)), names)
            for fetch, first, count in zip(self.parts, self.first_rows, self.part_rows, strict=True)
            if max(start, first) < min(stop, first + count)
        ]
        return pa.concat_tables(pieces) if pieces else pa.table({name: [] for name in names})

    def _own_values(self, stored: pa.Table, names: Sequence[str]) -> pa.Table:
        columns = [self.profile.column(name) for name in names]
        cells = columns_of(stored, [column.name for column in columns])
        return pa.table(list(map(own_values, columns, cells)), names=[column.name for column in columns])


def mapped(path: Path) -> pa.Buffer:
    """A file's bytes, without reading them."""
    with pa.memory_map(str(path)) as file:
        return file.read_buffer()


def own_values(column: Column, cells: Cells) -> pa.Array:
    """Typed where that loses nothing. Otherwise as written, but with a decimal point and dates in ISO order."""
    if column.type == "sparse":
        return cells.values
    if column.type == "image":
        return cells.values if cells.values.type == IMAGE else pa.nulls(len(cells), IMAGE)  # a part before the first
    if column.type == "vector" and not column.misfits("vector"):
        return cells.lists.cast(pa.list_(pa.float64()))
    if column.type == "number" and column.numbers and not (column.respelt or column.misfits("number")):
        if not column.numbers.whole or max(-column.numbers.low, column.numbers.high) >= 2**63:
            return pa.array(cells.numbers(), from_pandas=True)
        if pa.types.is_integer(cells.values.type) and not cells.dialect.sentinels:
            return cells.values.cast(pa.int64())  # a double would round those past 2^53
        return pa.array(cells.numbers(), from_pandas=True).cast(pa.int64(), safe=False)
    text = cells.text()
    if column.type == "number" and cells.dialect.decimal == ",":
        text = pc.coalesce(write_numbers(pa.array(cells.numbers(), from_pandas=True)), text)
    elif column.type == "date" and cells.dialect.date_order:
        text = pc.coalesce(write_dates(as_timestamps(cells.dates())), text)
    return pc.if_else(np.asarray(pc.equal(text.fill_null(""), "")), None, text)
