"""ℓ(z) = √(1 + z²) − z."""

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.optim.losses.base import Loss


class Matsushita(Loss):
    name = "matsushita"
    a = -1.0
    link = "matsushita"

    def even(self, scores: Floats) -> Floats:
        return np.sqrt(1 + scores**2)

    def derivative(self, scores: Floats) -> Floats:
        return scores / self.even(scores)

    def second_derivative(self, scores: Floats) -> Floats:
        return self.even(scores) ** -3
