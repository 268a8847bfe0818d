"""A weighted histogram from which quantiles can be read, and which adds up over the parts of a table.

A bin is all the numbers that share their leading bits. As few bits are dropped as keep the bins few, so the result
depends neither on how the rows were split up, nor on whether a row was repeated or weighted.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.matrix import Floats

_MOST_BINS = 4096
_BITS_AT_ONCE = 2


@dataclass(frozen=True)
class Histogram:
    values: Floats  # the least in each bin, rising
    weights: Floats
    dropped_bits: int

    @classmethod
    def of(cls, values: Floats, weights: Floats, dropped_bits: int = 0) -> Self:
        """NaN and rows of weight 0 are left out."""
        kept = np.flatnonzero(~np.isnan(values) & (weights > 0))
        if not len(kept):
            return cls(np.zeros(0), np.zeros(0), dropped_bits)
        order = kept[np.argsort(values[kept])]
        values = values[order] + 0.0  # the sum turns −0 into 0
        bits = values.view(np.uint64)
        changes = bits[1:] ^ bits[:-1]
        while np.count_nonzero(changes >> np.uint64(dropped_bits)) >= _MOST_BINS:
            dropped_bits += _BITS_AT_ONCE
        starts = np.append(0, 1 + np.flatnonzero(changes >> np.uint64(dropped_bits)))
        return cls(values[starts], np.add.reduceat(weights[order], starts), dropped_bits)

    def __add__(self, other: "Histogram") -> "Histogram":
        values, weights = np.append(self.values, other.values), np.append(self.weights, other.weights)
        return Histogram.of(values, weights, max(self.dropped_bits, other.dropped_bits))

    def quantiles(self, ranks: Floats) -> Floats:
        totals = np.cumsum(self.weights)
        quantiles: Floats = self.values.take(np.searchsorted(totals, ranks * totals[-1]), mode="clip")
        return quantiles
