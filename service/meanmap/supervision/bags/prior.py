"""A penalty for when the bags are so few that many values of θ fit their totals, and the penalty decides which wins.

A plain l2 penalty holds every direction of θ equally likely. But a class tends to show in the directions along which
the rows vary most, and the rows, unlike the totals, are plentiful. So the penalty becomes

    (l2/2)·θᵀC⁻¹θ,      C ∝ (Σ + floor·I)^α,      scaled so that trace(CΣ) = trace(Σ),

with Σ the covariance of the rows. That scaling keeps the size of the scores that an l2 allows. α is 1/2 up to two
totals per feature, and falls to 0, the plain penalty, at four. Each row of a pure bag counts as a total.

It is for two classes in bags that look dealt at random, whose means barely move along the other directions. Bags made
by a column do move along them, and more classes need them to be told apart: both did better with the plain penalty.
"""

from dataclasses import dataclass

import numpy as np

from meanmap.core.gram import gram
from meanmap.core.matrix import Floats
from meanmap.core.rows import Rows
from meanmap.optim.solvers.risk import Risk, Strategy
from meanmap.supervision.bags.totals import Totals

_POWER = 0.5
_FLOOR = 0.02  # the variance of a category that one row in fifty has; a standardised number has 1
_SAMPLE_ROWS = 10_000
_WIDEST = 1500  # features; Σ is dense


def penalty_metric(rows: Rows, totals: Totals, seed: int) -> Floats | None:
    """C⁻¹, (d − 1, d − 1), or None for the plain penalty."""
    if totals.shares.shape[1] > 2 or not totals.look_random:
        return None
    observations = np.where((totals.shares == 1).any(axis=1), totals.sizes, 1).sum()
    power = _POWER * min(2 - observations / (2 * (rows.width - 1)), 1) if 2 < rows.width <= _WIDEST else 0
    if power <= 0:
        return None
    sample = rows.sample(_SAMPLE_ROWS, seed)
    moments = gram(sample.x, sample.weights) / sample.weight
    variances, directions = np.linalg.eigh(moments[:-1, :-1] - np.outer(moments[-1, :-1], moments[-1, :-1]))
    variances = np.maximum(variances, 1e-12)
    allowances = (variances + _FLOOR) ** power
    metric: Floats = directions * (np.average(allowances, weights=variances) / allowances) @ directions.T
    return metric


@dataclass(frozen=True)
class Reshaped(Risk):
    """`risk`, plus what turns a solver's plain l2 penalty into the one with this metric."""

    risk: Risk
    metric: Floats
    l2: float

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        value, gradient = self.risk.evaluate(theta)
        excess = self.l2 * (self.metric @ theta[:-1] - theta[:-1])
        gradient[:-1] += excess
        return value + float(np.vdot(theta[:-1], excess)) / 2, gradient

    def strategy(self, outputs: int) -> Strategy:
        return self.risk.strategy(outputs)
