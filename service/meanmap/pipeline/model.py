"""A fitted model: an encoder, a predictor and the classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from meanmap.core.links import decide
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.problems import Place, Refusal
from meanmap.core.tally import ClassValue
from meanmap.features.encoder import Encoder
from meanmap.models.predictor import Predictor


@dataclass(frozen=True, slots=True)
class Predictions:
    choices: Ints  # (m,), indices into the classes
    scores: Floats  # (m,) with two classes, else (m, K)
    probabilities: Floats | None  # (m, K)


@dataclass(frozen=True)
class Model:
    encoder: Encoder
    predictor: Predictor
    classes: list[ClassValue]

    def predict(self, x: Matrix, first_row: int = 0) -> Predictions:
        with np.errstate(all="ignore"):
            scores = np.ascontiguousarray(self.predictor.scores(x))
            if not np.isfinite(scores).all():
                row = first_row + int(np.isfinite(scores).all(axis=1).argmin())
                raise Refusal("score_overflow", f"Row {row} holds a number too large to score.", Place(row=row))
            probabilities = self.predictor.probabilities(scores)
        return Predictions(
            decide(scores),
            scores[:, 0] if len(self.classes) == 2 else scores,
            None if probabilities is None else np.ascontiguousarray(probabilities),
        )

    def describe(self) -> dict[str, Any]:
        """What a model's resource says of how to call it."""
        inputs = [
            {"name": each.name, "type": each.type, "width": each.width if each.type == "vector" else None}
            for each in self.encoder.inputs
        ]
        return {"classes": self.classes, "inputs": inputs, "has_probabilities": self.predictor.link is not None}
