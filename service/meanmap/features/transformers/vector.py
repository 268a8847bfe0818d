"""A list of numbers of a fixed length, as a standardised feature for each place."""

import math
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from meanmap.core.matrix import Floats
from meanmap.core.names import quote
from meanmap.core.problems import Place, Refusal
from meanmap.features.statistics import Statistics
from meanmap.features.transformers.base import BLOCK_NORM, Centre, DenseTransformer, Scale, Unreadable, as_scale
from meanmap.tables.cells import Cells
from meanmap.tables.formats.values import value_text
from meanmap.tables.profile import Column
from meanmap.tables.spelling.numbers import LARGEST
from meanmap.tables.spelling.vectors import read_vector


class Vector(DenseTransformer):
    type: Literal["vector"] = "vector"
    centres: tuple[Centre, ...] = Field(min_length=1)
    scales: tuple[Scale, ...]

    @model_validator(mode="after")
    def _as_many_scales_as_centres(self) -> Self:
        if len(self.centres) != len(self.scales):
            raise ValueError("a vector needs a scale for each centre")
        return self

    @classmethod
    def fit(cls, statistics: Statistics) -> Self:
        means, deviations = statistics.means_and_deviations()
        scales = tuple(map(as_scale, deviations))
        return cls(
            name=statistics.name,
            missing=statistics.missing,
            flags_missing=statistics.has_gaps,
            bounds=statistics.wild and statistics.wild.bounds,
            centres=tuple(means),
            scales=scales,
        )

    @property
    def balancing_factor(self) -> float:
        return max(math.sqrt(self.width) / BLOCK_NORM, 1)

    def balanced(self) -> Self:
        """With at most the row norm of a block of words. A variance of 1 in every place would swamp them."""
        return self.model_copy(update={"scales": tuple(scale * self.balancing_factor for scale in self.scales)})

    def check(self, column: Column) -> None:
        super().check(column)
        if column.vectors and (found := len(column.vectors.means)) != self.width:
            detail = f"Column {quote(column.name)} has vectors of {found:,} numbers, not {self.width:,}."
            raise Refusal("wrong_type", detail + " Send them as the model was trained.", Place(column=column.name))

    @property
    def expected(self) -> str:
        return f"list of {self.width:,} numbers"

    @property
    def width(self) -> int:
        return len(self.centres)

    @property
    def _stand_in(self) -> Sequence[float]:
        """A vector is missing whole or not at all, and its other places are still good."""
        return self.centres

    def dense_units(self) -> tuple[Sequence[str], Sequence[float], Sequence[float]]:
        return [f"{self.name}[{position}]" for position in range(self.width)], self.centres, self.scales

    def transform_value(self, value: Any) -> list[float]:
        items = value if isinstance(value, list) else read_vector(text := value_text(value))
        if items is None or items == []:
            return [self._gap("" if items == [] else text)] * self.width
        if len(items) != self.width or not set(map(type, items)) <= {int, float}:
            raise Unreadable(f"Send a list of {self.width:,} numbers.")
        if not all(-LARGEST <= item <= LARGEST for item in items):
            raise Unreadable("Send finite numbers, or null for the whole vector.")
        return items

    def transform_column(self, cells: Cells) -> Floats:
        vectors = cells.vectors(self.width)
        lacking = np.isnan(vectors).any(axis=1, keepdims=True)
        return np.where(lacking, np.nan, vectors) if lacking.any() else vectors
