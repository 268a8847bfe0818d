"""A fitted θ."""

from dataclasses import dataclass

from scipy.sparse import csr_array

from meanmap.core.matrix import Floats, Matrix
from meanmap.models.predictor import Predictor, linear_contributions


@dataclass(frozen=True, eq=False)
class LinearPredictor(Predictor):
    theta: Floats  # (d, k), with the intercept last

    architecture = "linear"

    def scores(self, x: Matrix) -> Floats:
        return x @ self.theta

    def contributions(self, x: Matrix, output: int) -> tuple[float, csr_array]:
        return linear_contributions(self.theta, x, output)

    def arrays(self) -> dict[str, Floats]:
        return {"0": self.theta}

    @property
    def coefficients(self) -> Floats:
        return self.theta

    @property
    def layers(self) -> tuple[Floats, ...]:
        return (self.theta,)
