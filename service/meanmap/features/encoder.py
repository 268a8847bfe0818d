"""The encoder: a model's inputs, and the one way from any table or request to its features.

Features are ordered as the measured inputs' standardised values, then every input's indicators, both in input order.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, ValidationError
from scipy.sparse import csr_array, hstack

from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Mask, Matrix, Units
from meanmap.core.names import listing, match, nearest, quote
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.core.spec import Spec
from meanmap.features.bodies import read_body
from meanmap.features.inputs import (
    Boolean,
    Date,
    Input,
    Marked,
    Measured,
    Number,
    OpenSpelling,
    Unreadable,
    Vector,
)
from meanmap.features.open_spellings import OpenSpellings
from meanmap.tables.cells import Cells
from meanmap.tables.formats.json import flat_record
from meanmap.tables.options import ReadOptions
from meanmap.tables.parts import columns_of
from meanmap.tables.profile import Profile
from meanmap.tables.spelling.dialect import Dialect
from meanmap.tables.spelling.numbers import LARGEST

_PLAIN = frozenset({float, int, type(None)})
_DENSE_CELLS = 8192  # up to this size, building a sparse matrix costs more than it saves
_MOST_FEATURES = 2**26


class _Stored(Spec):
    version: Literal[1]
    inputs: tuple[Input, ...] = Field(min_length=1)


@dataclass(frozen=True)
class _Slot:
    """Where an input's features stand in the dense block and in the sparse one."""

    input: Input
    dense: slice
    sparse: int


class Encoder:
    def __init__(self, inputs: Iterable[Input]) -> None:
        self.inputs = tuple(inputs)
        self._names = [item.name for item in self.inputs]
        dense = [0, *accumulate(item.width * isinstance(item, Measured) for item in self.inputs)]
        sparse = [0, *accumulate(item.indicators for item in self.inputs)]
        self._dense_width, self._sparse_width = dense[-1], sparse[-1]
        self._slots = [_Slot(item, slice(*dense[at : at + 2]), sparse[at]) for at, item in enumerate(self.inputs)]
        units = [item.units() for item in self.inputs if isinstance(item, Measured)]
        self._centres = np.array([centre for _, centres, _ in units for centre in centres], float)
        self._scales = np.array([scale for _, _, scales in units for scale in scales], float)
        self._inverse_scales = 1 / self._scales

        # A request's plain numbers are read all at once, and the other inputs one by one.
        plain = [slot for slot in self._slots if isinstance(slot.input, Number) and slot.input.missing is None]
        self._plain_names = [slot.input.name for slot in plain]
        self._plain_places = np.array([slot.dense.start for slot in plain], np.intp)
        self._other_slots = [
            slot for slot in self._slots if not isinstance(slot.input, Number) or slot.input.missing is not None
        ]
        self._dates = [(slot, slot.input) for slot in self._slots if isinstance(slot.input, Date)]
        flagged = [slot for slot in self._slots if isinstance(slot.input, Measured) and slot.input.flags_missing]
        self._flags = np.array([[slot.dense.start, slot.sparse] for slot in flagged], np.intp).reshape(-1, 2).T
        self._plain_values = itemgetter(*self._plain_names) if len(plain) > 1 else None

    def to_json(self) -> dict[str, Any]:
        return _Stored(version=1, inputs=self.inputs).model_dump(mode="json", exclude_none=True)

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        try:
            inputs = _Stored.model_validate(stored).inputs
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{quote('.'.join(map(str, first['loc'])))}: {first['msg'][:200]}"
        else:
            if len({item.name.strip() for item in inputs}) < len(inputs):
                cause = "two inputs have one name"
            elif sum(item.indicators for item in inputs) > _MOST_FEATURES:
                cause = f"it has over {_MOST_FEATURES:,} features"
            else:
                return cls(inputs)
        raise Refusal("invalid_encoder", f"The model's encoder is not valid ({cause}). Export the model again.")

    @property
    def width(self) -> int:
        """The number of features, with the constant."""
        return self._dense_width + self._sparse_width + 1

    @cached_property
    def units(self) -> Units:
        dense = [name for item in self.inputs if isinstance(item, Measured) for name in item.units()[0]]
        return Units(
            dense + [name for item in self.inputs for name in item.indicator_names()],
            np.concatenate([self._centres, np.zeros(self._sparse_width)]),
            np.concatenate([self._scales, np.ones(self._sparse_width)]),
        )

    @cached_property
    def numeric_width(self) -> int | None:
        """How many columns `encode_array` takes; None unless every input is a number, a boolean or a vector."""
        return self._dense_width if all(isinstance(item, Number | Boolean | Vector) for item in self.inputs) else None

    def check(self, profile: Profile) -> None:
        """Refuse a dataset that lacks an input, or holds something else under its name."""
        for item, name in zip(self.inputs, self._bind(profile.by_name, "The dataset"), strict=True):
            column = profile.by_name[name]
            if not column.holds(item.type) and not (item.type == "sparse" and column.type in ("text", "category")):
                raise column.refuse_as(item.type, "That is the type that the model was trained with.")
            if isinstance(item, Vector) and column.vectors and len(column.vectors.means) != item.width:
                detail = (
                    f"Column {quote(name)} has vectors of {len(column.vectors.means):,} numbers, not {item.width:,}."
                )
                raise Refusal("wrong_type", detail + " Send them as the model was trained.", Place(column=name))

    def encode(self, table: pa.Table) -> Matrix:
        """A stored part of a dataset that has passed `check`. Its strays, reported at upload, count as missing."""
        columns = list(map(_with_gaps_of, self.inputs, columns_of(table, self._names)))
        return self._encode_cells(columns, strict=False)[0]

    def encode_file(
        self, content: bytes, options: ReadOptions, limits: Limits, hint: str = ""
    ) -> tuple[Matrix, list[Notice]]:
        columns, notices = read_body(
            content, self.inputs, lambda names: self._bind(names, "The file"), options, limits, hint
        )
        matrix, unseen = self._encode_cells(columns, strict=True)
        return matrix, notices + unseen

    def encode_records(self, rows: Sequence[Any]) -> tuple[Matrix, list[Notice]]:
        try:
            values, slots = np.empty((len(rows), self._dense_width)), self._slots
            if self._plain_values is not None:
                flat = list(chain.from_iterable(map(self._plain_values, rows)))
                if _PLAIN.issuperset(map(type, flat)):
                    numbers = np.array(flat, float).reshape(len(rows), len(self._plain_names))
                    if len(self._plain_names) == self._dense_width:
                        values = numbers
                    else:
                        values[:, self._plain_places] = numbers
                    slots = self._other_slots
            columns = [[row[slot.input.name] for row in rows] for slot in slots]
        except (KeyError, TypeError, OverflowError):
            slots, columns = self._slots, self._bind_records(rows)
        return self._encode_values(values, slots, columns)

    def encode_columns(self, columns: Mapping[str, np.ndarray | list[Any]]) -> tuple[Matrix, list[Notice]]:
        given = [columns[name] for name in self._bind(columns, "The request")]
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
            listed.append([value.decode(errors="replace") if type(value) is bytes else value for value in column])
        return self._encode_values(self._whole_vectors(values, slots), slots, listed)

    def encode_array(self, x: np.ndarray) -> tuple[Matrix, list[Notice]]:
        """Of shape (rows, `numeric_width`), in the order of `inputs`."""
        if self.numeric_width is None or x.ndim != 2 or x.shape[1] != self.numeric_width or x.dtype.kind not in "fiub":
            wanted = f"numbers of shape [N, {self.numeric_width}]" if self.numeric_width else "an input for each column"
            raise Refusal("wrong_shape", f"This model takes {wanted}: {listing(self._names)}.")
        slots = [slot for slot in self._other_slots if not isinstance(slot.input, Vector)]
        values = self._whole_vectors(x.astype(float), slots)
        return self._encode_values(values, slots, [values[:, slot.dense.start].tolist() for slot in slots])

    def _whole_vectors(self, values: Floats, unread: Collection[_Slot]) -> Floats:
        for slot in self._other_slots:
            if isinstance(slot.input, Vector) and slot not in unread:
                gaps = np.isnan(values[:, slot.dense])
                if gaps.any() and (partial := gaps.any(axis=1) & ~gaps.all(axis=1)).any():
                    row = int(partial.argmax())
                    raise _invalid(
                        slot.input, row, values[row, slot.dense].tolist(), "Send all of its numbers, or none."
                    )
        return values

    def _bind(self, offered: Collection[str], subject: str, row: int | None = None) -> list[str]:
        """What each input is called among the offered names."""
        own = match(self._names, offered)
        if absent := [name for name in self._names if name not in own]:
            close = nearest(absent[0], set(offered) - set(own.values()))
            remedy = f"Is {quote(close)} meant?" if close else "Send every input, with null where a value is missing."
            places = (Place(row=row, column=name) for name in absent[:20])
            raise Refusal(
                "missing_column", f"{subject} lacks {listing(absent)}, which the model needs. {remedy}", *places
            )
        return [own[name] for name in self._names]

    @cached_property
    def _outer_keys(self) -> dict[str, list[str]]:
        """The inputs inside each nested object: a null `address` stands for a missing `address.city`."""
        inside = defaultdict(list)
        for name in self._names:
            for key in accumulate(name.split(".")[:-1], "{}.{}".format):
                inside[key].append(name)
        return inside

    def _bind_records(self, rows: Sequence[Any]) -> list[list[Any]]:
        """The slow way, for names that are spelt otherwise or nested, and to name what is wrong."""
        keys: Collection[str] | None = None
        columns: list[list[Any]] = [[] for _ in self.inputs]
        for number, row in enumerate(rows):
            if type(row) is not dict or dict in map(type, row.values()):
                row = flat_record(row, number, Limits().max_json_depth) | row
            if empty := [key for key in self._outer_keys if key in row and row[key] is None]:
                row = dict.fromkeys(name for key in empty for name in self._outer_keys[key]) | row
            if row.keys() != keys:
                keys, names = row.keys(), self._bind(row, f"Row {number}", number)
            for column, name in zip(columns, names, strict=True):
                column.append(row[name])
        return columns

    def _encode_values(
        self, values: Floats, slots: Sequence[_Slot], columns: Sequence[Sequence[Any]]
    ) -> tuple[Matrix, list[Notice]]:
        """Read the given slots' Python values. The other slots' numbers already stand in `values`."""
        rows, positions, weights, notices = list[int](), list[int](), list[float](), list[Notice]()
        open_spellings = OpenSpellings([slot.input for slot in slots], columns)
        for slot, column in zip(slots, columns, strict=True):
            item, row = slot.input, 0
            try:
                if isinstance(item, Marked):
                    unseen, dialect = set[str](), item.dialect
                    for row, value in enumerate(column):
                        for position, weight in item.read(value, dialect, unseen):
                            rows.append(row)
                            positions.append(slot.sparse + position)
                            weights.append(weight)
                    if unseen:
                        notices.append(_unseen(item, unseen))
                else:
                    for row, value in enumerate(column):
                        try:
                            values[row, slot.dense] = item.read(value)
                        except OpenSpelling:
                            values[row, slot.dense] = open_spellings.read(item, value)
            except Unreadable as error:
                raise _invalid(item, row, column[row], str(error)) from None

        marks: list[tuple[Any, Any, Any]] = [(rows, positions, weights)] if rows else []
        for slot, date in self._dates:
            dated = np.flatnonzero(~np.isnan(values[:, slot.dense.start]))
            marks.append((dated[:, None], slot.sparse + date.calendar(values[dated, slot.dense.start]), 1.0))
        gaps = None if np.abs(values).max(initial=0) <= LARGEST else self._gaps(values)
        values -= self._centres
        values *= self._inverse_scales
        if gaps is not None:
            values[gaps] = 0
            flagged, flags = np.nonzero(gaps[:, self._flags[0]])
            marks.append((flagged, self._flags[1][flags], 1.0))
        return self._assemble(values, marks), notices + open_spellings.notices

    def _gaps(self, values: Floats) -> Mask:
        for row, place in np.argwhere(np.abs(values) > LARGEST)[:1].tolist():
            item = next(slot.input for slot in self._slots if slot.dense.start <= place < slot.dense.stop)
            raise _invalid(item, row, values[row, place], f"Send a finite number, no larger than {LARGEST:.0e}.")
        return np.isnan(values)

    def _assemble(self, dense: Floats, marks: Sequence[tuple[Any, Any, Any]]) -> Matrix:
        if not self._sparse_width:
            return Matrix(dense)
        if len(dense) * self._sparse_width <= _DENSE_CELLS:
            whole = np.zeros((len(dense), self.width - 1))
            whole[:, : self._dense_width] = dense
            indicators = whole[:, self._dense_width :]
            for rows, positions, weights in marks:
                indicators[rows, positions] = weights
            return Matrix(whole)
        shape = (len(dense), self._sparse_width)
        if not marks:
            return Matrix(dense, csr_array(shape))
        pieces = ([array.ravel() for array in np.broadcast_arrays(*mark)] for mark in marks)
        rows, positions, weights = map(np.concatenate, zip(*pieces, strict=True))
        return Matrix(dense, csr_array((weights, (rows, positions)), shape=shape))

    def _encode_cells(self, columns: Sequence[Cells], *, strict: bool) -> tuple[Matrix, list[Notice]]:
        dense = np.empty((len(columns[0]), self._dense_width), order="F")
        blocks, notices = [], []
        for slot, cells in zip(self._slots, columns, strict=True):
            item = slot.input
            if isinstance(item, Marked):
                unseen = set[str]()
                blocks.append(_read_marked(item, cells, unseen))
                notices += [_unseen(item, unseen)] if unseen else []
                continue
            values, out = item.read_column(cells), dense[:, slot.dense]
            np.subtract(values, self._centres[slot.dense], out=out)  # a column at a time, while it is in the cache
            out *= self._inverse_scales[slot.dense]
            gaps = np.isnan(out[:, 0])
            if gaps.any():
                out[gaps] = 0
                for row in cells.unread(gaps)[:1].tolist() if strict else ():
                    raise _invalid(item, row, cells.cell(row), "")
            if item.flags_missing or isinstance(item, Date):
                blocks.append(_indicators(item, values[:, 0], gaps))
        sparse = hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0] if blocks else None
        return Matrix(dense, sparse), notices


def _with_gaps_of(item: Input, cells: Cells) -> Cells:
    """As in a request, the model's spellings of a missing value hold unless the upload stated its own."""
    dialect = cells.dialect
    if item.missing is None or dialect.missing is not None:
        return cells
    return replace(cells, dialect=Dialect(decimal=dialect.decimal, date_order=dialect.date_order, missing=item.missing))


def _read_marked(item: Marked, cells: Cells, unseen: set[str]) -> csr_array:
    try:
        return item.read_column(cells, unseen)
    except Unreadable:
        for row, cell in enumerate(cells.text().to_pylist()):
            try:
                item.read(cell, cells.dialect, unseen)
            except Unreadable as error:
                raise _invalid(item, row, cell, str(error)) from None
        raise


def _indicators(item: Measured, values: Floats, gaps: Mask) -> csr_array:
    rows = np.flatnonzero(gaps & item.flags_missing)
    positions = np.zeros_like(rows)
    if isinstance(item, Date):
        calendar = item.calendar(values[~gaps])
        rows = np.concatenate([rows, np.repeat(np.flatnonzero(~gaps), calendar.shape[1])])
        positions = np.concatenate([positions, calendar.ravel()])
    places = rows.astype(np.int32), positions.astype(np.int32)
    return csr_array((np.ones(len(rows)), places), shape=(len(gaps), item.indicators))


def _invalid(item: Any, row: int, value: Any, remedy: str) -> Refusal:
    wanted = f"list of {item.width:,} numbers" if isinstance(item, Vector) else item.type
    detail = f"Row {row} has {quote(value)} in column {quote(item.name)}, which the model reads as type {item.type}. "
    remedy = remedy or f"Send a {wanted}, or null for a missing value."
    return Refusal("invalid_value", detail + remedy, Place(row=row, column=item.name))


def _unseen(item: Marked, values: set[str]) -> Notice:
    effect = "count as a rare level" if getattr(item, "pooled", None) else "add nothing to the score"
    detail = f"Column {quote(item.name)} has values that training never met, which {effect}: {listing(sorted(values))}."
    return Notice(code="unseen_category", detail=detail)
