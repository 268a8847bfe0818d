"""Labels redrawn from a known matrix T[true, observed]. A row's target is row `observed` of T⁻¹."""

from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import ConfigDict, Discriminator, Field, Tag

from meanmap.learn.noise.transition import check_transition
from meanmap.learn.supervision.classes import ClassIndex
from meanmap.learn.supervision.label_signal import KnownNoise
from meanmap.learn.supervision.labelled import Labelled
from meanmap.limits import Limits
from meanmap.matrix import Floats
from meanmap.names import listing, quote
from meanmap.problems import Refusal, pointer
from meanmap.tally import Table

Chance: TypeAlias = Annotated[float, Field(ge=0, le=1)]

_PATH = ("supervision", "matrix")
_ROUNDING = 0.005  # of an entry written to two decimals
_MOST_ROUNDING = 0.03  # of a whole row


class TransitionMatrix(Labelled):
    """Each row has a label that was drawn, with known chances, from its true class alone."""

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

    kind: Literal["transition_matrix"]
    matrix: Annotated[
        Annotated[dict[str, dict[str, Chance]], Tag("object")] | Annotated[list[list[Chance]], Tag("array")],
        Discriminator(lambda matrix: "array" if isinstance(matrix, list) else "object"),
    ]
    """`matrix[true][observed]`, so each row sums to 1. Absent entries are 0. A list of lists needs `classes`."""

    def bind(self, table: Table, limits: Limits) -> KnownNoise:
        column = self.read(table, limits)
        index = ClassIndex(column.classes)
        entries = _by_key(self.matrix, index) if isinstance(self.matrix, dict) else self._by_position(self.matrix)
        transition = _normalised(entries, index.keys)
        return KnownNoise(
            classes=column.classes,
            tally=column.tally,
            entry_groups=column.labels,
            warnings=column.warnings + check_transition(transition, column.counts, index.keys, pointer(*_PATH)),
            transition=transition,
        )

    def _by_position(self, matrix: list[list[float]]) -> Floats:
        if self.classes is None:
            detail = "A matrix given as a list of lists needs 'classes', to say which row is which class."
            raise Refusal("classes_required", detail, pointer("supervision", "classes"))
        size = len(self.classes)
        if len(matrix) != size or any(len(row) != size for row in matrix):
            detail = f"With {size} classes the matrix must have {size} rows of {size} entries."
            raise Refusal("matrix_shape", detail, pointer(*_PATH))
        return np.array(matrix, dtype=float)


def _by_key(matrix: dict[str, dict[str, float]], index: ClassIndex) -> Floats:
    keys = index.match({key: key for key in matrix}, *_PATH)
    if absent := [name for at, name in enumerate(index.keys) if at not in keys]:
        detail = f"The matrix has no row for {listing(absent)}. A class that is never mislabelled has 1 for itself."
        raise Refusal("missing_class", detail, pointer(*_PATH))
    entries = np.zeros((len(keys), len(keys)))
    for true, key in keys.items():
        for observed, chance in index.match(matrix[key], *_PATH, key).items():
            entries[true, observed] = chance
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
            f"The row of the true class {quote(names[worst])} sums to {sums[worst]:g}. Each row gives the chance of "
            "every observed label, the right one included, and must sum to 1.",
            pointer(*_PATH),
        )
    transition: Floats = entries / sums[:, None]
    return transition
