"""J(θ) = risk(θ) + (l2/2)‖θ‖² + l1‖θ‖₁, with the intercept (the last row of θ) unpenalised."""

from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.optim.solvers.risk import Risk
from meanmap.optim.solvers.solution import Penalty


@dataclass(frozen=True)
class Point:
    theta: Floats  # (d, k)
    value: float  # of J
    gradient: Floats  # of all but the l1 term


@dataclass(frozen=True)
class PenalisedRisk:
    risk: Risk
    penalty: Penalty

    def at(self, theta: Floats) -> Point:
        """For a risk over rows, this is one pass."""
        value, gradient = self.risk.evaluate(theta)
        shrinkage = self.penalty.l2 * theta
        shrinkage[-1] = 0
        shrinkage += gradient
        return Point(theta, float(value) + self.penalty.of(theta), shrinkage)

    def slope(self, point: Point, step: Floats) -> float:
        """The change in J along a whole step, to first order in the smooth part. Negative downhill."""
        slope = float(np.vdot(point.gradient, step))
        if self.penalty.l1:
            before = point.theta[:-1]
            slope += self.penalty.l1 * float((np.abs(before + step[:-1]) - np.abs(before)).sum())
        return slope

    def gradient_norm(self, point: Point) -> float:
        """The length of the shortest subgradient, which is 0 at a minimum."""
        theta, gradient, l1 = point.theta[:-1], point.gradient[:-1], self.penalty.l1
        shortest = np.where(theta == 0, soft_threshold(gradient, l1), gradient + l1 * np.sign(theta))
        return float(np.hypot(np.linalg.norm(shortest), np.linalg.norm(point.gradient[-1])))


def soft_threshold(values: Floats, by: Floats | float) -> Floats:
    """The proximal map of by·‖·‖₁."""
    return values - np.clip(values, -by, by)
