"""Some encoded rows, with everything that is known of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meanmap.core.hashing import hash_uniform
from meanmap.core.matrix import TILE_ENTRIES, Floats, Ints, Mask, Matrix


@dataclass(frozen=True)
class Batch:
    x: Matrix
    groups: Ints  # (m,), in 0..G−1: what the supervision says of the row, such as its label or its bag
    ids: Ints  # (m,), the row's number in its dataset
    weights: Floats | None = None  # (m,), positive: a row of weight n counts as n rows. None means 1.
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # each (m, ...), named by the supervision

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: slice | Ints | Mask) -> "Batch":
        weights = None if self.weights is None else self.weights[rows]
        arrays = {name: array[rows] for name, array in self.arrays.items()}
        return Batch(self.x[rows], self.groups[rows], self.ids[rows], weights, arrays)

    @property
    def weight(self) -> float:
        """How many rows these count as."""
        return len(self) if self.weights is None else float(self.weights.sum())

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def weighted(self, values: Floats) -> Floats:
        """Each row's values, (m, ...), times its weight. With no weights this is `values` itself, not a copy."""
        return values if self.weights is None else values * self.weights.reshape(-1, *[1] * (values.ndim - 1))

    def group_weights(self, groups: int) -> Floats:
        """The total weight in each group, (G,)."""
        return np.bincount(self.groups, self.weights, groups).astype(np.float64)

    def with_x(self, dense: Floats) -> "Batch":
        """The same rows with other numbers in place of their features, such as their scores."""
        return replace(self, x=Matrix(dense))

    def reweighted(self, weights: Floats) -> "Batch":
        """The rows whose new weight is above 0."""
        return replace(self, weights=weights)[weights > 0]

    def thinned(self, rates: float | Floats, seed: int) -> "Batch":
        """A sample in which each of the rows that these count as is kept with probability `rates`.

        A heavy row is always kept, at that share of its weight. A light one is kept now and then, at weight 1.
        """
        if self.weights is None:
            return self[hash_uniform(self.ids, seed) < rates]
        inclusion = np.minimum(self.weights * rates, 1)
        kept = replace(self, weights=self.weights / inclusion * np.minimum(rates, 1))
        return kept[hash_uniform(self.ids, seed) < inclusion]

    @property
    def nbytes(self) -> int:
        beside = [self.groups, self.ids, *self.arrays.values(), *([] if self.weights is None else [self.weights])]
        return self.x.nbytes + sum(array.nbytes for array in beside)

    def slices(self, length: int) -> Iterator["Batch"]:
        """At least one, even of an empty batch."""
        return (self[start : start + length] for start in range(0, max(len(self), 1), length))

    def tiles(self) -> Iterator["Batch"]:
        """Views small enough to stay in the cache, for work that reads each row twice."""
        pieces = self.x.dense.size // TILE_ENTRIES
        if pieces < 2 or self.x.entries > 2 * self.x.dense.size:  # slices of sparse rows are copies
            return iter([self])
        return self.slices(max(256, -(-len(self) // pieces)))

    @staticmethod
    def stack(batches: Sequence["Batch"]) -> "Batch":
        first = batches[0]
        return Batch(
            Matrix.stack([batch.x for batch in batches]),
            np.concatenate([batch.groups for batch in batches]),
            np.concatenate([batch.ids for batch in batches]),
            None if first.weights is None else np.concatenate([batch.row_weights for batch in batches]),
            {name: np.concatenate([batch.arrays[name] for batch in batches]) for name in first.arrays},
        )
