"""What a transformer is fitted from: a column's statistics over the training rows, where weight n counts as n rows.

Which values occur does not depend on the weights, so the column's profile says that. Only the totals are weighted.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa

from meanmap.core.matrix import Floats, Mask
from meanmap.features.quantiles import Histogram
from meanmap.features.texts import TextSample
from meanmap.tables.cells import Cells
from meanmap.tables.options import ColumnType
from meanmap.tables.profile import Column
from meanmap.tables.spelling.dialect import Levels
from meanmap.tables.survey import survey

RowWeights: TypeAlias = Callable[[pa.Table], Floats | Mask]
"""A finite weight of 0 or more for each row of a stored part. A row of weight 0 is left out."""

MapParts: TypeAlias = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Wild:
    """A column's wild values (see `features.wild`), and the moments of its others."""

    bounds: tuple[tuple[float, float], ...]  # for each place; the values outside are wild
    means: list[float]
    deviations: list[float]
    count: int
    rows: list[int]  # the first few
    examples: list[str]


@dataclass(frozen=True)
class _Moments:
    """Variances, not sums of squares, which large weights would overflow."""

    weight: float
    means: Floats
    variances: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Self:
        """Of an array (m, width), less its rows with NaN."""
        present = ~np.isnan(values).any(axis=1)
        values, weights = (values, weights) if present.all() else (values[present], weights[present])
        total = float(weights.sum())
        shares, shifted = weights / total, values - values[0]  # so that a constant has no spread at all
        offset = shares @ shifted
        shifted -= offset
        return cls(total, values[0] + offset, shares @ np.square(shifted, out=shifted))

    def __add__(self, other: "_Moments") -> "_Moments":
        if len(self.means) != len(other.means):  # as in the profile, the first width of a vector holds
            return self
        total, step = self.weight + other.weight, other.means - self.means
        left, right = self.weight / total, other.weight / total
        variances = left * self.variances + right * other.variances + left * right * step**2
        return _Moments(total, self.means + right * step, variances)


@dataclass(frozen=True)
class _Totals:
    spellings: Mapping[str, float]  # empty where there are too many to list
    moments: _Moments | None

    @classmethod
    def unweighted(cls, column: Column, kind: ColumnType) -> Self:
        found = column.moments(kind)
        moments = _Moments(found.count, np.array(found.means), np.divide(found.squares, found.count)) if found else None
        return cls(_listed(column), moments)

    @classmethod
    def weighted(cls, column: Column, kind: ColumnType, cells: Cells, weights: Floats) -> Self:
        if found := column.moments(kind):
            return cls({}, _Moments.of(values_of(cells, kind, len(found.means)), weights))
        spellings: dict[str, float] = {}
        if _listed(column):
            totals = np.bincount(cells.codes, weights)
            used = np.flatnonzero(totals)
            spellings = dict(zip(cells.coded.dictionary.take(used).to_pylist(), totals[used].tolist(), strict=True))
        return cls(spellings, None)

    def followed_by(self, other: "_Totals", *, listed: bool) -> "_Totals":
        spellings = defaultdict[str, float](float)
        for cell, weight in (*self.spellings.items(), *other.spellings.items()) if listed else ():
            spellings[cell] += weight
        moments = self.moments + other.moments if self.moments and other.moments else self.moments or other.moments
        return _Totals(spellings, moments)


@dataclass(frozen=True)
class Statistics:
    """Of one column read as one type. Those of parts add up to those of the whole."""

    column: Column  # the profile of the training rows, each counted once
    kind: ColumnType
    weighted: _Totals | None = None  # None while every weight is 1
    wild: Wild | None = None  # of the whole column, if its wild values are to count as missing
    image_size: int | None = None  # as in `Features`
    texts: TextSample | None = None  # of the whole column, for a transformer that `reads_texts`
    histograms: tuple[Histogram, ...] = ()  # of each number or place, for a transformer that `needs_histograms`

    @classmethod
    def of(cls, name: str, kind: ColumnType, cells: Cells, weights: Floats | None, most_spellings: int) -> Self:
        """Every weight is above 0."""
        as_levels = kind in ("category", "text", "boolean")
        column = survey(name, cells, most_spellings if as_levels else 0, as_levels=as_levels)
        return cls(column, kind, None if weights is None else _Totals.weighted(column, kind, cells, weights))

    def followed_by(self, other: "Statistics", most_spellings: int) -> "Statistics":
        column = self.column.followed_by(other.column, most_spellings)
        if self.weighted is None and other.weighted is None:
            return Statistics(column, self.kind)
        return Statistics(column, self.kind, self._totals.followed_by(other._totals, listed=bool(_listed(column))))

    @property
    def _totals(self) -> _Totals:
        return self.weighted or _Totals.unweighted(self.column, self.kind)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def missing(self) -> tuple[str, ...] | None:
        """The spellings of a missing value, if not the usual ones."""
        return self.column.dialect.missing

    @property
    def rows(self) -> int:
        """A bound on the number of distinct cells, which no weight changes."""
        return self.column.rows

    @property
    def words(self) -> int:
        """Likewise a bound on the number of distinct words."""
        return self.column.words

    @property
    def has_gaps(self) -> bool:
        """Whether some training row has no value of this type."""
        if self.wild and self.kind != "vector":
            return True
        moments = self.column.moments(self.kind)
        return moments.count < self.column.rows if moments else self.column.blanks > 0

    def histograms_of(self, cells: Cells, weights: Floats) -> tuple[Histogram, ...]:
        """Of one part of this column."""
        values = values_of(cells, self.kind, len(self.means_and_deviations()[0]))
        if self.wild:
            low, high = np.transpose(self.wild.bounds)
            values = np.where((values < low) | (values > high), np.nan, values)
        return tuple(Histogram.of(place, weights) for place in values.T)

    def means_and_deviations(self) -> tuple[list[float], list[float]]:
        """Of numbers, of dates in days, or of each place in a vector."""
        if self.wild:
            return self.wild.means, self.wild.deviations
        if self.weighted and self.weighted.moments:
            return self.weighted.moments.means.tolist(), np.sqrt(self.weighted.moments.variances).tolist()
        moments = self.column.moments(self.kind)
        return (moments.means, moments.deviations) if moments else ([], [])

    @cached_property
    def levels(self) -> Levels[int] | Levels[float] | None:
        """With the weight of each. None if there are too many to list."""
        if self.weighted and self.column.levels:
            return Levels(self.weighted.spellings.items(), self.column.dialect)
        return self.column.levels


def _listed(column: Column) -> Mapping[str, int]:
    return column.spellings.counts if column.spellings and column.spellings.complete else {}


def values_of(cells: Cells, kind: ColumnType, width: int) -> Floats:
    """The values that the profile's moments are of, with NaN in the other rows."""
    if kind == "vector":
        return cells.vectors(width)
    numbers = cells.numbers()
    return (numbers if kind == "number" else np.where(np.isnan(numbers), cells.dates(), np.nan))[:, None]
