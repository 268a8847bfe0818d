"""Sums by bag, for rows whose bags span batches.

A batch returns one of these accumulators from `Rows.sum`. None is ever larger than a row of numbers per bag, and adding
them up takes time in proportion to the rows, however many bags there are.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array

from meanmap.core.batch import Batch
from meanmap.core.cpus import parallel_map
from meanmap.core.gram import squared_norms
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.rows import Rows

FEW_NUMBERS = 30_000  # so few are summed before a sparse matrix could be set up

_FEW_COLUMNS, _MANY_ROWS = 8, 1000
_WORTH_THREADS = 1_000_000  # numbers
_BAGS_PER_ROW = 4  # up to here, a fresh column of sums is quicker to fill than the old one is to update


def membership(groups: Ints, count: int, weights: Floats | None = None) -> csc_array:
    """(count, m), with a row's weight where it is in a bag."""
    weights = np.ones(len(groups)) if weights is None else weights
    return csc_array((weights, groups, np.arange(len(groups) + 1)), shape=(count, len(groups)))


class BagSums:
    """The sums of `values` (m, r) in each of `count` bags. Adding reuses the left operand, as `+=` would."""

    def __init__(self, values: Floats, groups: Ints, count: int) -> None:
        self._values, self._count = values, count
        self._groups: Ints | None = groups  # None once there is a row of values per bag
        if len(groups) >= count:
            self.total()

    @classmethod
    def of(cls, batch: Batch, values: Floats, places: Ints) -> Self:
        """The weighted sums of a batch's values, with its groups renumbered by a `numbering`."""
        return cls(batch.weighted(values), places[batch.groups], int(places[-1]) + 1)

    def total(self) -> Floats:
        """(count, r)."""
        if self._groups is not None:
            total = np.zeros((self._count, self._values.shape[1]), order="F" if self._by_column else "C")
            self._add_to(total)
            self._values, self._groups = total, None
        return self._values

    def __add__(self, other: "BagSums") -> "BagSums":
        other._add_to(self.total())
        return self

    @property
    def _by_column(self) -> bool:
        """A column of sums stays in the cache, so this beats a sparse product unless it has to stride across rows."""
        rows, columns = self._values.shape
        return bool(
            columns <= _FEW_COLUMNS or (self._values.strides[0] == self._values.itemsize and rows >= _MANY_ROWS)
        )

    def _add_to(self, total: Floats) -> None:
        if self._groups is None:
            total += self._values
        elif max(self._values.size, total.size) <= FEW_NUMBERS:
            places = self._groups[:, None] * total.shape[1] + np.arange(total.shape[1])
            total += np.bincount(places.ravel(), self._values.ravel(), total.size).reshape(total.shape)
        elif self._by_column:
            run = parallel_map if self._values.size >= _WORTH_THREADS else map
            list(run(partial(_add_column, self._groups), zip(total.T, self._values.T, strict=True)))
        elif len(self._groups) >= self._count:
            total += membership(self._groups, self._count) @ self._values
        else:
            bags, groups = np.unique(self._groups, return_inverse=True)
            total[bags] += membership(groups, len(bags)) @ self._values


def _add_column(groups: Ints, columns: tuple[Floats, Floats]) -> None:
    total, values = columns
    if _BAGS_PER_ROW * len(groups) >= len(total):
        total += np.bincount(groups, values, len(total))
    else:
        np.add.at(total, groups, values)


@dataclass(frozen=True)
class _SparseSums:
    """Pieces of a (G, q) sum. They are merged whenever the later ones outweigh the first, which keeps it linear."""

    pieces: tuple[coo_array, ...]

    @classmethod
    def of(cls, values: csr_array, groups: Ints, count: int, weights: Floats | None) -> "_SparseSums":
        bags, local = np.unique(groups, return_inverse=True)
        sums = (membership(local, len(bags), weights).tocsr() @ values).tocoo()
        return cls((coo_array((sums.data, (bags[sums.row], sums.col)), shape=(count, values.shape[1])),))

    def total(self) -> csr_array:
        data, row, col = (
            np.concatenate(parts) for parts in zip(*((p.data, p.row, p.col) for p in self.pieces), strict=True)
        )
        return csr_array((data, (row, col)), shape=self.pieces[0].shape)

    def __add__(self, other: "_SparseSums") -> "_SparseSums":
        both = _SparseSums(self.pieces + other.pieces)
        first, *later = (piece.nnz for piece in both.pieces)
        return _SparseSums((both.total().tocoo(),)) if sum(later) > first else both


def present_bags(rows: Rows, sizes: Floats) -> Ints:
    """Which of the bags that have these sizes are among the rows, in order."""
    count = len(sizes)
    if math.isclose(rows.weight, sizes.sum(), rel_tol=1e-12):
        return np.arange(count)
    return np.flatnonzero(rows.sum(lambda batch: BagSums(np.ones((len(batch), 1)), batch.groups, count)).total())


def bag_means(rows: Rows, bags: Ints, sizes: Floats) -> Matrix:
    """b_j for each of `bags`, which are in order, cover the rows and have these sizes. Sparse features stay sparse."""
    number = numbering(bags)

    def one_batch(batch: Batch) -> tuple[BagSums] | tuple[BagSums, _SparseSums]:
        groups = number[batch.groups]
        dense = BagSums(batch.weighted(batch.x.dense), groups, len(bags))
        if batch.x.sparse is None:
            return (dense,)
        return dense, _SparseSums.of(batch.x.sparse, groups, len(bags), batch.weights)

    dense, *sparse = rows.sum(one_batch)
    means = dense.total()
    means /= sizes[:, None]
    return Matrix(means, csr_array(sparse[0].total().multiply(1 / sizes[:, None])) if sparse else None)


def mean_squared_norms(rows: Rows, bags: Ints, sizes: Floats) -> Floats:
    """The mean of ‖x‖² in each bag, without the constant."""
    number = numbering(bags)
    sums = rows.sum(lambda batch: BagSums.of(batch, squared_norms(batch.x)[:, None], number))
    return sums.total()[:, 0] / sizes


def numbering(bags: Ints) -> Ints:
    """A lookup from each of `bags`, which are in order, to its place among them."""
    number = np.zeros(bags[-1] + 1, dtype=np.int64)
    number[bags] = np.arange(len(bags))
    return number
