"""What held-out totals can tell of a model's accuracy.

With q_jc rows of bag j predicted as class c, and n_jc reported, whatever the bags are like,

    Σ_j max(0, max_c(n_jc + q_jc) − m_j)  ≤  rows predicted rightly  ≤  Σ_jc min(n_jc, q_jc)

Anything closer assumes that each class looks the same in every bag.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from meanmap.core.links import decide
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows
from meanmap.core.withholding import Withheld
from meanmap.supervision.bags.bags import Bags
from meanmap.supervision.bags.evidence.jackknife import (
    INDEPENDENT_BAGS,
    check_replicable,
    deal_into_sets,
    independent_shares,
)
from meanmap.supervision.bags.homogeneity import measure_homogeneity
from meanmap.supervision.bags.mean_maps.mean_map import mean_map_targets
from meanmap.supervision.bags.sums import BagSums
from meanmap.supervision.bags.totals import Totals
from meanmap.supervision.reference import Reference, ReferenceTargets

_TESTED_BAGS = 2000
_MOST_GUESSED = 0.05  # of a class's rows. Guesses at withheld counts can bias accuracy by points.
_FEWEST_SETS, _MOST_SETS, _MOST_NUMBERS = 10, 100, 2**22


class BagTargets(ReferenceTargets):
    """The Mean Map's targets, whatever estimator the supervision names: no other is unbiased for any function of x."""

    assumption = f"Each class is assumed to look the same in every bag. {INDEPENDENT_BAGS}"

    def __init__(self, totals: Totals, order: Ints, seed: int) -> None:
        self.table = mean_map_targets(totals, totals.sizes)[:, order]
        count = min(len(totals), int(np.clip(_MOST_NUMBERS // self.table.size, _FEWEST_SETS, _MOST_SETS)))
        sets = deal_into_sets(np.arange(len(totals)), count, seed)
        check_replicable(totals, sets)
        self.freedom, self._replicates = count - 2, np.zeros((count, *self.table.shape))
        for each, replicate in enumerate(self._replicates):
            rest = totals[kept := np.flatnonzero(sets != each)]
            replicate[kept] = mean_map_targets(rest, rest.sizes)[:, order] * totals.sizes.sum() / rest.sizes.sum()

    def variance(self, figure: Callable[[Floats], Floats], squares: Floats) -> Floats:
        variance: Floats = np.var([figure(each) for each in self._replicates], axis=0) * (len(self._replicates) - 1)
        return variance


def bag_reference(bags: Bags, scores: Rows, order: Ints) -> Reference:
    """`order` gives the column of the totals for each of the model's classes."""
    totals, one_hot, places = bags.totals, np.eye(len(order)), bags.numbers
    predicted = scores.sum(lambda batch: BagSums.of(batch, one_hot[decide(batch.x.dense)], places)).total()
    low, high = _bounds(totals, order, predicted)
    inexact = Notice(
        code="inexact_totals",
        detail="The totals are not exactly those of the rows, so `accuracy_bounds` is approximate.",
    )
    bounded = Reference(accuracy_bounds=(low, high), warnings=(inexact,) if totals.variances.any() else ())

    def withheld(code: str, reason: str, remedy: str = "") -> Reference:
        instead = f"Whatever the bags are like, accuracy is between {low:.1%} and {high:.1%}."
        warning = Notice(code=code, detail=f"The metrics are withheld{reason} {instead}{remedy}")
        return replace(bounded, warnings=(*bounded.warnings, warning))

    counts = totals.sizes[:, None] * totals.shares
    if ((counts * totals.withheld).sum(axis=0) > _MOST_GUESSED * np.abs(counts.sum(axis=0))).any():
        return withheld("many_withheld_counts", ": they would rest on guesses at the counts that were not reported.")
    if not totals.all_pure and (score := _heterogeneity(bags, scores, predicted)) is not None:
        reason = (
            f": these bags differ by more than their shares ({score:,.1f} times what chance allows), so a good fit to "
            "their totals says little about single rows."
        )
        return withheld("bags_differ", reason, " Evaluate on some true labels to learn more.")
    if independent_shares(totals.shares) < (totals.sizes @ totals.shares > 1e-9).sum() - 1:
        return withheld("similar_bags", ": the shares do not tell the classes apart.")
    try:
        return replace(bounded, targets=BagTargets(totals, order, bags.seed))
    except Withheld as too_few:
        return withheld("few_bags", f". {too_few}")


def _bounds(totals: Totals, order: Ints, predicted: Floats) -> tuple[float, float]:
    sizes, shares = predicted.sum(axis=1), np.clip(totals.shares[:, order], 0, None)
    least = most = shares * (sizes / shares.sum(axis=1))[:, None]
    if totals.ceilings is not None:  # a withheld count may be anything under its ceiling
        hidden = totals.withheld[:, order]
        least, most = np.where(hidden, 0, least), np.where(hidden, np.floor(totals.ceilings[:, order]), most)
        if len(order) == 2:  # and the other class is then the rest of the bag
            rest = hidden[:, ::-1] & ~hidden
            least, most = np.where(rest, sizes[:, None] - most[:, ::-1], least), np.where(rest, sizes[:, None], most)
    low = np.maximum((least + predicted).max(axis=1) - sizes, 0).sum()
    high = np.minimum(most, predicted).sum()
    return min(low, high) / sizes.sum(), min(high / sizes.sum(), 1)


def _heterogeneity(bags: Bags, scores: Rows, predicted: Floats) -> float | None:
    """The worst refuted Q. One feature among many may set bags apart, so what the model makes of them is tested too."""
    totals = bags.totals
    shares = Matrix(predicted[:, 1:] / totals.sizes[:, None])
    tests = [
        bags.sample(_TESTED_BAGS / len(totals)).homogeneity,
        Bags(scores, bags.numbers, totals, bags.seed).homogeneity,
        measure_homogeneity(totals, shares, shares.weighted_sum(totals.sizes)),
    ]
    return max((test.score for test in tests if test is not None and test.refuted), default=None)
