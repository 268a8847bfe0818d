"""One column of one part, readable as any type.

Cells are held as text, as numbers, as lists, as sparse rows or as image files. Numbers come with the original spelling
of every cell that differs from the standard one, so nothing is lost, and a column's type may be settled or changed
afterwards.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.tables.images import IMAGE, as_base64
from meanmap.tables.spelling.dates import read_dates
from meanmap.tables.spelling.dialect import Dialect
from meanmap.tables.spelling.numbers import read_numbers, usable, write_numbers
from meanmap.tables.spelling.strings import as_mask, trimmed
from meanmap.tables.spelling.vectors import read_vectors, write_vectors

SPARSE = pa.map_(pa.int32(), pa.float64())


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def as_text(values: pa.Array) -> pa.Array:
    """Any of the forms in which cells are held, as text."""
    if is_number(values.type):
        return write_numbers(values)
    if values.type == IMAGE:
        return as_base64(values)
    if values.type == SPARSE:
        pairs = pc.binary_join_element_wise(values.keys.cast(pa.string()), write_numbers(values.items), ":")
        return pc.binary_join(pa.ListArray.from_arrays(values.offsets, pairs), " ")
    return write_vectors(values) if pa.types.is_list(values.type) else values.cast(pa.string())


def sparse_entries(values: pa.Array) -> tuple[Ints, Ints, Floats]:
    """The row offsets, indices and values of an array of type SPARSE."""
    offsets = values.offsets.to_numpy()
    span = slice(offsets[0], offsets[-1])
    return offsets - offsets[0], values.keys.to_numpy()[span], values.items.to_numpy()[span]


@dataclass(frozen=True)
class Cells:
    values: pa.Array
    spellings: pa.Array | None = None  # beside numbers; null where the spelling is the standard one
    dialect: Dialect = field(default_factory=Dialect)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def holds_numbers(self) -> bool:
        return is_number(self.values.type)

    def _spelt(self) -> pa.Array | None:
        packed = self.spellings is not None and pa.types.is_run_end_encoded(self.spellings.type)
        return pc.run_end_decode(self.spellings) if packed else self.spellings

    def only(self, rows: Mask) -> "Cells":
        spelt = self._spelt()
        return Cells(self.values.filter(rows), None if spelt is None else spelt.filter(rows), self.dialect)

    def take(self, rows: Ints) -> "Cells":
        spelt = self._spelt()
        return Cells(self.values.take(rows), None if spelt is None else spelt.take(rows), self.dialect)

    def text(self) -> pa.Array:
        """Every cell as it was written."""
        standard, spelt = as_text(self.values), self._spelt()
        return standard if spelt is None else pc.coalesce(spelt, standard)

    @cached_property
    def coded(self) -> pa.DictionaryArray:
        """The text as codes into its distinct cells, with the empty text for null."""
        if pa.types.is_dictionary(self.values.type):
            return self.values
        if self.holds_numbers and self.spellings is None:  # fewer numbers to write this way
            # −0 is written as 0, so it must not stay apart.
            numbers = pc.add(self.values, pa.scalar(0, self.values.type))
            coded = numbers.dictionary_encode(null_encoding="encode")
            return pa.DictionaryArray.from_arrays(coded.indices, as_text(coded.dictionary).fill_null(""))
        return self.text().fill_null("").dictionary_encode()

    @cached_property
    def codes(self) -> Ints:
        codes: Ints = self.coded.indices.to_numpy()
        return codes

    @cached_property
    def distinct(self) -> pa.Array:
        """What `codes` points into, trimmed."""
        return trimmed(self.coded.dictionary)

    @cached_property
    def distinct_numbers(self) -> Floats:
        return self._without_sentinels(read_numbers(self.distinct, self.dialect.decimal))

    @cached_property
    def distinct_dates(self) -> Floats:
        days = read_dates(self.distinct, self.dialect.date_order or "day_first")
        return np.where(self.dialect.are_gaps(self.distinct), np.nan, days) if self.dialect.missing else days

    def _without_sentinels(self, numbers: Floats) -> Floats:
        sentinels = self.dialect.sentinels
        return np.where(np.isin(numbers, sentinels), np.nan, numbers) if sentinels else numbers

    def numbers(self) -> Floats:
        """NaN where a cell holds no number."""
        if not self.holds_numbers:
            return self.distinct_numbers[self.codes]
        return self._without_sentinels(self.values.to_numpy(zero_copy_only=False).astype(np.float64, copy=False))

    def dates(self) -> Floats:
        """Days since 1970, and NaN where a cell holds no date."""
        return self.distinct_dates[self.codes]

    @cached_property
    def lists(self) -> pa.Array:
        """Lists of numbers, and null where a cell holds none."""
        return self.values if pa.types.is_list(self.values.type) else read_vectors(self.distinct).take(self.codes)

    def vectors(self, width: int) -> Floats:
        """Of shape (m, width), with a row of NaN where a cell holds no vector that wide."""
        fitting = as_mask(pc.equal(pc.list_value_length(self.lists), width))
        items = (self.lists if fitting.all() else self.lists.filter(fitting)).flatten()
        found = usable(items.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)).reshape(-1, width)
        if fitting.all():
            return found
        vectors = np.full((len(self), width), np.nan)
        vectors[fitting] = found
        return vectors

    def unread(self, lacking: Mask) -> Ints:
        """Those of the rows that lack a value in which the cell is not simply a gap."""
        if not lacking.any():
            return np.zeros(0, np.int64)
        rest = self.only(lacking)
        gaps = self.dialect.are_gaps(rest.distinct, among_values=True)
        if self.dialect.sentinels:
            gaps = gaps | np.isin(read_numbers(rest.distinct, self.dialect.decimal), self.dialect.sentinels)
        return np.flatnonzero(lacking)[~gaps[rest.codes]]

    def cell(self, row: int) -> str:
        return str(self.coded.dictionary[int(self.codes[row])].as_py())
