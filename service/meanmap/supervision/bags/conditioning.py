"""A model's probabilities once each bag's totals are known: its scores, shifted until they expect those totals."""

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.links import contrast
from meanmap.core.matrix import Floats
from meanmap.core.problems import Refusal, pointer
from meanmap.core.rows import Rows
from meanmap.supervision.bags.shifts import solve_shifts, to_rows
from meanmap.supervision.bags.sums import BagSums
from meanmap.supervision.bags.tilting import ManyClasses, Tilting
from meanmap.supervision.bags.totals import Totals
from meanmap.supervision.groups import CELL


def matching_shifts(scores: Rows, totals: Totals) -> Floats:
    """(G, K), from log-probabilities (m, K)."""
    bags, classes = totals.shares.shape
    if not totals.affords_covariances:
        detail = (
            f"{classes:,} classes in {bags:,} bags are too many to condition on the totals. "
            "Pool the small classes, so that there are 32 at most."
        )
        raise Refusal("too_many_classes", detail, pointer("supervision"))
    shifts = solve_shifts(scores.scores(lambda x: contrast(x.dense)), Tilting.of(totals)).shifts
    return shifts if classes > 2 else np.hstack([np.zeros_like(shifts), shifts])


def cell_counts(scores: Rows, shifts: Floats, cells: int) -> tuple[Floats, Floats]:
    """The class counts to expect in each cell, (n, K), and their covariance if no total constrained them, (n, K, K)."""
    classes = shifts.shape[1]

    def one_batch(batch: Batch) -> BagSums:
        shifted = batch.x.dense + to_rows(shifts, batch.groups)
        return BagSums(*ManyClasses.moments(shifted, batch.arrays[CELL], batch.weights), cells)

    sums = scores.sum(one_batch).total()
    return sums[:, 1 : 1 + classes], sums[:, 1 + classes :].reshape(cells, classes, classes)
