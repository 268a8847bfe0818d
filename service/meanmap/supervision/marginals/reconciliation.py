"""Making reports agree exactly where they overlap, by the least change in the sense of weighted least squares.

Any labelling gives cells that add up to the same sum in each shared margin: A·ν = 0. The part of a noisy ν that breaks
this changes no row's score, yet a fit would chase it without limit as l2 falls, and it would swamp the choice of l2.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.linalg import lsmr

from meanmap.core.matrix import Floats
from meanmap.supervision.marginals.cells import Cells
from meanmap.supervision.marginals.reports import Cell

_TOLERANCE, _MOST_ITERATIONS = 1e-9, 2000


@dataclass(frozen=True)
class Reconciliation:
    """The linear map P = S·Q·S⁻¹, where S = diag(scales) and Q projects onto the null space of A·S."""

    constraints: csr_array  # A, with a column for each usable cell
    scales: Floats  # how far each cell may move, in proportion; 0 for a cell with no rows

    def __call__(self, by_cell: Floats) -> Floats:
        """P·V, for V of shape (cells, K)."""
        return self.scales[:, None] * self._projected(self._over_scales(by_cell))

    def transposed(self, by_cell: Floats) -> Floats:
        return self._over_scales(self._projected(self.scales[:, None] * by_cell))

    def _over_scales(self, by_cell: Floats) -> Floats:
        return by_cell / np.where(self.scales > 0, self.scales, np.inf)[:, None]

    def _projected(self, by_cell: Floats) -> Floats:
        if not self.constraints.shape[0]:
            return by_cell
        scaled = csr_array(self.constraints.multiply(self.scales))
        changes = [lsmr(scaled, scaled @ each, 0, _TOLERANCE, _TOLERANCE, 0, _MOST_ITERATIONS)[0] for each in by_cell.T]
        return by_cell - np.array(changes, np.float64).T


def shared_margins(reports: Sequence[Cells]) -> csr_array:
    """A. Each row is one report's cells in one cell of a margin, less those of the first report that covers it."""
    starts = list(accumulate((int(each.usable.sum()) for each in reports), initial=0))
    keys = [frozenset(each.columns) for each in reports]
    rows, places, signs, count = list[int](), list[int](), list[float](), 0
    for margin in sorted(map(sorted, {one & other for one, other in combinations(keys, 2)})):
        first: dict[Cell, list[int]] = {}
        for each, key, start in zip(reports, keys, starts, strict=False):
            for cell, own in _covered(each, margin, start) if key.issuperset(margin) else ():
                if (theirs := first.setdefault(cell, own)) is not own:
                    rows += [count] * (len(own) + len(theirs))
                    places += own + theirs
                    signs += [1.0] * len(own) + [-1.0] * len(theirs)
                    count += 1
    indices = np.array(rows, np.int64), np.array(places, np.int64)
    return coo_array((np.array(signs), indices), shape=(count, starts[-1])).tocsr()


def _covered(report: Cells, margin: Sequence[str], start: int) -> Iterator[tuple[Cell, list[int]]]:
    """The margin's cells whose rows all have a feature in this report, each with the numbers of those features."""
    positions, features = [report.columns.index(column) for column in margin], defaultdict(list)
    numbers = np.where(report.usable, start + np.cumsum(report.usable) - 1, -1)
    for cell, held, number in zip(report.cells, report.held.tolist(), numbers.tolist(), strict=True):
        if held:
            features[tuple(cell[position] for position in positions)].append(number)
    return ((cell, own) for cell, own in features.items() if min(own) >= 0)
