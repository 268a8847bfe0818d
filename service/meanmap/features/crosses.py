"""Crosses: an indicator for each listed combination of some categories' levels.

A cross reads the indicators that its columns have already been given, so every request format, spelling and pooled or
hashed level is handled once, by `Category`.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt
from scipy.sparse import csr_array, hstack

from meanmap.core.matrix import Ints, Matrix
from meanmap.core.names import listing
from meanmap.core.problems import Refusal
from meanmap.core.spec import Spec
from meanmap.features.layout import Layout
from meanmap.features.transformers import Category, Input

_MOST_COMBINATIONS = 2**48  # of one cross, so that those of all crosses can be numbered in 64 bits
MOST_CROSSES = 2**12
_TABLE_ENTRIES = 2**20  # up to this many combinations are looked up directly, and more by bisection
_SLAB_ENTRIES = 2**18


class Cross(Spec):
    """Its fields are its stored form. A row whose combination is not listed has no feature here."""

    columns: tuple[str, ...] = Field(min_length=1)
    cells: tuple[tuple[NonNegativeInt, ...], ...]
    """One per feature: for each column, the position of its level among that column's indicators."""

    def fault(self, inputs: Mapping[str, Input]) -> str | None:
        """Why it does not fit these inputs, if it does not."""
        if not all(isinstance(inputs.get(name), Category) for name in self.columns):
            return "a cross names a column that is not a category"
        widths = [inputs[name].sparse_width for name in self.columns]
        if any(len(cell) != len(widths) or any(map(int.__ge__, cell, widths)) for cell in self.cells):
            return "a cross has a cell that its columns lack"
        return "a cross lists a cell twice" if len(set(self.cells)) < len(self.cells) else None


class Crossing:
    """Adds the features of some crosses to a layout's matrix. A combination's number is in mixed radix."""

    def __init__(self, layout: Layout, crosses: Sequence[Cross]) -> None:
        self.crosses, self._dense_width = crosses, layout.dense_width
        self.width = sum(len(cross.cells) for cross in crosses)
        named = {name for cross in crosses for name in cross.columns}
        slots = [slot for slot in layout.slots if slot.input.name in named]
        self._inputs = {slot.input.name: slot.input for slot in slots}
        numbers = {name: number for number, name in enumerate(self._inputs)}

        # Indicators times this give each column's code: 1 + the position of its level, or 0 if it has none.
        widths = [slot.input.sparse_width for slot in slots]
        places = np.concatenate([slot.sparse + np.arange(width) for slot, width in zip(slots, widths, strict=True)])
        codes = np.concatenate([np.arange(1.0, width + 1) for width in widths])
        shape = (layout.sparse_width, len(slots))
        self._to_codes = csr_array((codes, (places, np.repeat(np.arange(len(slots)), widths))), shape=shape)

        self._radices = [[self._inputs[name].sparse_width + 1 for name in cross.columns] for cross in crosses]
        self._members = np.zeros((max(map(len, self._radices)), len(crosses)), np.intp)
        self._strides = np.zeros(self._members.shape, np.int64)
        for at, (cross, radices) in enumerate(zip(crosses, self._radices, strict=True)):
            if math.prod(radices) > _MOST_COMBINATIONS:
                detail = f"The levels of {listing(cross.columns)} make too many combinations. Cross fewer columns."
                raise Refusal("cross_too_large", detail)
            self._members[: len(radices), at] = [numbers[name] for name in cross.columns]
            self._strides[: len(radices), at] = [math.prod(radices[place + 1 :]) for place in range(len(radices))]
        self._starts = np.array([0, *accumulate(map(math.prod, self._radices))], np.int64)

    def names(self) -> list[str]:
        levels = {name: item.sparse_names() for name, item in self._inputs.items()}
        return [
            " & ".join(levels[name][position] for name, position in zip(cross.columns, cell, strict=True))
            for cross in self.crosses
            for cell in cross.cells
        ]

    def combinations(self, x: Matrix) -> Ints:
        """The number of each row's combination in each cross, (m, crosses)."""
        indicators = x.dense[:, self._dense_width :] if x.sparse is None else x.sparse
        found = indicators @ self._to_codes
        codes = (found if x.sparse is None else found.toarray()).astype(np.int64)
        numbers: Ints = np.tile(self._starts[:-1], (len(x), 1))
        for members, strides in zip(self._members, self._strides, strict=True):
            numbers += codes[:, members] * strides
        return numbers

    def cells_of(self, numbers: Ints, cross: int) -> Ints:
        """The inverse, for one cross: positions (n, columns), with −1 for a column that has no indicator."""
        codes: Ints = np.column_stack(np.unravel_index(numbers - self._starts[cross], self._radices[cross]))
        return codes - 1

    def block(self, x: Matrix) -> csr_array:
        """The crosses' own features, (m, width)."""
        length = max(1, _SLAB_ENTRIES // len(self.crosses))
        features = np.empty((len(x), len(self.crosses)), np.int32)
        for start in range(0, len(x), length):
            slab = x if len(x) <= length else x[start : start + length]
            features[start : start + length] = self._features(self.combinations(slab))
        listed = features >= 0
        offsets = np.zeros(len(x) + 1, np.int32 if features.size < 2**31 else np.int64)
        np.cumsum(listed.sum(axis=1), out=offsets[1:])
        return csr_array((np.ones(offsets[-1]), features[listed], offsets), shape=(len(x), self.width))

    def extended(self, x: Matrix) -> Matrix:
        if x.sparse is None:  # a few rows, whose indicators stand in the dense block
            return Matrix(x.dense, self.block(x))
        return Matrix(x.dense, hstack([x.sparse, self.block(x)], format="csr"))

    def _features(self, numbers: Ints) -> NDArray[np.int32]:
        """−1 for a combination that is not listed."""
        if self._starts[-1] <= _TABLE_ENTRIES:
            return self._table[numbers]
        known, features = self._sorted
        places = np.searchsorted(known, numbers)
        return np.where(known[places] == numbers, features[places], np.int32(-1))

    @cached_property
    def _listed(self) -> Ints:
        """The number of each feature's combination."""
        pieces = []
        for at, cross in enumerate(self.crosses):
            cells = np.array(cross.cells, np.int64).reshape(-1, len(cross.columns))
            pieces.append(self._starts[at] + (cells + 1) @ self._strides[: len(cross.columns), at])
        return np.concatenate(pieces)

    @cached_property
    def _table(self) -> NDArray[np.int32]:
        table = np.full(self._starts[-1], -1, np.int32)
        table[self._listed] = np.arange(self.width)
        return table

    @cached_property
    def _sorted(self) -> tuple[Ints, NDArray[np.int32]]:
        """Ended by a number that no row has, so that every search lands on an entry."""
        order = np.argsort(self._listed)
        return np.append(self._listed[order], self._starts[-1]), np.append(order, -1).astype(np.int32)
