"""ℓ(z) = log(1 + exp(−z)) = log(2 cosh(z/2)) − z/2."""

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.learn.losses.base import Loss


class Logistic(Loss):
    name = "logistic"
    a = -0.5
    link = "logistic"

    def even(self, scores: Floats) -> Floats:
        return np.logaddexp(scores / 2, -scores / 2)

    def slope(self, scores: Floats) -> Floats:
        return np.tanh(scores / 2) / 2

    def curvature(self, scores: Floats) -> Floats:
        return 0.25 - self.slope(scores) ** 2

    def total_and_slope(self, scores: Floats) -> tuple[float, Floats]:
        size = np.abs(scores)
        inverse_chance = 1 + np.exp(-size)  # of the likelier class; `log` is vectorised where `log1p` is not
        total = size.sum() / 2 + np.log(inverse_chance).sum()
        return float(total), np.copysign(1 / inverse_chance - 0.5, scores)
