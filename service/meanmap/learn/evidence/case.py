"""What evidence is drawn from: the rows, their supervision and step 1, with the samples that several figures share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.learn.bags.estimators import Bags
from meanmap.learn.estimate import Estimate
from meanmap.learn.evidence.jackknife import Jackknife
from meanmap.learn.evidence.samples import RowSample, telling_bags
from meanmap.learn.rows import Rows
from meanmap.learn.supervision.base import Context, Signal
from meanmap.learn.supervision.proportions import BagSignal

_SAMPLE_BAGS = 400
_SAMPLE_BAGS_A_FEATURE = 20  # with fewer, a sample's inverse Hessian is too large by over a twentieth


@dataclass(frozen=True)
class Case:
    rows: Rows
    signal: Signal
    estimate: Estimate
    context: Context

    @cached_property
    def group_counts(self) -> Floats:
        """Rows a group, (G,)."""
        assert self.estimate.targets is not None
        groups, counts = self.signal.entry_groups, self.signal.tally.counts
        return np.bincount(groups[groups >= 0], counts[groups >= 0], len(self.estimate.targets.table)).astype(float)

    @cached_property
    def row_sample(self) -> RowSample:
        """Of a bag's rows too, which are then not whole."""
        if not isinstance(self.signal, BagSignal):
            return RowSample.of(self.rows, self.group_counts, self.context.seed)
        return RowSample.of(self.rows, np.full(len(self.signal.keys), np.inf), self.context.seed)

    @cached_property
    def bag_sample(self) -> Bags:
        assert isinstance(self.signal, BagSignal)
        wanted = max(_SAMPLE_BAGS, _SAMPLE_BAGS_A_FEATURE * self.rows.width)
        return telling_bags(self.rows, self.signal, wanted, self.context.seed)

    @cached_property
    def jackknife(self) -> Jackknife:
        assert isinstance(self.signal, BagSignal)
        if (self.estimate.estimator or {}).get("name") == "laplacian_mean_map":  # its cost is quadratic in the bags
            bags = telling_bags(self.rows, self.signal, _SAMPLE_BAGS, self.context.seed, thrift=2)
        else:
            bags = self.bag_sample
        return Jackknife.of(bags, self.estimate, len(self.signal.keys))
