"""Where each input's features stand in the matrix, and putting the matrix together.

The standardised dense features come first, then the sparse ones, both in input order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.matrix import Floats, Mask, Matrix, Units
from meanmap.features.transformers import Input
from meanmap.features.transformers.base import DenseTransformer
from meanmap.tables.spelling.numbers import LARGEST

_DENSE_CELLS = 8192  # up to this size, building a sparse matrix costs more than it saves

Entries: TypeAlias = tuple[Any, Any, Any]  # rows, positions and values in the sparse block, which broadcast together


@dataclass(frozen=True)
class Slot:
    """Where an input's features stand in the dense block and in the sparse one."""

    input: Input
    dense: slice
    sparse: int


class Layout:
    def __init__(self, inputs: Sequence[Input]) -> None:
        dense = [0, *accumulate(item.dense_width for item in inputs)]
        sparse = [0, *accumulate(item.sparse_width for item in inputs)]
        self.dense_width, self.sparse_width = dense[-1], sparse[-1]
        self.slots = [Slot(item, slice(*dense[at : at + 2]), sparse[at]) for at, item in enumerate(inputs)]
        units = [item.dense_units() for item in inputs]
        self.centres = np.array([centre for _, centres, _ in units for centre in centres], float)
        self._scales = np.array([scale for _, _, scales in units for scale in scales], float)
        self.inverse_scales = 1 / self._scales

        dense_slots = [(slot, slot.input) for slot in self.slots if isinstance(slot.input, DenseTransformer)]
        self._deriving = [(slot, item) for slot, item in dense_slots if item.derives_features]
        flags = [[slot.dense.start, slot.sparse] for slot, item in dense_slots if item.flags_missing]
        self._flags = np.array(flags, np.intp).reshape(-1, 2).T

    def units(self) -> Units:
        dense = [name for slot in self.slots for name in slot.input.dense_units()[0]]
        sparse_scales = [np.full(slot.input.sparse_width, slot.input.sparse_scale) for slot in self.slots]
        return Units(
            dense + [name for slot in self.slots for name in slot.input.sparse_names()],
            np.concatenate([self.centres, np.zeros(self.sparse_width)]),
            np.concatenate([self._scales, *sparse_scales]),
        )

    def matrix(self, values: Floats, entries: list[Entries], *, ordinary: bool) -> Matrix:
        """`values` is the dense block in the uploaded units, with NaN for a gap. It and `entries` are overwritten.

        An `ordinary` block has no gap, and no value that is too large.
        """
        for slot, item in self._deriving:
            present = np.flatnonzero(~np.isnan(values[:, slot.dense.start]))
            positions, derived = item.derived_features(values[present, slot.dense])
            entries.append((present[:, None], slot.sparse + positions, derived))
        gaps = None if ordinary else self._gaps(values)
        values -= self.centres
        values *= self.inverse_scales
        if gaps is not None:
            values[gaps] = 0
            flagged, flags = np.nonzero(gaps[:, self._flags[0]])
            entries.append((flagged, self._flags[1][flags], 1.0))
        return self._assemble(values, entries)

    def _gaps(self, values: Floats) -> Mask:
        for row, place in np.argwhere(np.abs(values) > LARGEST)[:1].tolist():
            item = next(slot.input for slot in self.slots if slot.dense.start <= place < slot.dense.stop)
            raise item.refuse(row, values[row, place], f"Send a finite number, no larger than {LARGEST:.0e}.")
        return np.isnan(values)

    def _assemble(self, dense: Floats, entries: Sequence[Entries]) -> Matrix:
        if not self.sparse_width:
            return Matrix(dense)
        if len(dense) * self.sparse_width <= _DENSE_CELLS:
            whole = np.zeros((len(dense), self.dense_width + self.sparse_width))
            whole[:, : self.dense_width] = dense
            indicators = whole[:, self.dense_width :]
            for rows, positions, values in entries:
                indicators[rows, positions] = values
            return Matrix(whole)
        shape = (len(dense), self.sparse_width)
        if not entries:
            return Matrix(dense, csr_array(shape))
        pieces = ([array.ravel() for array in np.broadcast_arrays(*each)] for each in entries)
        rows, positions, values = map(np.concatenate, zip(*pieces, strict=True))
        return Matrix(dense, csr_array((values, (rows, positions)), shape=shape))
