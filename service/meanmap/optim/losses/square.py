"""ℓ(z) = (1 − z)² = (1 + z²) − 2z."""

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.optim.losses.base import Loss


class Square(Loss):
    name = "square"
    a = -2.0
    link = "square"

    def even(self, scores: Floats) -> Floats:
        return 1 + scores**2

    def derivative(self, scores: Floats) -> Floats:
        return 2 * scores

    def second_derivative(self, scores: Floats) -> Floats:
        return np.full_like(scores, 2.0)
