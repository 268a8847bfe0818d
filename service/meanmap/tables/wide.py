"""Many short columns of plain numbers, typed and surveyed together.

Reading one column takes some eighty calls into Arrow and NumPy, however few its rows. Here the columns stand end to end
in one array and share those calls. The result is what `ColumnReader` and `survey` would give, and any column that holds
something other than plain numbers and gaps is left to them.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.matrix import Floats, Mask
from meanmap.tables.cells import Cells
from meanmap.tables.conventions import ColumnReader
from meanmap.tables.formats.batches import RawBatch
from meanmap.tables.parts import pack_numbers, pack_spellings
from meanmap.tables.profile import Column, Moments, Spellings
from meanmap.tables.spelling.dialect import dialect_of
from meanmap.tables.spelling.numbers import unusually_spelt, usable, with_sure_point
from meanmap.tables.spelling.strings import as_mask, matches
from meanmap.tables.survey import FRACTIONAL_LEVELS, is_named_like_an_id

MOST_ROWS, FEWEST_COLUMNS = 2000, 64  # of a batch that is quicker to read this way
_BLOCK_CELLS = 2**17
_PLAIN = r"^-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{1,30})?(?:[eE][+-]?[0-9]{1,2})?$"
_GAPS = pa.array([None, "", "NA", "N/A", "n/a", "null", "NULL", "?", "\\N", "nan", "NaN"])  # under any type


def read_together(batch: RawBatch, readers: Mapping[str, ColumnReader], budget: int) -> dict[str, tuple[Cells, Column]]:
    """Those of the readers' columns that can be read so. The batch lets go of them. `budget` is as in `survey`."""
    if batch.rows > MOST_ROWS or len(readers) < FEWEST_COLUMNS:
        return {}
    ordinary = [name for name, reader in readers.items() if reader.missing is None and not is_named_like_an_id(name)]
    read = {}
    for names, values in batch.end_to_end(ordinary, _BLOCK_CELLS // batch.rows):
        block = _Block.of(values, len(names))
        for at in np.flatnonzero(block.plain).tolist():
            if (cells := block.cells(at, readers[name := names[at]])) is not None:
                read[name] = cells, Column(name=name, dialect=cells.dialect, **block.findings(at, budget))
    batch.release_numbers(read)
    return read


@dataclass(frozen=True)
class _Block:
    """n columns of m rows, all of one Arrow type."""

    values: pa.Array  # (n·m,), as given
    numbers: Floats  # (n, m), with NaN where a cell is no plain number
    gaps: Mask  # (n, m)

    @classmethod
    def of(cls, values: pa.Array, columns: int) -> Self:
        is_text = pa.types.is_string(values.type)
        typed = pc.if_else(matches(values, _PLAIN), values, None).cast(pa.float64()) if is_text else values
        numbers = typed.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
        gaps = as_mask(pc.is_in(values, _GAPS)) if is_text else np.isnan(numbers)
        return cls(values, usable(numbers).reshape(columns, -1), gaps.reshape(columns, -1))

    @property
    def plain(self) -> Mask:
        """Which columns have some numbers, and nothing else but gaps."""
        plain: Mask = (np.isnan(self.numbers) == self.gaps).all(axis=1) & ~self.gaps.all(axis=1)
        return plain

    def cells(self, at: int, reader: ColumnReader) -> Cells | None:
        """None if the column's points might mark thousands."""
        rows, dialect = self.numbers.shape[1], dialect_of(".", None, None)
        values = self._stored.values.slice(at * rows, rows)
        if pa.types.is_string(self.values.type):
            if self._pointed[at] and not reader.accepts_points(rows, partial(self._sure_points.get, at)):
                return None
            values, dialect = pack_numbers(self.numbers[at]) if self._moments[at].whole else values, reader.dialect()
        reader.rows += rows
        spellings = self._stored.spellings if self._respelt[at] else None
        return Cells(values, None if spellings is None else spellings.slice(at * rows, rows), dialect)

    def findings(self, at: int, budget: int) -> dict[str, Any]:
        """The fields of a column's profile."""
        rows, moments = self.numbers.shape[1], self._moments[at]
        gaps, most = rows - moments.count, budget if moments.whole else FRACTIONAL_LEVELS
        found = {"rows": rows, "numbers": moments, "respelt": self._respelt[at], "blanks": gaps, "gaps": gaps}
        if gaps and self._respelt[at]:
            found["gap_spellings"] = sorted(set(self._written(at, self.gaps[at])) - {""})
        if self._distinct[at] <= most and len(counts := Counter(self._written(at, slice(None)))) <= most:
            found |= {"spellings": Spellings.bounded(counts, budget), "repeats": rows - len(counts)}
        return found

    def _written(self, at: int, rows: Mask | slice) -> Iterator[str]:
        codes, texts = self._coded
        return map(texts.__getitem__, codes[at, rows].tolist())

    @cached_property
    def _coded(self) -> tuple[np.ndarray, list[str]]:
        return self._stored.codes.reshape(self.numbers.shape), self._stored.coded.dictionary.to_pylist()

    @cached_property
    def _stored(self) -> Cells:
        if pa.types.is_string(self.values.type):
            return Cells(pa.array(self.numbers.ravel(), from_pandas=True), pack_spellings(self.values, self._unusual))
        return Cells(pc.if_else(self.gaps.ravel(), None, self.values) if self.gaps.any() else self.values)

    @cached_property
    def _unusual(self) -> Mask:
        if pa.types.is_string(self.values.type):
            return unusually_spelt(self.values, self.numbers.ravel())
        return np.zeros(self.numbers.size, bool)

    @cached_property
    def _respelt(self) -> list[bool]:
        return self._in_each_column(self._unusual)

    @cached_property
    def _pointed(self) -> list[bool]:
        return self._in_each_column(as_mask(pc.match_substring(self.values, ".")))

    @cached_property
    def _sure_points(self) -> dict[int, tuple[int, str]]:
        """By column, the first row whose point cannot mark thousands, and its cell."""
        sure = with_sure_point(self.values).reshape(self.numbers.shape)
        columns = np.flatnonzero(sure.any(axis=1))
        rows = sure.argmax(axis=1)[columns]
        cells = self.values.take(columns * self.numbers.shape[1] + rows).to_pylist()
        return dict(zip(columns.tolist(), zip(rows.tolist(), cells, strict=True), strict=True))

    @cached_property
    def _distinct(self) -> list[int]:
        """How many different numbers each column has."""
        counts: list[int] = (1 + (np.diff(np.sort(self.numbers, axis=1), axis=1) > 0).sum(axis=1)).tolist()
        return counts

    @cached_property
    def _moments(self) -> dict[int, Moments]:
        columns = np.flatnonzero(self.plain)
        return dict(zip(columns.tolist(), Moments.of_each(self.numbers[columns]), strict=True))

    def _in_each_column(self, marks: Mask) -> list[bool]:
        marked: list[bool] = np.asarray(marks.reshape(self.numbers.shape).any(axis=1)).tolist()
        return marked
