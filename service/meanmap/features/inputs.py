"""The kinds of input that a model has, each frozen with what it needs to turn a cell into features.

Every input reads one value (`read`, for requests) and a whole column (`read_column`, for files), and the two agree.
Measured inputs give dense features, which the encoder standardises. Marked inputs give sparse ones, left as they are.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, TypeAlias
from zlib import crc32

import numpy as np
from pydantic import Field, model_validator
from scipy.sparse import csr_array

from meanmap.core.matrix import Floats
from meanmap.core.names import fold
from meanmap.core.spec import Spec
from meanmap.tables.cells import SPARSE, Cells, sparse_entries
from meanmap.tables.formats.values import value_text
from meanmap.tables.options import DateOrder, Decimal
from meanmap.tables.spelling.dates import read_date
from meanmap.tables.spelling.dialect import TRUTH_VALUES, Dialect
from meanmap.tables.spelling.numbers import LARGEST, read_number
from meanmap.tables.spelling.vectors import read_vector

SMALLEST_SCALE = 1e-100
MISSING, OTHER = "(missing)", "(other)"

Centre: TypeAlias = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Scale: TypeAlias = Annotated[float, Field(ge=SMALLEST_SCALE, le=2 * LARGEST)]
Marks: TypeAlias = Sequence[tuple[int, float]]  # one row's sparse features: a position among the input's, and a value

_MARKS: tuple[Decimal, ...] = (".", ",")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# Each a word by itself: the scripts without spaces (Thai, Lao, Burmese, Khmer, Japanese, Chinese), and emoji.
_LONE = r"\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3040-\u30ff\u3400-\u9fff\u2600-\u27bf\U0001f300-\U0001faff"
# Part of a word, though not letters: accents, and the vowel signs of Hebrew, Arabic and the Indic scripts.
_SIGNS = r"\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0df3"
_WORD = re.compile(rf"[{_LONE}]|(?:[^\W{_LONE}]+|[{_SIGNS}])+")


class Unreadable(Exception):
    """A value does not fit its input. The message, if any, is the remedy."""


class OpenSpelling(Exception):
    """A value can be read in two ways, so the rest of the request has to decide."""


class _Input(Spec, ABC):
    name: str = Field(min_length=1)
    missing: tuple[str, ...] | None = None
    """The spellings of a missing value, if not the usual ones."""

    @cached_property
    def dialect(self) -> Dialect:
        return Dialect(missing=self.missing)

    @abstractmethod
    def indicator_names(self) -> Sequence[str]:
        """Of its sparse features."""

    @property
    def indicators(self) -> int:
        return len(self.indicator_names())


class Measured(_Input):
    """A missing value counts as the centre, and sets an indicator if training met any."""

    flags_missing: bool = False

    @abstractmethod
    def units(self) -> tuple[Sequence[str], Sequence[float], Sequence[float]]:
        """The names, centres and scales of its dense features."""

    @abstractmethod
    def read(self, value: Any) -> float | list[float]:
        """In the uploaded units, with NaN for a missing value. Raises Unreadable or OpenSpelling."""

    @abstractmethod
    def read_column(self, cells: Cells) -> Floats:
        """Of shape (m, width), with NaN for whatever is missing or unreadable."""

    def indicator_names(self) -> Sequence[str]:
        return [f"{self.name}={MISSING}"] * self.flags_missing

    def _gap(self, text: str) -> float:
        if text.strip().lower() not in self.dialect.gaps(among_values=True):
            raise Unreadable
        return math.nan


class _Scalar(Measured):
    centre: Centre
    scale: Scale

    @property
    def width(self) -> int:
        return 1

    def units(self) -> tuple[Sequence[str], Sequence[float], Sequence[float]]:
        return [self.name], [self.centre], [self.scale]


class TwoWay(_Scalar):
    """Its text follows one of two conventions."""

    @abstractmethod
    def readings(self, text: str) -> dict[str, float]:
        """The value under each convention that can read the text."""

    def _read_text(self, text: str) -> float:
        values = set(self.readings(text).values())
        if len(values) > 1:
            raise OpenSpelling
        return values.pop() if values else self._gap(text)


class Number(TwoWay):
    type: Literal["number"] = "number"
    decimal: Decimal = "."
    """How to read text such as 1,234 that shows neither."""

    def readings(self, text: str) -> dict[str, float]:
        found = {mark: read_number(text, mark) for mark in _MARKS}
        return {mark: self._unless_sentinel(value) for mark, value in found.items() if value is not None}

    def _unless_sentinel(self, number: float) -> float:
        return math.nan if number in self.dialect.sentinels else number

    def read(self, value: Any) -> float:
        if type(value) not in (int, float):
            return self._read_text(value_text(value))
        if abs(value) > LARGEST:
            raise Unreadable(f"Send a finite number, no larger than {LARGEST:.0e}.")
        return self._unless_sentinel(float(value))

    def read_column(self, cells: Cells) -> Floats:
        return cells.numbers()[:, None]


class Boolean(_Scalar):
    type: Literal["boolean"] = "boolean"

    def read(self, value: Any) -> float:
        level = self.dialect.level(value_text(value))
        return TRUTH_VALUES[level] if level in TRUTH_VALUES else self._gap(level or "")

    def read_column(self, cells: Cells) -> Floats:
        truths = [TRUTH_VALUES.get(cells.dialect.level(cell) or "", np.nan) for cell in cells.distinct.to_pylist()]
        return np.array(truths)[cells.codes, None]


class Date(TwoWay):
    """Days since 1970 in UTC, and an indicator for the month, the weekday and, if training had times, the hour."""

    type: Literal["date"] = "date"
    order: DateOrder | None = None
    """How to read 01/02/2024."""
    hours: bool = False

    def readings(self, text: str) -> dict[str, float]:
        if text.strip().lower() in self.dialect.gaps(among_values=True):
            return {}
        day_first = read_date(text, "day_first")
        month_first = day_first if text[:4].isdecimal() else read_date(text, "month_first")
        found = {"day_first": day_first, "month_first": month_first}
        return {order: days for order, days in found.items() if days is not None}

    def read(self, value: Any) -> float:
        return self._read_text(value_text(value))

    def read_column(self, cells: Cells) -> Floats:
        return cells.dates()[:, None]

    def indicator_names(self) -> Sequence[str]:
        months = [f"{self.name}:month={month}" for month in range(1, 13)]
        weekdays = [f"{self.name}:weekday={day}" for day in _WEEKDAYS]
        hours = [f"{self.name}:hour={hour}" for hour in range(24 * self.hours)]
        return [*super().indicator_names(), *months, *weekdays, *hours]

    def calendar(self, days: Floats) -> np.ndarray:
        """The indicators that each date sets, of shape (m, 2 or 3)."""
        hours = np.rint(days * 86_400).astype(np.int64) // 3600
        dates = hours // 24
        months = dates.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
        return np.column_stack([months, 12 + (dates + 3) % 7, 19 + hours % 24][: 2 + self.hours]) + self.flags_missing


class Vector(Measured):
    type: Literal["vector"] = "vector"
    centres: tuple[Centre, ...] = Field(min_length=1)
    scales: tuple[Scale, ...]

    @model_validator(mode="after")
    def _as_many_scales_as_centres(self) -> Self:
        if len(self.centres) != len(self.scales):
            raise ValueError("a vector needs a scale for each centre")
        return self

    @property
    def width(self) -> int:
        return len(self.centres)

    def units(self) -> tuple[Sequence[str], Sequence[float], Sequence[float]]:
        return [f"{self.name}[{position}]" for position in range(self.width)], self.centres, self.scales

    def read(self, value: Any) -> list[float]:
        items = value if isinstance(value, list) else read_vector(text := value_text(value))
        if items is None or items == []:
            return [self._gap("" if items == [] else text)] * self.width
        if len(items) != self.width or not set(map(type, items)) <= {int, float}:
            raise Unreadable(f"Send a list of {self.width:,} numbers.")
        if not all(-LARGEST <= item <= LARGEST for item in items):
            raise Unreadable("Send finite numbers, or null for the whole vector.")
        return items

    def read_column(self, cells: Cells) -> Floats:
        vectors = cells.vectors(self.width)
        lacking = np.isnan(vectors).any(axis=1, keepdims=True)
        return np.where(lacking, np.nan, vectors) if lacking.any() else vectors


class Marked(_Input):
    @property
    def width(self) -> int:
        return 1

    @abstractmethod
    def read(self, value: Any, dialect: Dialect, unseen: set[str]) -> Marks:
        """Adds to `unseen` what training never met. Raises Unreadable."""

    def read_column(self, cells: Cells, unseen: set[str]) -> csr_array:
        distinct = [self.read(cell, cells.dialect, unseen) for cell in cells.coded.dictionary.to_pylist()]
        return rows_of_marks(distinct, self.indicators)[cells.codes]


def rows_of_marks(rows: Sequence[Marks], width: int) -> csr_array:
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    positions = np.array([position for marks in rows for position, _ in marks], np.int32)
    values = np.array([value for marks in rows for _, value in marks], float)
    return csr_array((values, positions, offsets), shape=(len(rows), width))


def _bucket(text: str, buckets: int) -> int:
    # CRC-32 is linear, so ids that differ in a digit would collide in patterns; the product scatters them.
    return (crc32(text.encode(errors="replace")) * 0x9E3779B1 & 0xFFFFFFFF) * buckets >> 32


class Category(Marked):
    """An indicator for each level, or for each bucket that levels hash to; then `(other)`, then `(missing)`."""

    type: Literal["category"] = "category"
    levels: tuple[str, ...] = ()
    pooled: tuple[str, ...] = ()
    """Rare levels. They and unseen ones share the indicator `(other)`."""
    buckets: int = Field(default=0, ge=0, le=2**20)
    flags_missing: bool = False

    @model_validator(mode="after")
    def _listed_or_hashed(self) -> Self:
        if bool(self.buckets) == bool(self.levels or self.pooled):
            raise ValueError("a category has either levels or buckets")
        return self

    @cached_property
    def _marks(self) -> dict[str | None, Marks]:
        """By level, and as a short cut also by the spelling that is served."""
        listed = self.buckets + len(self.levels)
        spelt = dict.fromkeys(self.pooled, listed) | {level: position for position, level in enumerate(self.levels)}
        plain = Dialect(missing=())
        positions = {plain.level(cell): position for cell, position in spelt.items()} | spelt
        marks: dict[str | None, Marks] = {cell: [(position, 1.0)] for cell, position in positions.items()}
        return marks | {None: [(listed + bool(self.pooled), 1.0)] * self.flags_missing}

    @property
    def indicators(self) -> int:
        return self.buckets + len(self.levels) + bool(self.pooled) + self.flags_missing

    def indicator_names(self) -> Sequence[str]:
        buckets = [f"#{bucket}" for bucket in range(self.buckets)]
        levels = [*buckets, *self.levels, *[OTHER] * bool(self.pooled), *[MISSING] * self.flags_missing]
        return [f"{self.name}={level}" for level in levels]

    def read(self, value: Any, dialect: Dialect, unseen: set[str]) -> Marks:
        if type(value) is str and dialect.missing == self.missing and (marks := self._marks.get(value)):
            return marks
        if isinstance(value, dict) or (type(value) is float and math.isinf(value)):
            raise Unreadable("Send text, a number or null.")
        level = dialect.level(text := value_text(value))
        if level not in self._marks and "," in text:  # training may have taken the comma the other way
            other = Dialect(decimal="." if dialect.decimal == "," else ",", missing=dialect.missing).level(text)
            level = other if other in self._marks else level
        if level in self._marks:
            return self._marks[level]
        if self.buckets:
            return [(_bucket(level or "", self.buckets), 1.0)]
        unseen.add(text.strip())
        return [(len(self.levels), 1.0)] * bool(self.pooled)


class Text(Marked):
    """Words and pairs of neighbouring words, each hashed to a bucket. A row's features have length 1."""

    type: Literal["text"] = "text"
    buckets: int = Field(ge=1, le=2**20)

    @property
    def indicators(self) -> int:
        return self.buckets

    def indicator_names(self) -> Sequence[str]:
        return [f"{self.name}#{bucket}" for bucket in range(self.buckets)]

    def read(self, value: Any, dialect: Dialect, unseen: set[str]) -> Marks:
        if isinstance(value, dict):
            raise Unreadable("Send text or null.")
        text = fold(value_text(value))
        words = [] if text in dialect.gaps() else _WORD.findall(text)
        buckets = sorted({_bucket(term, self.buckets) for term in (*words, *map(" ".join, pairwise(words)))})
        weight = max(len(buckets), 1) ** -0.5
        return [(bucket, weight) for bucket in buckets]


class Sparse(Marked):
    """Numbered features, unscaled. In a request: `{"3": 0.5}` or `"3:0.5"`."""

    type: Literal["sparse"] = "sparse"
    features: int = Field(ge=1, le=2**26)

    @property
    def indicators(self) -> int:
        return self.features

    def indicator_names(self) -> Sequence[str]:
        return [f"{self.name}[{index}]" for index in range(self.features)]

    def read(self, value: Any, dialect: Dialect, unseen: set[str]) -> Marks:
        try:
            pairs = (
                value.items() if isinstance(value, dict) else (pair.split(":") for pair in value_text(value).split())
            )
            marks = sorted((int(index), float(number)) for index, number in pairs)
        except (ValueError, TypeError, OverflowError):
            marks = [(-1, 0)]
        if len(dict(marks)) < len(marks) or not all(index >= 0 and abs(number) <= LARGEST for index, number in marks):
            raise Unreadable('Send indices and finite numbers, as {"3": 0.5} or "3:0.5".')
        unseen.update(str(index) for index, _ in marks if index >= self.features)
        return [mark for mark in marks if mark[0] < self.features]

    def read_column(self, cells: Cells, unseen: set[str]) -> csr_array:
        if cells.values.type != SPARSE:
            return super().read_column(cells, unseen)
        offsets, indices, values = sparse_entries(cells.values)
        width = max(self.features, int(indices.max(initial=0)) + 1)
        rows = csr_array((values, indices, offsets), shape=(len(cells), width), copy=True)
        if width == self.features:
            return rows
        unseen.update(map(str, np.unique(indices[indices >= self.features])))
        return rows[:, : self.features]


Input: TypeAlias = Annotated[Number | Boolean | Date | Vector | Category | Text | Sparse, Field(discriminator="type")]
