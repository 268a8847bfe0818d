"""The encoder: a model's inputs, and the one way from any table or request to its features."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Mask, Matrix, Units
from meanmap.core.names import listing
from meanmap.core.problems import Notice, Refusal
from meanmap.features.binding import Binding
from meanmap.features.bodies import read_body
from meanmap.features.crosses import Cross, Crossing
from meanmap.features.extent import Extent, Ranges
from meanmap.features.layout import Entries, Layout, Slot
from meanmap.features.open_spellings import OpenSpellings
from meanmap.features.pretrained import Embedder, Pin
from meanmap.features.stored import dump_encoder, load_encoder
from meanmap.features.transformers import Boolean, Category, EmbeddedText, Input, Number, Vector
from meanmap.features.transformers.base import DenseTransformer, OpenSpelling, SparseTransformer, Unreadable
from meanmap.features.transformers.raw import RawTransformer
from meanmap.tables.cells import Cells
from meanmap.tables.ingest import at_most
from meanmap.tables.options import ReadOptions
from meanmap.tables.parts import columns_of
from meanmap.tables.profile import Profile
from meanmap.tables.spelling.dialect import Dialect

_PLAIN = frozenset({float, int, type(None)})


class Encoder:
    def __init__(self, inputs: Iterable[Input], crosses: Iterable[Cross] = (), *, only_crosses: bool = False) -> None:
        """The crosses' features follow the inputs' own, or with `only_crosses` take their place."""
        self.inputs, self.crosses, self.only_crosses = tuple(inputs), tuple(crosses), only_crosses
        self.raw = next((item for item in self.inputs if isinstance(item, RawTransformer)), None)  # then the only one
        self._binding = Binding(item.name for item in self.inputs)
        self._layout = Layout(self.inputs)
        self._slots, self._dense_width = self._layout.slots, self._layout.dense_width
        self._crossing = Crossing(self._layout, self.crosses) if self.crosses else None
        self.extent = Extent(self._layout, {})

        # A request's plain numbers are read all at once, and the other inputs one by one.
        plain = [slot for slot in self._slots if isinstance(slot.input, Number) and slot.input.missing is None]
        self._plain_names = [slot.input.name for slot in plain]
        self._plain_places = np.array([slot.dense.start for slot in plain], np.intp)
        self._other_slots = [
            slot for slot in self._slots if not isinstance(slot.input, Number) or slot.input.missing is not None
        ]
        self._plain_values = itemgetter(*self._plain_names) if len(plain) > 1 else None

    def with_ranges(self, ranges: Ranges) -> Self:
        """Knowing what training saw. That changes no score, and only says when to warn of a far value."""
        other = copy(self)
        other.extent = Extent(self._layout, ranges)
        return other

    def to_json(self) -> dict[str, Any]:
        return dump_encoder(self.inputs, self.crosses, self.only_crosses)

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        found = load_encoder(stored)
        return cls(found.inputs, found.crosses or (), only_crosses=bool(found.only_crosses))

    @property
    def embedded(self) -> list[EmbeddedText]:
        return [item for item in self.inputs if isinstance(item, EmbeddedText)]

    @property
    def pin(self) -> Pin | None:
        """The pretrained model that it needs, if any. It then encodes nothing until it is given an embedder."""
        return next((item.model for item in self.embedded), None)

    def with_embedder(self, embedder: Embedder) -> Self:
        inputs = (item.with_embedder(embedder) if isinstance(item, EmbeddedText) else item for item in self.inputs)
        return type(self)(inputs, self.crosses, only_crosses=self.only_crosses).with_ranges(self.extent.ranges)

    @cached_property
    def slow(self) -> bool:
        """Whether even one row is too much work for an event loop."""
        return any(item.slow for item in self.inputs)

    @property
    def width(self) -> int:
        """The number of features, with the constant."""
        own = 0 if self.only_crosses else self._dense_width + self._layout.sparse_width
        return own + (self._crossing.width if self._crossing else 0) + 1

    @property
    def scaling(self) -> tuple[Floats, Floats]:
        """What is subtracted from each dense feature, and what it is then multiplied by."""
        return self._layout.centres, self._layout.inverse_scales

    @property
    def entries_per_row(self) -> int:
        """About how many numbers a row is encoded into, apart from the words of its texts."""
        return self._dense_width + len(self.inputs) - len(self._plain_names) + len(self.crosses)

    @cached_property
    def units(self) -> Units:
        own = Units([], np.zeros(0), np.zeros(0)) if self.only_crosses else self._layout.units()
        crossed = self._crossing.names() if self._crossing else []
        categories = [item for item in self.inputs if isinstance(item, Category)]
        return Units(
            [*own.names, *crossed],
            np.concatenate([own.centres, np.zeros(len(crossed))]),
            np.concatenate([own.scales, np.ones(len(crossed))]),
            {name: feature for item in categories for name, feature in item.pooled_names().items()},
        )

    @cached_property
    def numeric_width(self) -> int | None:
        """How many columns `encode_array` takes; None unless every input is a number, a boolean or a vector."""
        return self._dense_width if all(isinstance(item, Number | Boolean | Vector) for item in self.inputs) else None

    def check(self, profile: Profile) -> None:
        """Refuse a dataset that lacks an input, or holds something else under its name."""
        for item, name in zip(self.inputs, self._binding.bind(profile.by_name, "The dataset"), strict=True):
            item.check(profile.by_name[name])

    def check_count(self, count: int, limits: Limits) -> None:
        """Refuse a request of more rows than it can encode at once."""
        if self.raw:
            self.raw.check_count(count, limits)

    def encode(self, table: pa.Table) -> Matrix:
        """A stored part of a dataset that has passed `check`. Its strays, reported at upload, count as missing."""
        columns = list(map(_with_gaps_of, self.inputs, columns_of(table, self._binding.names)))
        return self._encode_cells(columns, strict=False)[0]

    def encode_file(
        self, content: bytes, options: ReadOptions, limits: Limits, hint: str = ""
    ) -> tuple[Matrix, list[Notice]]:
        columns, notices = read_body(
            content, self.inputs, lambda names: self._binding.bind(names, "The file"), options, limits, hint
        )
        self.check_count(len(columns[0]), limits)
        matrix, unseen = self._encode_cells(columns, strict=True)
        return matrix, notices + unseen

    def plain_numbers(self, rows: Sequence[Any]) -> Floats | None:
        """The values of the inputs that are plain numbers. None if any is absent, or is not a number or null."""
        if self._plain_values is None:
            return None
        try:
            flat = list(chain.from_iterable(map(self._plain_values, rows)))
            if _PLAIN.issuperset(map(type, flat)):
                return np.array(flat, float).reshape(len(rows), len(self._plain_names))
        except (KeyError, TypeError, OverflowError):
            pass
        return None

    def encode_records(self, rows: Sequence[Any]) -> tuple[Matrix, list[Notice]]:
        try:
            values, slots = np.empty((len(rows), self._dense_width)), self._slots
            if (numbers := self.plain_numbers(rows)) is not None:
                if len(self._plain_names) == self._dense_width:
                    values = numbers
                else:
                    values[:, self._plain_places] = numbers
                slots = self._other_slots
            columns = [[row[slot.input.name] for row in rows] for slot in slots]
        except (KeyError, TypeError, OverflowError):
            slots, columns = self._slots, self._binding.columns_of_records(rows)
        return self._encode_values(values, slots, columns)

    def encode_record_slices(self, slices: Iterable[Sequence[Any]]) -> tuple[Matrix, list[Notice]]:
        """As `encode_records` of them all, but holding only one slice's records at a time."""
        blocks, count = dict[int, Floats](), 0
        unread: dict[str, dict[int, list[Any]]] = {}  # like the blocks, each piece is filed under its first row
        for rows in slices:
            blocks[count], columns = self._split_records(rows, count)
            for name, column in columns.items():
                unread.setdefault(name, {})[count] = column
            count += len(rows)
        values, plain = np.empty((count, self._dense_width)), set(self._plain_names)
        while blocks:
            start, block = blocks.popitem()
            values[start : start + len(block), self._plain_places] = block
        slots, listed = [slot for slot in self._slots if slot.input.name in unread], []
        for slot in slots:
            listed.append(values[:, slot.dense.start].tolist() if slot.input.name in plain else [None] * count)
            for start, column in unread.pop(slot.input.name).items():
                listed[-1][start : start + len(column)] = column
        return self._encode_values(values, slots, listed)

    def _split_records(self, rows: Sequence[Any], first_row: int) -> tuple[Floats, dict[str, list[Any]]]:
        """The plain numbers as one block, and the columns that it does not hold."""
        with suppress(KeyError, TypeError):
            if (block := self.plain_numbers(rows) if self._plain_names else np.empty((len(rows), 0))) is not None:
                return block, {slot.input.name: [row[slot.input.name] for row in rows] for slot in self._other_slots}
        columns = dict(zip(self._binding.names, self._binding.columns_of_records(rows, first_row), strict=True))
        block = np.zeros((len(rows), len(self._plain_names)))
        for place, name in enumerate(self._plain_names):
            if _PLAIN.issuperset(map(type, columns[name])):
                block[:, place] = columns.pop(name)
        return block, columns

    def encode_columns(self, columns: Mapping[str, np.ndarray | list[Any]]) -> tuple[Matrix, list[Notice]]:
        given = [columns[name] for name in self._binding.bind(columns, "The request")]
        if len({len(column) for column in given}) > 1:
            raise Refusal("ragged_row", "The inputs differ in their number of rows. Give each the same number.")
        values = np.empty((len(given[0]), self._dense_width), order="F")
        slots, listed = [], []
        for slot, column in zip(self._slots, given, strict=True):
            if isinstance(column, np.ndarray):
                if (
                    column.dtype.kind in "fiu"
                    and isinstance(slot.input, Number | Vector)
                    and slot.input.missing is None
                ) and column.size == values[:, slot.dense].size:
                    values[:, slot.dense] = column.reshape(len(column), slot.input.width)
                    continue
                column = (column.reshape(-1) if column.size == len(column) else column).tolist()
            slots.append(slot)
            as_text = slot.input.type != "image"
            listed.append(
                [each.decode(errors="replace") if as_text and type(each) is bytes else each for each in column]
            )
        return self._encode_values(self._whole_vectors(values, slots), slots, listed)

    def encode_array(self, x: np.ndarray) -> tuple[Matrix, list[Notice]]:
        """Of shape (rows, `numeric_width`), in the order of `inputs`."""
        if self.numeric_width is None or x.ndim != 2 or x.shape[1] != self.numeric_width or x.dtype.kind not in "fiub":
            wanted = f"numbers of shape [N, {self.numeric_width}]" if self.numeric_width else "an input for each column"
            raise Refusal("wrong_shape", f"This model takes {wanted}: {listing(self._binding.names)}.")
        slots = [slot for slot in self._other_slots if not isinstance(slot.input, Vector)]
        values = self._whole_vectors(x.astype(float), slots)
        return self._encode_values(values, slots, [values[:, slot.dense.start].tolist() for slot in slots])

    def _whole_vectors(self, values: Floats, unread: Collection[Slot]) -> Floats:
        for slot in self._other_slots:
            if isinstance(slot.input, Vector) and slot not in unread:
                gaps = np.isnan(values[:, slot.dense])
                if gaps.any() and (partial := gaps.any(axis=1) & ~gaps.all(axis=1)).any():
                    row = int(partial.argmax())
                    raise slot.input.refuse(row, values[row, slot.dense].tolist(), "Send all of its numbers, or none.")
        return values

    def _encode_values(
        self, values: Floats, slots: Sequence[Slot], columns: Sequence[Sequence[Any]]
    ) -> tuple[Matrix, list[Notice]]:
        """Read the given slots' Python values. The other slots' numbers already stand in `values`."""
        if self.raw:
            return self.raw.encode(columns[0], len(values), self.raw.dialect)
        rows, positions, weights, notices = list[int](), list[int](), list[float](), list[Notice]()
        open_spellings = OpenSpellings([slot.input for slot in slots], columns)
        for slot, column in zip(slots, columns, strict=True):
            item, row = slot.input, 0
            try:
                if isinstance(item, SparseTransformer):
                    unseen, dialect = set[str](), item.dialect
                    for row, value in enumerate(column):
                        for position, weight in item.transform_value(value, dialect, unseen):
                            rows.append(row)
                            positions.append(slot.sparse + position)
                            weights.append(weight)
                    if unseen:
                        notices.append(item.unseen_notice(unseen))
                    if isinstance(item, EmbeddedText):
                        values[:, slot.dense] = item.embed_values(column, dialect)
                else:
                    for row, value in enumerate(column):
                        try:
                            values[row, slot.dense] = item.transform_value(value)
                        except OpenSpelling:
                            values[row, slot.dense] = open_spellings.read(item, value)
            except Unreadable as error:
                raise item.refuse(row, column[row], str(error)) from None

        entries: list[Entries] = [(rows, positions, weights)] if rows else []
        if not (ordinary := self.extent.holds(values)):
            notices += self.extent.screen(values)
        return self._crossed(self._layout.matrix(values, entries, ordinary=ordinary)), notices + open_spellings.notices

    def _encode_cells(self, columns: Sequence[Cells], *, strict: bool) -> tuple[Matrix, list[Notice]]:
        if self.raw:
            return self.raw.encode_cells(columns[0])
        dense = np.empty((len(columns[0]), self._dense_width), order="F")
        blocks, notices, far, layout = [], [], list[Notice](), self._layout
        for slot, cells in zip(self._slots, columns, strict=True):
            item = slot.input
            if isinstance(item, SparseTransformer):
                unseen = set[str]()
                blocks.append(_sparse_block(item, cells, unseen))
                notices += [item.unseen_notice(unseen)] if unseen else []
                if isinstance(item, EmbeddedText):
                    dense[:, slot.dense] = item.embed_column(cells)
                continue
            read, out = item.transform_column(cells), dense[:, slot.dense]
            values = item.tamed(read)
            far += self.extent.notices(slot, read) if strict else ()
            np.subtract(values, layout.centres[slot.dense], out=out)  # a column at a time, while it is in the cache
            out *= layout.inverse_scales[slot.dense]
            gaps = np.isnan(out[:, 0])
            if gaps.any():
                out[gaps] = 0
                for row in cells.unread(np.isnan(read[:, 0]))[:1].tolist() if strict else ():
                    raise item.refuse(row, cells.cell(row))
            if item.flags_missing or item.derives_features:
                blocks.append(_derived_block(item, values, gaps))
        sparse = hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0] if blocks else None
        return self._crossed(Matrix(dense, sparse)), notices + at_most(far)

    def _crossed(self, x: Matrix) -> Matrix:
        if self._crossing is None:
            return x
        return (
            Matrix(np.zeros((len(x), 0)), self._crossing.block(x)) if self.only_crosses else self._crossing.extended(x)
        )


def _with_gaps_of(item: Input, cells: Cells) -> Cells:
    """As in a request, the model's spellings of a missing value hold unless the upload stated its own."""
    dialect = cells.dialect
    if item.missing is None or dialect.missing is not None:
        return cells
    return replace(cells, dialect=Dialect(decimal=dialect.decimal, date_order=dialect.date_order, missing=item.missing))


def _sparse_block(item: SparseTransformer, cells: Cells, unseen: set[str]) -> csr_array:
    try:
        return item.transform_column(cells, unseen)
    except Unreadable:
        for row, cell in enumerate(cells.text().to_pylist()):
            try:
                item.transform_value(cell, cells.dialect, unseen)
            except Unreadable as error:
                raise item.refuse(row, cell, str(error)) from None
        raise


def _derived_block(item: DenseTransformer, values: Floats, gaps: Mask) -> csr_array:
    rows = np.flatnonzero(gaps & item.flags_missing)
    positions, entries = np.zeros_like(rows), np.ones(len(rows))
    if item.derives_features:
        own, derived = item.derived_features(values[~gaps])
        rows = np.concatenate([rows, np.repeat(np.flatnonzero(~gaps), own.shape[1])])
        positions, entries = np.append(positions, own), np.append(entries, derived)
    places = rows.astype(np.int32), positions.astype(np.int32)
    return csr_array((entries, places), shape=(len(gaps), item.sparse_width))
