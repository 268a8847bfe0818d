"""Labels redrawn from a known matrix T[true, observed]. A row's target is row `observed` of T⁻¹."""

from typing import Annotated, ClassVar, Literal, TypeAlias

import numpy as np
from pydantic import ConfigDict, Discriminator, Field, Tag

from meanmap.core.classes import ClassIndex, class_key
from meanmap.core.matrix import Floats
from meanmap.core.names import listing, quote
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.supervision.labels.stated_noise import StatedNoise

Probability: TypeAlias = Annotated[float, Field(ge=0, le=1)]

_PATH = ("supervision", "matrix")
_ROUNDING = 0.005  # of an entry written to two decimals
_MOST_ROUNDING = 0.03  # of a whole row


class TransitionMatrix(StatedNoise):
    """Each row has a label that was drawn, with known probabilities, from its true class alone."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "kind": "transition_matrix",
                    "column": "animal",
                    "matrix": {"cat": {"cat": 0.8, "dog": 0.2}, "dog": {"dog": 1}},
                }
            ]
        }
    )
    in_words = "labels with a known transition matrix"

    kind: Literal["transition_matrix"]
    matrix: Annotated[
        Annotated[dict[str, dict[str, Probability]], Tag("object")] | Annotated[list[list[Probability]], Tag("array")],
        Discriminator(lambda matrix: "array" if isinstance(matrix, list) else "object"),
    ]
    """`matrix[true][observed]`, so each row sums to 1. Absent entries are 0. A list of lists needs `classes`."""

    place: ClassVar[Place] = pointer(*_PATH)

    def _stated(self, index: ClassIndex) -> Floats:
        keyed = self.matrix if isinstance(self.matrix, dict) else self._keyed(self.matrix)
        return _normalised(_by_key(keyed, index), index.keys)

    def _keyed(self, matrix: list[list[float]]) -> dict[str, dict[str, float]]:
        if self.classes is None:
            detail = "A matrix given as a list of lists needs 'classes', to say which row is which class."
            raise Refusal("classes_required", detail, pointer("supervision", "classes"))
        keys = [class_key(name) for name in self.classes]
        if len(matrix) != len(keys) or any(len(row) != len(keys) for row in matrix):
            detail = f"With {len(keys)} classes the matrix must have {len(keys)} rows of {len(keys)} entries."
            raise Refusal("matrix_shape", detail, self.place)
        return {key: dict(zip(keys, row, strict=True)) for key, row in zip(keys, matrix, strict=True)}


def _by_key(matrix: dict[str, dict[str, float]], index: ClassIndex) -> Floats:
    keys = index.match({key: key for key in matrix}, *_PATH)
    if absent := [name for at, name in enumerate(index.keys) if at not in keys]:
        detail = f"The matrix has no row for {listing(absent)}. A class that is never mislabelled has 1 for itself."
        raise Refusal("missing_class", detail, pointer(*_PATH))
    entries = np.zeros((len(keys), len(keys)))
    for true, key in keys.items():
        for observed, probability in index.match(matrix[key], *_PATH, key).items():
            entries[true, observed] = probability
    return entries


def _normalised(entries: Floats, names: list[str]) -> Floats:
    """Scale away rounding, and refuse anything more."""
    tolerance = min(_ROUNDING * len(entries), _MOST_ROUNDING) + 1e-9
    sums = entries.sum(axis=1)
    row_miss, column_miss = np.abs(sums - 1), np.abs(entries.sum(axis=0) - 1)
    # Columns that sum to exactly 1 are no accident, even when the rows are off by no more than rounding.
    if (row_miss.max() > tolerance >= column_miss.max()) or (row_miss.max() > _ROUNDING and column_miss.max() < 1e-9):
        raise Refusal(
            "transposed_matrix",
            "The columns of the matrix sum to 1 and its rows do not, so it looks transposed (cleanlab writes it that "
            "way). Send matrix[true][observed].",
            pointer(*_PATH),
        )
    if row_miss[worst := int(row_miss.argmax())] > tolerance:
        raise Refusal(
            "matrix_row_sum",
            f"The row of the true class {quote(names[worst])} sums to {sums[worst]:g}. Each row gives the "
            "probability of every observed label, the right one included, and must sum to 1.",
            pointer(*_PATH),
        )
    transition: Floats = entries / sums[:, None]
    return transition
