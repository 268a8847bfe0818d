"""The labelling that agrees with every bag's totals and suits some scores best.

With two classes that is: call the top m_j·π_j scores of bag j positive. It is found without sorting, by shifting very
sharp scores until each bag's expected counts are right. That needs only sums by bag, serves any number of classes, and
splits a label evenly between tied rows, or where a count is fractional.
"""

from dataclasses import dataclass

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.rows import Rows
from meanmap.supervision.bags.shifts import solve_shifts, to_rows
from meanmap.supervision.bags.sums import numbering, present_bags
from meanmap.supervision.bags.tilting import Tilting
from meanmap.supervision.bags.totals import Totals

_SHARPNESS = 100  # scores a hundredth of their standard deviation apart are still told apart


@dataclass(frozen=True)
class Labelling:
    theta: Floats  # (d, k), sharpened
    shifts: Floats  # (G, k)

    @classmethod
    def best(cls, rows: Rows, theta: Floats, totals: Totals) -> "Labelling":
        def moments(batch: Batch) -> tuple[Floats, Floats]:
            scores = batch.x.scores(theta)
            return batch.row_weights @ scores, batch.row_weights @ scores**2

        mean, mean_square = (total / rows.weight for total in rows.sum(moments))
        sharp = theta.copy()
        sharp[-1] -= mean  # the shifts make any intercept moot
        sharp *= _SHARPNESS / np.sqrt(max(float(np.mean(mean_square - mean**2)), 1e-12))

        bags = present_bags(rows, totals.sizes)
        places, shares = numbering(bags), np.maximum(totals[bags].expected_shares(), 0)  # no count is negative
        exact = Tilting.of(Totals.of(totals.sizes[bags], shares / shares.sum(axis=1, keepdims=True)))
        scores = rows.keep(
            lambda batch: Batch(Matrix(batch.x.scores(sharp)), places[batch.groups], batch.ids, batch.weights)
        )
        return cls(sharp, solve_shifts(scores, exact, reach=_SHARPNESS).shifts[places])

    def __call__(self, batch: Batch) -> Floats:
        """The batch's labels, (m, K): one-hot but for ties."""
        return softmax(batch.x.scores(self.theta) + to_rows(self.shifts, batch.groups))
