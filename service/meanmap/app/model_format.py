"""A model as it is served, stored and exported: an encoder, weights, classes and a link.

Stored, it is a JSON document and an .npz of weights. Exported, the weights are in the JSON too. Neither holds a pickle.
"""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from pydantic import Field
from sqlalchemy.orm import Session

from meanmap.app.arrays import pack, unpack
from meanmap.app.storage.resources import document
from meanmap.core.limits import Limits
from meanmap.core.links import Link
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.problems import Conflict, Place, Refusal, TooLarge, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue
from meanmap.features.encoder import Encoder
from meanmap.learn.predictor import Predictor, decide
from meanmap.store.records import Json

FORMAT, VERSION = "meanmap-model", 1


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
            chances = self.predictor.probabilities(scores)
        return Predictions(
            decide(scores),
            scores[:, 0] if len(self.classes) == 2 else scores,
            None if chances is None else np.ascontiguousarray(chances),
        )

    def describe(self) -> Json:
        """What a model's resource says of how to call it."""
        inputs = [
            {"name": each.name, "type": each.type, "width": each.width if each.type == "vector" else None}
            for each in self.encoder.inputs
        ]
        return {"classes": self.classes, "inputs": inputs, "has_probabilities": self.predictor.link is not None}

    def documents(self) -> dict[str, bytes]:
        layers = {str(number): layer for number, layer in enumerate(self.predictor.layers)}
        return {"model": orjson.dumps(self._head()), "weights": pack(layers)}

    def export(self) -> Json:
        layers = [{"weights": layer[:-1].tolist(), "bias": layer[-1].tolist()} for layer in self.predictor.layers]
        return self._head() | {"layers": layers}

    def _head(self) -> Json:
        return {
            "format": FORMAT,
            "version": VERSION,
            "classes": self.classes,
            "link": self.predictor.link,
            "encoder": self.encoder.to_json(),
        }


def check_row_count(count: int, limits: Limits) -> None:
    if count > limits.max_prediction_rows:
        raise TooLarge(
            "too_many_rows",
            f"{count:,} rows are over the limit of {limits.max_prediction_rows:,} a request. "
            "Use a batch prediction, or raise MEANMAP_MAX_PREDICTION_ROWS.",
        )


def load_model(session: Session, model_id: str) -> Model:
    head = orjson.loads(document(session, model_id, "model"))
    if head["version"] > VERSION:
        raise Conflict("format_too_new", f"{model_id} was made by a newer meanmap. Upgrade this one.")
    layers = tuple(unpack(document(session, model_id, "weights")).values())
    return Model(Encoder.from_json(head["encoder"]), Predictor(layers, head["link"]), head["classes"])


class Layer(Spec):
    weights: list[list[float]]
    """A list for each input, with a number for each output."""
    bias: Annotated[list[float], Field(min_length=1)]


class Export(Spec):
    """A whole model. Encode a row, then apply the layers in turn, with a ReLU between each two."""

    format: Literal["meanmap-model"]
    version: Literal[1]
    classes: Annotated[list[ClassValue], Field(min_length=2)]
    link: Link | None
    encoder: dict[str, Any]
    layers: Annotated[list[Layer], Field(min_length=1)]

    def to_model(self) -> Model:
        if len(set(self.classes)) < len(self.classes):
            raise Refusal("invalid_export", "A class is named twice. Send the export unchanged.", pointer("classes"))
        encoder = Encoder.from_json(self.encoder)
        hidden = [len(layer.bias) for layer in self.layers[:-1]]
        widths = [len(encoder.units.names), *hidden, 1 if len(self.classes) == 2 else len(self.classes)]
        for number, layer in enumerate(self.layers):
            inputs, outputs = widths[number : number + 2]
            if len(layer.weights) != inputs or any(len(row) != outputs for row in [*layer.weights, layer.bias]):
                detail = f"Layer {number} should have {inputs} inputs and {outputs} outputs. Send the export unchanged."
                raise Refusal("invalid_export", detail, pointer("layers", number))
        layers = tuple(np.array([*layer.weights, layer.bias]) for layer in self.layers)
        return Model(encoder, Predictor(layers, self.link), self.classes)
