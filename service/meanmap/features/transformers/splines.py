"""A number as `Number` has it, and a basis for a smooth curve in it. Likewise each place of a short vector.

The curve goes by rank, so that it bends where the rows are and a long tail cannot claim it. A number is mapped
linearly between its quantiles to u in [0, 4], and held at the ends. The features are the six quadratic B-splines on
the knots 0, 1, ..., 4. Three are above zero at any u: with i = ⌊u⌋ and t = u − i, those from i on are

    (1 − t)²/2,    1/2 + t − t²,    t²/2

times 2, which gives them about the weight of a standardised number under the one penalty that all features share.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from meanmap.core.matrix import Floats, Ints
from meanmap.features.quantiles import Histogram
from meanmap.features.statistics import Statistics
from meanmap.features.transformers.base import Centre, DenseTransformer
from meanmap.features.transformers.number import Number
from meanmap.features.transformers.vector import Vector

INTERVALS, HEIGHT = 4, 2.0
SPLINES = INTERVALS + 2
WIDEST_VECTOR = 100  # a longer one is an embedding or an image, whose single places mean little
_RANKS = np.linspace(0.005, 0.995, 17)

Knots: TypeAlias = Annotated[tuple[Centre, ...], Field(max_length=len(_RANKS))]  # rising quantiles; none for no curve


def knots_of(histogram: Histogram) -> Knots:
    """A line through two values is exact, so those get none."""
    if len(histogram.values) < 3:
        return ()
    # A value that most rows share, such as 0, would otherwise take nearly all the quantiles.
    others = np.sort(histogram.weights)[:-1].sum()
    capped = replace(histogram, weights=np.minimum(histogram.weights, others / (INTERVALS - 1)))
    knots = np.unique(capped.quantiles(_RANKS))
    return tuple(knots.tolist()) if len(knots) > 2 else ()


def spline_features(values: Floats, knots: Knots) -> tuple[Ints, Floats]:
    """Which three splines are above zero at each of m values, and their heights; both (m, 3)."""
    along = np.interp(values, knots, np.arange(len(knots)) * (INTERVALS / (len(knots) - 1)))
    first = np.minimum(along.astype(np.int64), INTERVALS - 1)
    t = along - first
    heights = np.array([(1 - t) ** 2 / 2, 1 / 2 + t - t**2, t**2 / 2]).T
    return first[:, None] + np.arange(3), HEIGHT * heights


class Splines(DenseTransformer):
    """Its splines are sparse features, after the flag for a missing value, which has none."""

    knots: tuple[Knots, ...]
    """For each of its numbers, in the uploaded units."""

    derives_features: ClassVar[bool] = True

    @model_validator(mode="after")
    def _rising_knots_for_each_number(self) -> Self:
        rising = all(len(own) != 1 and all(low < high for low, high in pairwise(own)) for own in self.knots)
        if len(self.knots) != self.width or not rising or not any(self.knots):
            raise ValueError("splines need a list of rising knots for each number")
        return self

    @classmethod
    def _curving(cls, plain: DenseTransformer, statistics: Statistics) -> Any:
        knots = tuple(map(knots_of, statistics.histograms))
        return cls(**dict(plain), knots=knots) if any(knots) else plain

    def sparse_names(self) -> Sequence[str]:
        curved = [name for name, knots in zip(self.dense_units()[0], self.knots, strict=True) if knots]
        return [*super().sparse_names(), *(f"{name}:spline={at}" for name in curved for at in range(1, SPLINES + 1))]

    def derived_features(self, values: Floats) -> tuple[Ints, Floats]:
        each = [spline_features(own, knots) for own, knots in zip(values.T, self.knots, strict=True) if knots]
        positions = [own + self.flags_missing + SPLINES * at for at, (own, _) in enumerate(each)]
        return np.hstack(positions), np.hstack([heights for _, heights in each])


class NumberSplines(Splines, Number):
    encoding: Literal["splines"] = "splines"

    @classmethod
    def needs_histograms(cls, statistics: Statistics) -> bool:
        return True

    @classmethod
    def fit(cls, statistics: Statistics) -> Any:
        return cls._curving(Number.fit(statistics), statistics)


class VectorSplines(Splines, Vector):
    encoding: Literal["vector_splines"] = "vector_splines"

    @classmethod
    def needs_histograms(cls, statistics: Statistics) -> bool:
        return len(statistics.means_and_deviations()[0]) <= WIDEST_VECTOR

    @classmethod
    def fit(cls, statistics: Statistics) -> Any:
        return cls._curving(Vector.fit(statistics), statistics)
