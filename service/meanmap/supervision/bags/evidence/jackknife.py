"""The jackknife over bags: deal them into J sets, leave each set out in turn, and redo step 1.

    Cov(q) = (J − 1)/J · Σ_j (q_(j) − q̄)(q_(j) − q̄)ᵀ,      with Student's t on J − 2 degrees of freedom

The Regression Mean Map shrinks μ by an amount that fades as 1/n, which the jackknife can see: (J − 1)(q̄ − q). That is
squared and added.

Up to `SETS` bags, a set is one bag. It assumes that bags are drawn independently, and cannot see an error that they all
share. The spread within bags is no substitute: it misses whatever a bag's rows have in common.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.hashing import hash_uniform
from meanmap.core.matrix import Floats, Ints
from meanmap.core.rows import add
from meanmap.core.withholding import Withheld
from meanmap.optim.estimate import Estimate
from meanmap.supervision.bags.bags import Bags
from meanmap.supervision.bags.mean_maps.estimators import (
    BagEstimator,
    LaplacianMeanMap,
    RegressionMeanMap,
    estimator_of,
)
from meanmap.supervision.bags.sums import numbering
from meanmap.supervision.bags.totals import Totals

SETS = 25
FEWEST_BAGS = 5
INDEPENDENT_BAGS = (
    "The bags are assumed to be independent draws, whose other differences are unrelated to their shares. "
    "The totals cannot show whether that is so, and if it is not, more bags make the error no smaller."
)

_MOST_NUMBERS = 2**23  # in the replicates
_MOST_REGRESSED, _MOST_LINKED_BAGS = 2_000_000, 1000


def deal_into_sets(numbers: Ints, sets: int, seed: int) -> Ints:
    """Each of these bags' set."""
    dealt: Ints = np.argsort(np.argsort(hash_uniform(numbers, seed))) % sets
    return dealt


def check_replicable(totals: Totals, sets: Ints) -> None:
    if len(totals) < max(FEWEST_BAGS, totals.shares.shape[1] + 2):
        raise Withheld(f"{len(totals)} bags are too few to show how much an estimate varies from bag to bag.")
    whole = independent_shares(totals.shares)
    if any(independent_shares(totals.shares[sets != each]) < whole for each in range(sets.max() + 1)):
        raise Withheld("All that tells some classes apart is in one or a few bags, so its error cannot be measured.")


def independent_shares(shares: Floats) -> int:
    """In how many directions the bags' shares vary: K − 1 if they tell every class apart."""
    deviations = shares - shares.mean(axis=0)
    return int(np.linalg.matrix_rank(deviations.T @ deviations, tol=1e-12, hermitian=True))


@dataclass(frozen=True)
class Jackknife:
    bags: Bags
    sets: Ints  # (n,), of each bag
    operators: Floats  # (J + 1, d, K), ν without each set, and then with all
    share: float  # of all the bags
    shrinks: bool

    @classmethod
    def of(cls, bags: Bags, estimate: Estimate, all_bags: int) -> Self:
        estimator, (width, classes) = estimator_of(estimate), estimate.operator.shape
        sets = deal_into_sets(bags.numbers, min(SETS, len(bags.numbers)), bags.seed)
        count = int(sets.max()) + 2
        _check_affordable(estimator, bags, count * max(width, len(sets)) * classes)
        check_replicable(bags.totals, sets)

        operators, coefficients = np.zeros((count, width, classes)), np.zeros((count, width, classes))
        for each in range(count):
            rest = bags.subset(np.flatnonzero(sets != each))
            targets = estimator.apply(rest).targets
            operators[each] = rest.means.weighted_sum(targets.table * rest.totals.weights[:, None])
            if targets.coefficients is not None:
                coefficients[each] = targets.coefficients
        jackknife = cls(bags, sets, operators, len(sets) / all_bags, shrinks=bool(coefficients.any()))
        if jackknife.shrinks:
            side_by_side = coefficients.transpose(1, 0, 2).reshape(width, -1)
            operators += jackknife.means(lambda tile: (tile.x @ side_by_side).reshape(len(tile), count, classes))
        return jackknife

    @property
    def freedom(self) -> int:
        return len(self.operators) - 3

    def means(self, values: Callable[[Batch], Floats]) -> Floats:
        """mean(x_i·values_i) in each replicate, (J + 1, d, k), for values that are (m, J + 1, k) or (m, 1, k)."""
        count, own = len(self.operators), self.sets[numbering(self.bags.numbers)]

        def one_tile(tile: Batch) -> Floats:
            kept = tile.weighted(values(tile)) * (own[tile.groups, None] != np.arange(count))[:, :, None]
            return tile.x.weighted_sum(kept.reshape(len(tile), kept.shape[1] * kept.shape[2]))

        total = self.bags.rows.sum(lambda batch: reduce(add, map(one_tile, batch.slices(2048))))
        remaining = self.bags.rows.weight - np.bincount(self.sets, self.bags.totals.sizes, count)
        means: Floats = total.reshape(len(total), count, -1).transpose(1, 0, 2) / remaining[:, None, None]
        return means

    def deviations(self, replicates: Floats) -> Floats:
        """Arrays whose squares, summed over the first axis, are the squared error of the estimate from all the bags."""
        whole, mean, sets = replicates[-1], replicates[:-1].mean(axis=0), len(replicates) - 1
        bias = (sets - 1) * (mean - whole) * self.share * self.shrinks
        return np.concatenate([(replicates[:-1] - mean) * np.sqrt((1 - 1 / sets) * self.share), [bias]])


def _check_affordable(estimator: BagEstimator, bags: Bags, numbers: int) -> None:
    dear = numbers > _MOST_NUMBERS
    if isinstance(estimator, LaplacianMeanMap):
        dear |= len(bags.numbers) > _MOST_LINKED_BAGS
    if isinstance(estimator, RegressionMeanMap):
        dear |= (bags.means.entries + 50 * bags.rows.width) * (bags.totals.shares.shape[1] - 1) > _MOST_REGRESSED
    if dear:
        raise Withheld("With this many bags, features and classes, a jackknife would take longer than the estimate.")
