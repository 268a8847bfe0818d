"""J(W) = risk(W) + (l2/2)‖W‖² + l1‖W‖₁, with the intercept (the last row of W) unpenalised."""

from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.learn.risk import Risk
from meanmap.learn.rows import Rows
from meanmap.learn.solvers.solution import Penalty


@dataclass(frozen=True)
class Point:
    weights: Floats  # (d, k)
    value: float  # of J
    gradient: Floats  # of all but the l1 term


@dataclass(frozen=True)
class Objective:
    risk: Risk
    rows: Rows
    penalty: Penalty

    def at(self, weights: Floats) -> Point:
        """One pass over the rows."""
        value, gradient = self.risk.evaluate(self.rows, weights)
        shrinkage = self.penalty.l2 * weights
        shrinkage[-1] = 0
        return Point(weights, float(value) + self.penalty.of(weights), gradient + shrinkage)

    def slope(self, point: Point, step: Floats) -> float:
        """The change in J along a whole step, to first order in the smooth part. Negative downhill."""
        slope = float(np.vdot(point.gradient, step))
        if self.penalty.l1:
            before = point.weights[:-1]
            slope += self.penalty.l1 * float((np.abs(before + step[:-1]) - np.abs(before)).sum())
        return slope

    def gradient_norm(self, point: Point) -> float:
        """The length of the shortest subgradient, which is 0 at a minimum."""
        weights, gradient, l1 = point.weights[:-1], point.gradient[:-1], self.penalty.l1
        shortest = np.where(weights == 0, soft_threshold(gradient, l1), gradient + l1 * np.sign(weights))
        return float(np.hypot(np.linalg.norm(shortest), np.linalg.norm(point.gradient[-1])))


def soft_threshold(values: Floats, by: Floats | float) -> Floats:
    """The proximal map of by·‖·‖₁."""
    return values - np.clip(values, -by, by)
