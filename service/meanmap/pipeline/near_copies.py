"""Copies of an item that differ in a few columns, such as who voted and when.

Such rows let a model pass every check by memory, just as exact copies do. The columns that describe the item are found
by leaving the others out. Copies then fall together all at once, and leaving out one more column joins hardly any
further rows. Rows that are merely alike fall together a few at a time, with no such plateau.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from meanmap.core.hashing import split_mix
from meanmap.core.matrix import Ints, Matrix
from meanmap.features.columns import ColumnFeatures

LEAST_REPEATS = 0.25  # as a share of the rows, which is when half of them are in pairs
_MOST_DIFFERING = 3  # columns besides dates: an id, a source and a duration
_FEWEST_DESCRIBING = 4  # values; fewer may be a place and its population, whose rows are no copies
_PLATEAU = 0.1
_MOST_COLUMNS = 100  # so that the search stays a small part of a fit


def fingerprints_in(columns: Sequence[ColumnFeatures], x: Matrix) -> Ints:
    """A hash of each row's features in these columns alone, (m,)."""
    spans = [span for column in columns for span in (column.dense, column.sparse)]
    wanted, split = np.concatenate([np.arange(span.start, span.stop) for span in spans]), x.dense.shape[1]
    sparse = wanted[wanted >= split] - split
    own = x.sparse[:, sparse] if x.sparse is not None and len(sparse) else None
    return Matrix(x.dense[:, wanted[wanted < split]], own).fingerprints()


def describing_columns(x: Matrix, columns: Sequence[ColumnFeatures], rate: float) -> list[ColumnFeatures] | None:
    """Those in which many rows are copies, once a few others are left out. `x` holds the share `rate` of all rows."""
    kept, least = [column for column in columns if column.type != "date"], LEAST_REPEATS * rate * len(x)
    if not 0 < len(kept) <= _MOST_COLUMNS:
        return None
    hashes, unrepeated = {}, 0
    for at, column in enumerate(kept):
        own = split_mix(fingerprints_in([column], x).view(np.uint64) + np.uint64(at))
        if len(x) - _distinct(own) >= least:
            hashes[column] = own
        elif (unrepeated := unrepeated + 1) > _MOST_DIFFERING:
            return None

    while hashes and (differing := len(kept) - len(hashes)) <= _MOST_DIFFERING:
        if sum(max(len(column.dense), 1) for column in hashes) < max(_FEWEST_DESCRIBING, 2 * differing):
            return None
        together = np.sum(list(hashes.values()), axis=0)
        cells, without = _distinct(together), {column: _distinct(together - own) for column, own in hashes.items()}
        # A vector tells items apart alone, so leaving it out says nothing.
        scalars = [column for column in hashes if len(column.dense) < _FEWEST_DESCRIBING or column.type != "vector"]
        worst = min(scalars, key=lambda column: (without[column], -_distinct(hashes[column])), default=None)
        joined = 0 if worst is None else cells - without[worst]
        if len(x) - cells >= least and joined <= _PLATEAU * min(cells, len(x) - cells):
            return list(hashes) if len(hashes) < len(columns) else None
        if worst is None:
            return None
        del hashes[worst]
    return None


def _distinct(hashes: NDArray[np.uint64]) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)))) + 1
