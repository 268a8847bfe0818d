"""A fitted network, in numpy alone."""

from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats, Matrix
from meanmap.models.predictor import Predictor

_ACTIVATIONS_AT_ONCE = 2**19  # so that a wide network's hidden units stay small, however many rows are scored


@dataclass(frozen=True, eq=False)
class NetworkPredictor(Predictor):
    matrices: tuple[Floats, ...]  # as in `Predictor.layers`; the first is (d, ·) and the last (·, k)

    architecture = "mlp"

    def scores(self, x: Matrix) -> Floats:
        first, *later = self.matrices
        most_rows = max(1, _ACTIVATIONS_AT_ONCE // max(map(len, later), default=1))
        if len(x) > most_rows:
            return np.vstack([self.scores(x[start : start + most_rows]) for start in range(0, len(x), most_rows)])
        scores = x @ first
        for layer in later:
            scores = np.maximum(scores, 0) @ layer[:-1] + layer[-1]
        return scores

    def arrays(self) -> dict[str, Floats]:
        return {str(number): layer for number, layer in enumerate(self.matrices)}

    @property
    def layers(self) -> tuple[Floats, ...]:
        return self.matrices

    def outline(self) -> str:
        widths = [len(self.matrices[0]) - 1, *(layer.shape[1] for layer in self.matrices)]
        return "A network with layers of " + " → ".join(f"{width:,}" for width in widths) + " units."
