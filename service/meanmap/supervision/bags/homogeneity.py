"""Whether bags differ by more than their shares.

Regress the bags' mean rows on their shares, with weights m_j, leaving residuals r_jk. With s²_k the variance of
feature k within bags,

    Q = mean over k of Σ_j m_j r_jk² / (s²_k·(n − K))

is about 1 if each class looks the same in every bag. It cannot see a difference that follows the shares themselves.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from meanmap.core.gram import gram_diagonal
from meanmap.core.matrix import Floats, Matrix
from meanmap.supervision.bags.totals import Totals

LIMIT = 2.0
_CHANCE = 0.005  # with few bags and features, Q passes the limit by luck alone
_LARGEST = 1e6  # stands for a feature that varies between bags only


@dataclass(frozen=True)
class Homogeneity:
    score: float  # Q
    pooled: float  # the same with the features summed before dividing, so that a rare one counts for little
    freedom: int

    @property
    def refuted(self) -> bool:
        return self.score > LIMIT and bool(chdtrc(self.freedom, self.score * self.freedom) < _CHANCE)


def measure_homogeneity(totals: Totals, means: Matrix, squares: Floats) -> Homogeneity | None:
    """From the bags' means, and Σx² by feature. None if the bags are too few or too small."""
    shares, sizes, rows = totals.expected_shares(), totals.sizes, totals.sizes.sum()
    moments = (shares.T * sizes) @ shares
    spare_bags, spare_rows = len(sizes) - np.linalg.matrix_rank(moments, hermitian=True), rows - len(sizes)
    if spare_bags < 1 or spare_rows < 1:
        return None
    products, between = means.weighted_sum(sizes[:, None] * shares), gram_diagonal(means, sizes)
    unexplained = between - np.einsum("dc,dc->d", products @ np.linalg.pinv(moments, hermitian=True), products)
    variances = (squares - products.sum(axis=1) ** 2 / rows) / rows
    varying = variances > 1e-9 * squares / rows
    if not varying.any():
        return None
    within = np.maximum((squares - between)[varying] / spare_rows, variances[varying] / _LARGEST)
    between_bags = np.maximum(unexplained[varying], 0) / spare_bags
    score, pooled = float(np.mean(between_bags / within)), float(between_bags.sum() / within.sum())
    return Homogeneity(min(score, _LARGEST), pooled, int(spare_bags * varying.sum()))
