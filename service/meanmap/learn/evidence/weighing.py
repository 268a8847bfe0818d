"""The targets of held-out rows, and the variance of whatever is linear in them."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from meanmap.core.matrix import Floats, Ints
from meanmap.learn.bags.mean_map import mean_map_targets
from meanmap.learn.bags.totals import Totals
from meanmap.learn.estimate import Estimate
from meanmap.learn.evidence import jackknife
from meanmap.learn.evidence.design import Design
from meanmap.learn.supervision.label_signal import LabelSignal

_FEWEST_SETS, _MOST_SETS, _MOST_NUMBERS = 10, 100, 2**22


class Weighing(ABC):
    table: Floats  # (G, K), each group's target
    freedom: int  # of Student's t
    assumption: str

    @abstractmethod
    def variance(self, figure: Callable[[Floats], Floats], squares: Floats) -> Floats:
        """`figure` is linear in a table, and a sum over rows. `squares` is the sum of its terms' squares."""


class ByLabel(Weighing):
    def __init__(self, signal: LabelSignal, estimate: Estimate, groups: Ints) -> None:
        assert estimate.targets is not None
        self._design = Design.of(signal, estimate)
        self.table, self.freedom = estimate.targets.table, max(len(groups) - 1, 1)
        self.assumption = self._design.assumption
        self._strata = self._design.strata(np.arange(len(self.table)))
        self._sizes = np.bincount(groups, minlength=len(self.table)) @ self._strata

    def variance(self, figure: Callable[[Floats], Floats], squares: Floats) -> Floats:
        table = self.table
        totals = np.array([figure(table * stratum[:, None]) for stratum in self._strata.T])
        return self._design.variance(squares, totals, self._sizes, lambda change: figure(-table @ change @ table))


class ByBag(Weighing):
    """The Mean Map's targets, whatever estimator the supervision names: no other is unbiased for any function of x."""

    assumption = f"Each class is taken to look the same in every bag. {jackknife.ASSUMPTION}"

    def __init__(self, totals: Totals, order: Ints, seed: int) -> None:
        """`order` gives the column of the totals for each of the model's classes."""
        self.table = mean_map_targets(totals, totals.sizes)[:, order]
        count = min(len(totals), int(np.clip(_MOST_NUMBERS // self.table.size, _FEWEST_SETS, _MOST_SETS)))
        sets = jackknife.deal(np.arange(len(totals)), count, seed)
        jackknife.check_replicable(totals, sets)
        self.freedom, self._replicates = count - 2, np.zeros((count, *self.table.shape))
        for each, replicate in enumerate(self._replicates):
            rest = totals[kept := np.flatnonzero(sets != each)]
            replicate[kept] = mean_map_targets(rest, rest.sizes)[:, order] * totals.sizes.sum() / rest.sizes.sum()

    def variance(self, figure: Callable[[Floats], Floats], squares: Floats) -> Floats:
        variance: Floats = np.var([figure(each) for each in self._replicates], axis=0) * (len(self._replicates) - 1)
        return variance
