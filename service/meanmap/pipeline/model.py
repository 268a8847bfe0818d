"""A fitted model: an encoder, a predictor, the classes and perhaps a threshold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Field

from meanmap.core.links import Link, decide, past_threshold
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue
from meanmap.features.encoder import Encoder
from meanmap.models.predictor import Predictor

Threshold: TypeAlias = Annotated[float, Field(gt=0, lt=1)]

_SCORES_PER_SLICE = 2**17  # a megabyte, which stays in the cache


class ThresholdRequest(Spec):
    threshold: Threshold | None
    """Predict the second class where its probability is at least this. With null, predict the likelier class."""


def check_threshold(classes: int, link: Link | None) -> None:
    """Refuse a threshold for a model of that many classes, and of that link."""
    if classes != 2:
        detail = f"A threshold chooses between two classes, and there are {classes:,}. Leave out `threshold`."
        raise Refusal("not_two_classes", detail, pointer("threshold"))
    if link is None:
        detail = "A threshold is a probability, and this model's loss gives none. Fit it with the logistic loss."
        raise Refusal("no_probabilities", detail, pointer("threshold"))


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
    threshold: float | None = None  # the least probability at which the second of two classes is predicted

    def __post_init__(self) -> None:
        if self.threshold is not None:
            check_threshold(len(self.classes), self.predictor.link)

    def with_threshold(self, threshold: float | None) -> Self:
        return replace(self, threshold=threshold)

    def predict(self, x: Matrix, first_row: int = 0) -> Predictions:
        with np.errstate(all="ignore"):
            scores = np.ascontiguousarray(self.predictor.scores(x))
            if not np.isfinite(scores).all():
                row = first_row + int(np.isfinite(scores).all(axis=1).argmin())
                raise Refusal("score_overflow", f"Row {row} holds a number too large to score.", Place(row=row))
            return self.from_scores(scores)

    def from_scores(self, scores: Floats) -> Predictions:
        """Finite ones, (m, k)."""
        probabilities = self.predictor.probabilities(scores)
        return Predictions(
            self.choose(scores, probabilities),
            scores[:, 0] if len(self.classes) == 2 else scores,
            None if probabilities is None else np.ascontiguousarray(probabilities),
        )

    def predict_in_slices(self, x: Matrix) -> Iterator[Predictions]:
        """For more rows and classes than are best held at once."""
        length = max(1, _SCORES_PER_SLICE // len(self.classes))
        return (self.predict(x[start : start + length], start) for start in range(0, len(x), length))

    def choose(self, scores: Floats, probabilities: Floats | None) -> Ints:
        """Each row's class, from its scores (m, k) and the probabilities that they give."""
        if self.threshold is None or probabilities is None:
            return decide(scores)
        return decide(past_threshold(probabilities, self.threshold))

    def describe(self) -> dict[str, Any]:
        """What a model's resource says of how to call it."""
        inputs = [
            {"name": each.name, "type": each.type, "width": each.width if each.type == "vector" else None}
            for each in self.encoder.inputs
        ]
        linked = self.predictor.link is not None
        return {"classes": self.classes, "inputs": inputs, "has_probabilities": linked, "threshold": self.threshold}
