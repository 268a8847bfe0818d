"""A corrected metric with its interval, by the delta method.

Row i adds t_i·g_i to a metric's error, for its target t_i and the metric's gradient g_i in that target. The supervision
turns those terms into a variance, as only it knows how the rows were drawn and the targets made.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel, Field

from meanmap.core.matrix import Floats, Ints
from meanmap.core.shares import wilson_interval
from meanmap.diagnostics.intervals import half_width
from meanmap.diagnostics.metrics import Measure, Scored
from meanmap.supervision.reference import ReferenceTargets


class Metric(BaseModel):
    value: float = Field(description="The estimate, clipped to [0, 1].")
    low: float = Field(description="The ends of a 95% interval.")
    high: float
    raw: float = Field(description="Unclipped, and so the one on which to compare models.")


@dataclass(frozen=True)
class HeldOutRows:
    """All that a metric needs of them beside the model's answers."""

    targets: ReferenceTargets
    groups: Ints  # (m,)
    weights: Floats  # (m,)

    @cached_property
    def weighted_targets(self) -> Floats:
        """(m, K)."""
        return self.targets.table[self.groups] * self.weights[:, None]

    def scored(self, choices: Ints, scores: Floats) -> Scored:
        return Scored(self.weighted_targets, self.weights, choices, scores)

    def margin(self, measure: Measure) -> float:
        """Half the width of its interval."""
        targets = self.targets
        columns = measure.gradient.T * self.weights
        by_group = np.transpose([np.bincount(self.groups, column, len(targets.table)) for column in columns])
        squares = self.weights @ np.einsum("ic,ic->i", targets.table[self.groups], measure.gradient) ** 2
        variance = targets.variance(lambda table: (table * by_group).sum(), squares)
        return half_width(targets.freedom) * float(np.sqrt(variance))

    def metric(self, measure: Measure) -> Metric:
        return with_interval(measure.value, self.margin(measure), measure.support)


def with_interval(raw: float, margin: float, support: float) -> Metric:
    """Never narrower than Wilson's interval on clean labels, since a perfect score has no spread and is not certain."""
    value = min(max(raw, 0), 1)
    floor, ceiling = map(float, wilson_interval(np.array(value), np.array(support)))
    low, high = min(raw - margin, floor, value), max(raw + margin, ceiling, value)
    return Metric(value=value, low=max(low, 0), high=min(high, 1), raw=raw)
