"""Rows that are about one item: copies, a row per vote, a patient's visits. They are not independent draws.

With e_i a row's label as a one-hot vector, w_i its weight and π the labels' mean, the *design effect* (Kish 1965)

    D = Σ_items ‖Σ w_i (e_i − π)‖² / Σ w_i ‖e_i − π‖²

is how many times over the rows count their evidence. It is k for k copies of each row, and 1 if an item's labels are
as different as any others.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats, Ints

ITEM = "item"  # in `Batch.arrays` if rows may share an item: a number for each row, the same within an item


def numbered(ids: NDArray[Any]) -> Ints:
    """From 0, with equal numbers for equal ids."""
    return np.unique(ids, return_inverse=True)[1]


def design_effect(batch: Batch) -> float:
    """At least 1. The batch holds its items whole."""
    items, groups, weights = numbered(batch.arrays[ITEM]), numbered(batch.groups), batch.row_weights
    counts, shares = csr_array((weights, (items, groups))), np.bincount(groups, weights) / batch.weight
    sizes = counts.sum(axis=1)
    if len(shares) == 1:  # nothing says how alike an item's rows are, so they are taken as copies
        return max(1.0, float(sizes @ sizes) / batch.weight)
    between = counts.data @ counts.data - 2 * sizes @ (counts @ shares) + (sizes @ sizes) * (shares @ shares)
    effect = float(between / (batch.weight * (1 - shares @ shares)))
    return max(1.0, round(effect, 9))  # rounded, so that items of one row give exactly 1


def sums_by_item(batch: Batch, values: Floats) -> Floats:
    """From (m, p) to (items, p)."""
    items = numbered(batch.arrays[ITEM])
    sums: Floats = csr_array((np.ones(len(items)), (items, np.arange(len(items))))) @ values
    return sums
