"""ℓ(z) = 1 − z.

It is linear in the intercept too, so step 2 penalises that like any weight, and θ = μ/l2.
"""

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.optim.losses.base import Loss


class Unhinged(Loss):
    name = "unhinged"
    a = -1.0
    linear = True
    floor = -np.inf

    def even(self, scores: Floats) -> Floats:
        return np.ones_like(scores)

    def derivative(self, scores: Floats) -> Floats:
        return np.zeros_like(scores)

    def second_derivative(self, scores: Floats) -> Floats:
        return np.zeros_like(scores)
