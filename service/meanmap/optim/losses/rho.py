"""ℓ(z) = ρ|z| − ρz + 1: the perceptron loss, scaled by 2ρ and raised by 1, and rounded for the same reason."""

from dataclasses import dataclass

from meanmap.core.matrix import Floats
from meanmap.optim.losses.base import KinkedLoss

DEFAULT_RHO = 1.0


@dataclass(frozen=True)
class Rho(KinkedLoss):
    rho: float = DEFAULT_RHO

    name = "rho"
    floor = 1.0
    roundings = (1.0,)

    @property
    def a(self) -> float:
        return -self.rho

    def even(self, scores: Floats) -> Floats:
        return self.rho * self._abs(scores) + 1

    def derivative(self, scores: Floats) -> Floats:
        return self.rho * self._abs_derivative(scores)

    def second_derivative(self, scores: Floats) -> Floats:
        return self.rho * self._abs_second_derivative(scores)
