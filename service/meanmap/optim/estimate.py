"""The result of step 1.

Nearly every estimator gives row i a target t_i, one number per class and free to be negative, that stands in for its
one-hot label. Then ν_c = mean(t_ic·x_i), and with two classes the mean operator is μ = ν₊ − ν₋.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from pydantic import JsonValue

from meanmap.core.batch import Batch
from meanmap.core.links import contrast
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows


@dataclass(frozen=True)
class Targets:
    """t_i = table[group of i] + x_i·coefficients."""

    table: Floats  # (G, K)
    coefficients: Floats | None = None  # (d, K)
    # Each group's weight in the label-free term of a loss, which is also what its targets sum to. None means 1.
    # Only a design that draws some groups from outside the population needs it.
    group_weights: Floats | None = None  # (G,)

    def __call__(self, batch: Batch) -> Floats:
        """The batch's targets, (m, K)."""
        by_group = self.table[batch.groups]
        return by_group if self.coefficients is None else by_group + batch.x @ self.coefficients

    def operator(self, rows: Rows) -> Floats:
        """ν, (d, K)."""
        return rows.sum(lambda batch: batch.x.weighted_sum(batch.weighted(self(batch)))) / rows.weight


@dataclass(frozen=True)
class Estimate:
    operator: Floats  # ν, (d, K), in encoded units
    targets: Targets | None  # None when ν did not come from rows
    suggested_l2: float  # the centre of any search for the two-step penalty, from the error in ν
    estimator: dict[str, JsonValue] | None = None  # as resolved, with every default
    transition: Floats | None = None  # (K, K), [true, observed]
    extras: dict[str, Floats] = field(default_factory=dict)  # stored with it, and read only by the family that made it
    diagnostics: dict[str, JsonValue] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()

    @classmethod
    def from_targets(cls, rows: Rows, targets: Targets) -> Self:
        """In one pass, from unbiased targets that depend on the group alone."""
        groups, classes = targets.table.shape

        def one_batch(batch: Batch) -> tuple[Floats, Floats]:
            return batch.x.weighted_sum(batch.weighted(targets(batch))), batch.group_weights(groups)

        total, counts = rows.sum(one_batch)
        # A one-hot target has squared norm 1. The excess is the variance that weak supervision adds to a row's targets.
        sums = np.ones(groups) if targets.group_weights is None else targets.group_weights
        excess = max(0.0, counts @ ((targets.table**2).sum(axis=1) - sums**2) / rows.weight)
        error = np.sqrt(4 * excess / (classes * rows.weight))
        return cls(total / rows.weight, targets, suggested_l2=float(1 / rows.weight + error))

    @property
    def class_prior(self) -> Floats:
        prior: Floats = self.operator[-1]
        return prior

    @property
    def mu(self) -> Floats:
        """The operator as it is served, (d, k): mean(y·x) with two classes, ν with more."""
        return contrast(self.operator)
