"""ℓ(z) = max(−z, max(0, 1 − z)/2) = max(1, |z|)/2 − z/2. (The paper misprints a as −1.)

The even part is (|z − 1| + |z + 1|)/4. The last rounding raises it by at most 0.00125, and only within 0.01 of ±1.
"""

from meanmap.core.matrix import Floats
from meanmap.optim.losses.base import KinkedLoss


class DoubleHinge(KinkedLoss):
    name = "double_hinge"
    a = -0.5
    roundings = (1.5, 0.3, 0.05, 0.01)

    def even(self, scores: Floats) -> Floats:
        return (self._abs(scores - 1) + self._abs(scores + 1)) / 4

    def derivative(self, scores: Floats) -> Floats:
        return (self._abs_derivative(scores - 1) + self._abs_derivative(scores + 1)) / 4

    def second_derivative(self, scores: Floats) -> Floats:
        return (self._abs_second_derivative(scores - 1) + self._abs_second_derivative(scores + 1)) / 4
