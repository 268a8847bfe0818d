"""ℓ(z) = log(1 + exp(−z)) = log(2 cosh(z/2)) − z/2."""

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.optim.losses.base import Loss


class Logistic(Loss):
    name = "logistic"
    a = -0.5
    link = "logistic"

    def even(self, scores: Floats) -> Floats:
        return np.logaddexp(scores / 2, -scores / 2)

    def derivative(self, scores: Floats) -> Floats:
        return np.tanh(scores / 2) / 2

    def second_derivative(self, scores: Floats) -> Floats:
        return 0.25 - self.derivative(scores) ** 2

    def even_and_derivative(self, scores: Floats) -> tuple[Floats, Floats]:
        size = np.abs(scores)
        inverse = 1 + np.exp(-size)  # of the likelier class's probability; `log` is vectorised where `log1p` is not
        size /= 2
        size += np.log(inverse)
        return size, np.copysign(1 / inverse - 0.5, scores)
