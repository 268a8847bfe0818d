"""A model as it is stored and exported. Neither form holds a pickle.

Stored, it is a JSON document and an .npz of arrays. Exported, the arrays are in the JSON too.
A stored model also notes its inputs' `ranges` in training, for warnings alone. An older reader passes over them.

version 1   a stack of dense layers, which is what `linear` and `mlp` are
version 2   the name of an architecture, and whatever arrays it needs. It may have a threshold.

Only what version 1 cannot hold is written as version 2, which an older reader refuses rather than misreads.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from pydantic import Field
from scipy.sparse import csr_array

from meanmap.core.links import Link
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.names import quote
from meanmap.core.problems import Conflict, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue
from meanmap.features.encoder import Encoder
from meanmap.models.predictor import Predictor
from meanmap.models.registry import LEARNERS, from_layers
from meanmap.pipeline.arrays import pack, unpack
from meanmap.pipeline.model import Model, Threshold

FORMAT, NEWEST_VERSION = "meanmap-model", 2


def model_documents(model: Model) -> dict[str, bytes]:
    layers = _layers(model)
    arrays = model.predictor.arrays() if layers is None else {str(at): layer for at, layer in enumerate(layers)}
    ranges = {"ranges": found} if (found := model.encoder.extent.ranges) else {}
    return {"model": orjson.dumps(_head(model) | ranges), "weights": pack(arrays)}


def read_model(document: Callable[[str], bytes], name: str) -> Model:
    """From a function that gives each of the model's documents."""
    head = orjson.loads(document("model"))
    if head["version"] > NEWEST_VERSION or (head["version"] > 1 and head["architecture"] not in LEARNERS):
        raise Conflict("format_too_new", f"{name} was made by a newer meanmap. Upgrade this one.")
    arrays, link = unpack(document("weights")), head["link"]
    if head["version"] == 1:
        predictor = from_layers(list(arrays.values()), link)
    else:
        predictor = LEARNERS[head["architecture"]].load(arrays, link)
    return Model(
        Encoder.from_json(head["encoder"]).with_ranges(head.get("ranges", {})),
        predictor,
        head["classes"],
        head.get("threshold"),
    )


def export_model(model: Model) -> dict[str, Any]:
    if (layers := _layers(model)) is None:
        return _head(model) | {"arrays": {name: array.tolist() for name, array in model.predictor.arrays().items()}}
    return _head(model) | {"layers": [{"weights": each[:-1].tolist(), "bias": each[-1].tolist()} for each in layers]}


def _layers(model: Model) -> tuple[Floats, ...] | None:
    """None if it takes version 2."""
    return model.predictor.layers if model.threshold is None else None


def _head(model: Model) -> dict[str, Any]:
    predictor = model.predictor
    version = {"version": 2, "architecture": predictor.architecture} if _layers(model) is None else {"version": 1}
    return {
        "format": FORMAT,
        **version,
        "classes": model.classes,
        "link": predictor.link,
        **({} if model.threshold is None else {"threshold": model.threshold}),
        "encoder": model.encoder.to_json(),
    }


class Layer(Spec):
    weights: list[list[float]]
    """A list for each input, with a number for each output."""
    bias: Annotated[list[float], Field(min_length=1)]


class Export(Spec):
    """A whole model. In version 1, encode a row and apply the layers in turn, with a ReLU between each two."""

    format: Literal["meanmap-model"]
    version: Literal[1, 2]
    classes: Annotated[list[ClassValue], Field(min_length=2)]
    link: Link | None
    encoder: dict[str, Any]
    layers: Annotated[list[Layer], Field(min_length=1)] | None = None
    """In version 1, which is what a `linear` or `mlp` model is exported as, unless it has a threshold."""
    architecture: str | None = None
    """In version 2, which is for whatever version 1 cannot hold."""
    arrays: dict[str, list[Any]] | None = None
    """In version 2: what that architecture needs, by name, as nested lists of numbers."""
    threshold: Threshold | None = None
    """In version 2: the second class is predicted where its probability is at least this."""

    def to_model(self) -> Model:
        if len(set(self.classes)) < len(self.classes):
            raise _invalid("A class is named twice.", "classes")
        if self.version == 1 and self.threshold is not None:
            detail = "Version 1 has no `threshold`. Import the model without it, and then give it one."
            raise Refusal("invalid_export", detail, pointer("threshold"))
        encoder, outputs = Encoder.from_json(self.encoder), 1 if len(self.classes) == 2 else len(self.classes)
        read = self._from_layers if self.version == 1 else self._from_arrays
        return Model(encoder, read(encoder, outputs), self.classes, self.threshold)

    def _from_layers(self, encoder: Encoder, outputs: int) -> Predictor:
        if self.layers is None:
            raise Refusal("invalid_request", "Version 1 needs `layers`. Send the export unchanged.", pointer("layers"))
        widths = [encoder.width - 1, *(len(layer.bias) for layer in self.layers[:-1]), outputs]
        for number, (layer, (inputs, units)) in enumerate(zip(self.layers, pairwise(widths), strict=True)):
            if len(layer.weights) != inputs or any(len(row) != units for row in [*layer.weights, layer.bias]):
                raise _invalid(f"Layer {number} should have {inputs} inputs and {units} outputs.", "layers", number)
        return from_layers([np.array([*layer.weights, layer.bias]) for layer in self.layers], self.link)

    def _from_arrays(self, encoder: Encoder, outputs: int) -> Predictor:
        if self.architecture is None or self.arrays is None:
            detail = "Version 2 needs `architecture` and `arrays`. Send the export unchanged."
            raise Refusal("invalid_request", detail, pointer("version"))
        if self.architecture not in LEARNERS:
            detail = f"There is no architecture {quote(self.architecture)} here. Upgrade this meanmap."
            raise Refusal("invalid_export", detail, pointer("architecture"))
        arrays = {name: _array(name, values) for name, values in self.arrays.items()}
        features, raw = encoder.width - 1, None if encoder.raw is None else encoder.raw.blank[None]
        try:  # whether the arrays fit together shows in scoring a row
            predictor = LEARNERS[self.architecture].load(arrays, self.link)
            scores = predictor.scores(Matrix(np.zeros((1, 0)), csr_array((1, features)), raw))
            if scores.shape == (1, outputs) and predictor.arrays().keys() == arrays.keys():
                return predictor
        except (LookupError, ValueError, TypeError):
            pass
        raise _invalid(f"The arrays do not turn {features:,} features into {outputs} scores.", "arrays")


def _array(name: str, values: list[Any]) -> Floats:
    with suppress(ValueError):  # ragged, or nested too deeply
        array = np.array(values)
        if array.dtype.kind in "iuf" and np.isfinite(array).all():
            return array.astype(np.float64)
    raise _invalid(f"{quote(name)} is not a rectangular array of finite numbers.", "arrays", name)


def _invalid(cause: str, *path: str | int) -> Refusal:
    return Refusal("invalid_export", f"{cause} Send the export unchanged.", pointer(*path))
