"""The interface of a transformer: fitted once from a column's statistics, it turns cells into features.

It transforms one value (for requests) and a whole column (for files), and the two agree. A dense transformer's
features are standardised by the encoder. A sparse transformer's are left as they are.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator
from scipy.sparse import csr_array

from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.core.spec import Spec
from meanmap.features.statistics import Statistics
from meanmap.features.texts import distinct_texts
from meanmap.tables.cells import Cells
from meanmap.tables.options import ColumnType
from meanmap.tables.profile import Column, level_budget
from meanmap.tables.spelling.dialect import Dialect
from meanmap.tables.spelling.numbers import LARGEST

SMALLEST_SCALE = 1e-100
MISSING = "(missing)"
# The RMS row norm of a block of words, and of each vector or embedding beside it. At a norm of 1, held-out labels chose
# 1/3 to 1/81 of the default penalty on five text sets. A norm of 3 acts as 1/9, which centres the search among those.
BLOCK_NORM = 3.0

Centre: TypeAlias = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Scale: TypeAlias = Annotated[float, Field(ge=SMALLEST_SCALE, le=2 * LARGEST)]
SparseRow: TypeAlias = Sequence[tuple[int, float]]  # positions among one transformer's features, with their values


class Unreadable(Exception):
    """A value does not fit its input. The message, if any, is the remedy."""


class OpenSpelling(Exception):
    """A value can be read in two ways, so the rest of the request has to decide."""


class Transformer(Spec, ABC):
    """Its fields, in their order, are its stored form."""

    name: str = Field(min_length=1)
    missing: tuple[str, ...] | None = None
    """The spellings of a missing value, if not the usual ones."""

    reads_texts: ClassVar[bool] = False  # whether fitting needs `Statistics.texts`
    most_spellings: ClassVar[int] = level_budget(1)  # that a scan lists for it
    slow: ClassVar[bool] = False  # whether one value may take milliseconds, which is too long for an event loop

    if TYPE_CHECKING:  # each subclass has it as a field; declaring one here would reorder the stored form

        @property
        def type(self) -> ColumnType: ...

    @classmethod
    @abstractmethod
    def fit(cls, statistics: Statistics) -> "DenseTransformer | SparseTransformer":
        """The column is not constant."""

    @classmethod
    def needs_scan(cls, column: Column, listed: int) -> bool:
        """Whether the stored profile, which lists that many spellings at most, is too little to fit from."""
        return False

    @classmethod
    def needs_histograms(cls, statistics: Statistics) -> bool:
        """Whether fitting needs `Statistics.histograms`."""
        return False

    def notices(self, statistics: Statistics) -> list[Notice]:
        """What the user should know of how it was fitted."""
        return []

    def check(self, column: Column) -> None:
        """Refuse a stored column that it cannot transform."""
        if not column.holds(self.type):
            raise column.refuse_as(self.type, "That is the type that the model was trained with.")

    @cached_property
    def dialect(self) -> Dialect:
        return Dialect(missing=self.missing)

    @property
    def width(self) -> int:
        """How many values a request gives it per row."""
        return 1

    def dense_units(self) -> tuple[Sequence[str], Sequence[float], Sequence[float]]:
        """The names, centres and scales of its dense features."""
        return (), (), ()

    @abstractmethod
    def sparse_names(self) -> Sequence[str]:
        """The names of its sparse features."""

    @property
    def dense_width(self) -> int:
        return 0

    @property
    def sparse_width(self) -> int:
        return len(self.sparse_names())

    @property
    def sparse_scale(self) -> float:
        """What its sparse features have been divided by. θ and μ are served with that undone."""
        return 1.0

    @property
    def expected(self) -> str:
        """What a request should send, as a noun."""
        return self.type

    def refuse(self, row: int, value: object, remedy: str = "") -> Refusal:
        detail = (
            f"Row {row} has {quote(value)} in column {quote(self.name)}, which the model reads as type {self.type}. "
        )
        remedy = remedy or f"Send a {self.expected}, or null for a missing value."
        return Refusal("invalid_value", detail + remedy, Place(row=row, column=self.name))


class DenseTransformer(Transformer):
    """A missing value counts as the centre, and sets an indicator if training met any."""

    flags_missing: bool = False
    bounds: tuple[tuple[Centre, Centre], ...] | None = None
    """For each place, if training met wild values: a value outside these counts as missing."""
    derives_features: ClassVar[bool] = False

    @property
    def dense_width(self) -> int:
        return self.width

    @model_validator(mode="after")
    def _bounds_for_each_place(self) -> Self:
        if self.bounds is not None and (len(self.bounds) != self.width or any(a >= b for a, b in self.bounds)):
            raise ValueError("`bounds` needs a low and a higher value for each place")
        return self

    def tamed(self, values: Floats) -> Floats:
        """(m, width), with the wild values replaced. One too large to score is left, so that it can be refused."""
        if self.bounds is None:
            return values
        low, high = np.transpose(self.bounds)
        return np.where(((values < low) | (values > high)) & (np.abs(values) <= LARGEST), self._stand_in, values)

    @property
    def _stand_in(self) -> float | Sequence[float]:
        return math.nan

    @abstractmethod
    def transform_value(self, value: Any) -> float | list[float]:
        """In the uploaded units, with NaN for a missing value. Raises Unreadable or OpenSpelling."""

    @abstractmethod
    def transform_column(self, cells: Cells) -> Floats:
        """Of shape (m, width), with NaN for whatever is missing or unreadable."""

    def sparse_names(self) -> Sequence[str]:
        return [f"{self.name}={MISSING}"] * self.flags_missing

    def derived_features(self, values: Floats) -> tuple[Ints, Floats]:
        """The sparse features that m present values (m, width) set: positions and values, both (m, n).

        It is called only if `derives_features`.
        """
        return np.empty((len(values), 0), np.int64), np.empty((len(values), 0))

    def _gap(self, text: str) -> float:
        if text.strip().lower() not in self.dialect.gaps(among_values=True):
            raise Unreadable
        return math.nan


def as_scale(deviation: float) -> float:
    """A column that varies only in being missing has no deviation to divide by."""
    return deviation if deviation >= SMALLEST_SCALE else 1.0


class ScalarTransformer(DenseTransformer):
    """One dense feature."""

    centre: Centre
    scale: Scale

    @classmethod
    def _from_moments(cls, statistics: Statistics, **fields: Any) -> Self:
        [mean], [deviation] = statistics.means_and_deviations()
        return cls(
            name=statistics.name,
            missing=statistics.missing,
            flags_missing=statistics.has_gaps,
            bounds=statistics.wild and statistics.wild.bounds,
            centre=mean,
            scale=as_scale(deviation),
            **fields,
        )

    def dense_units(self) -> tuple[Sequence[str], Sequence[float], Sequence[float]]:
        return [self.name], [self.centre], [self.scale]


class TwoWayTransformer(ScalarTransformer):
    """Its text follows one of two conventions."""

    @abstractmethod
    def readings(self, text: str) -> dict[str, float]:
        """The value under each convention that can read the text."""

    def _from_text(self, text: str) -> float:
        values = set(self.readings(text).values())
        if len(values) > 1:
            raise OpenSpelling
        return values.pop() if values else self._gap(text)


class SparseTransformer(Transformer):
    @abstractmethod
    def transform_value(self, value: Any, dialect: Dialect, unseen: set[str]) -> SparseRow:
        """Adds to `unseen` what training never met. Raises Unreadable."""

    def transform_column(self, cells: Cells, unseen: set[str]) -> csr_array:
        texts, codes = distinct_texts(cells)
        return _stacked([self.transform_value(text, cells.dialect, unseen) for text in texts], self.sparse_width)[codes]

    def unseen_notice(self, values: set[str]) -> Notice:
        detail = (
            f"Column {quote(self.name)} has values that were not seen in training, which {self._effect_of_unseen}: "
            f"{listing(sorted(values))}."
        )
        return Notice(code="unseen_category", detail=detail)

    @property
    def _effect_of_unseen(self) -> str:
        return "add nothing to the score"


def _stacked(rows: Sequence[SparseRow], width: int) -> csr_array:
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    positions = np.array([position for row in rows for position, _ in row], np.int32)
    values = np.array([value for row in rows for _, value in row], float)
    return csr_array((values, positions, offsets), shape=(len(rows), width))
