"""A fitted θ."""

from dataclasses import dataclass

from meanmap.core.matrix import Floats, Matrix
from meanmap.models.predictor import Predictor


@dataclass(frozen=True, eq=False)
class LinearPredictor(Predictor):
    theta: Floats  # (d, k), with the intercept last

    architecture = "linear"

    def scores(self, x: Matrix) -> Floats:
        return x @ self.theta

    def arrays(self) -> dict[str, Floats]:
        return {"0": self.theta}

    @property
    def coefficients(self) -> Floats:
        return self.theta

    @property
    def layers(self) -> tuple[Floats, ...]:
        return (self.theta,)
