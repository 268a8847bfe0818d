"""ℓ(z) = max(0, −z) = |z|/2 − z/2. (The paper misprints a as −1.)

Its exact minimiser is θ = 0 whenever some labelling attains μ. The loss has no scale of its own, so rounding the corner
at any width gives it a margin and a useful minimiser; a width of 1 puts scores on the scale of the other losses.
"""

from meanmap.core.matrix import Floats
from meanmap.optim.losses.base import KinkedLoss


class Perceptron(KinkedLoss):
    name = "perceptron"
    a = -0.5
    roundings = (1.0,)

    def even(self, scores: Floats) -> Floats:
        return self._abs(scores) / 2

    def derivative(self, scores: Floats) -> Floats:
        return self._abs_derivative(scores) / 2

    def second_derivative(self, scores: Floats) -> Floats:
        return self._abs_second_derivative(scores) / 2
