"""A category, as one indicator per level."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from meanmap.core.names import quote
from meanmap.core.problems import Notice
from meanmap.features.statistics import Statistics
from meanmap.features.transformers.base import MISSING, SparseRow, SparseTransformer, Unreadable
from meanmap.features.transformers.hashing import MOST_BUCKETS, bucket_count, bucket_of
from meanmap.tables.formats.values import value_text
from meanmap.tables.profile import MOST_LEVELS, Column
from meanmap.tables.spelling.dialect import Dialect

OTHER = "(other)"
POOL_ABOVE_LEVELS, RARE_BELOW_ROWS = 50, 5
_RARE_IN_A_LONG_TAIL = 2  # among over `MOST_LEVELS` levels, those of a few rows may be most of the data


class Category(SparseTransformer):
    """An indicator for each level, or for each bucket that levels hash to; then `(other)`, then `(missing)`."""

    type: Literal["category"] = "category"
    levels: tuple[str, ...] = ()
    pooled: tuple[str, ...] = ()
    """Rare levels. They and unseen ones share the indicator `(other)`."""
    buckets: int = Field(default=0, ge=0, le=2**20)
    flags_missing: bool = False

    most_spellings = MOST_BUCKETS  # so that levels are hashed only if that takes fewer features
    most_levels: ClassVar[int] = MOST_BUCKETS

    @model_validator(mode="after")
    def _listed_or_hashed(self) -> Self:
        if bool(self.buckets) == bool(self.levels or self.pooled):
            raise ValueError("a category has either levels or buckets")
        return self

    @classmethod
    def fit(cls, statistics: Statistics) -> "Category":
        common: dict[str, Any] = {
            "name": statistics.name,
            "missing": statistics.missing,
            "flags_missing": statistics.has_gaps,
        }
        levels = statistics.levels
        if levels is None or len(levels.counts) > cls.most_levels:
            return Category(buckets=bucket_count(statistics.rows), **common)
        least = _rare_below(len(levels.counts))
        ordered = sorted(levels.counts, key=lambda level: (len(level) if level.isdecimal() else 99, level))
        rare = {level for level in ordered if levels.counts[level] < least}
        rare = rare if len(rare) < len(ordered) else set()  # pooling them all would leave a constant
        return Category(
            levels=tuple(levels.shown(level) for level in ordered if level not in rare),
            pooled=tuple(levels.shown(level) for level in ordered if level in rare),
            **common,
        )

    @classmethod
    def needs_scan(cls, column: Column, listed: int) -> bool:
        """The profile may have left out levels that are few enough to list."""
        return column.spellings is None or (listed < cls.most_spellings and not column.spellings.complete)

    def notices(self, statistics: Statistics) -> list[Notice]:
        if self.buckets:
            detail = (
                f"Column {quote(self.name)} has very many levels, so they are hashed into {self.buckets:,} features."
            )
            return [Notice(code="levels_hashed", detail=detail)]
        notices = list(statistics.levels.notices(self.name) if statistics.levels else ())
        if self.pooled:
            least = _rare_below(len(self.levels) + len(self.pooled))
            detail = (
                f"In column {quote(self.name)}, {len(self.pooled):,} levels with fewer than {least} rows "
                "each share one feature, '(other)'."
            )
            notices.append(Notice(code="levels_pooled", detail=detail))
        return notices

    @property
    def _effect_of_unseen(self) -> str:
        return "count as a rare level" if self.pooled else super()._effect_of_unseen

    @cached_property
    def _entries(self) -> dict[str | None, SparseRow]:
        """By level, and as a short cut also by the spelling that is served."""
        listed = self.buckets + len(self.levels)
        spelt = dict.fromkeys(self.pooled, listed) | {level: position for position, level in enumerate(self.levels)}
        plain = Dialect(missing=())
        positions = {plain.level(cell): position for cell, position in spelt.items()} | spelt
        entries: dict[str | None, SparseRow] = {cell: [(position, 1.0)] for cell, position in positions.items()}
        return entries | {None: [(listed + bool(self.pooled), 1.0)] * self.flags_missing}

    @property
    def sparse_width(self) -> int:
        return self.buckets + len(self.levels) + bool(self.pooled) + self.flags_missing

    def sparse_names(self) -> Sequence[str]:
        buckets = [f"#{bucket}" for bucket in range(self.buckets)]
        levels = [*buckets, *self.levels, *[OTHER] * bool(self.pooled), *[MISSING] * self.flags_missing]
        return [f"{self.name}={level}" for level in levels]

    def pooled_names(self) -> dict[str, str]:
        """The name that each pooled level would have as a feature, with that of the feature that it shares."""
        return {f"{self.name}={level}": f"{self.name}={OTHER}" for level in self.pooled}

    def transform_value(self, value: Any, dialect: Dialect, unseen: set[str]) -> SparseRow:
        if type(value) is str and dialect.missing == self.missing and (entries := self._entries.get(value)):
            return entries
        if isinstance(value, dict) or (type(value) is float and math.isinf(value)):
            raise Unreadable("Send text, a number or null.")
        level = dialect.level(text := value_text(value))
        if level not in self._entries and "," in text:  # training may have taken the comma the other way
            other = Dialect(decimal="." if dialect.decimal == "," else ",", missing=dialect.missing).level(text)
            level = other if other in self._entries else level
        if level in self._entries:
            return self._entries[level]
        if self.buckets:
            return [(bucket_of(level or "", self.buckets), 1.0)]
        unseen.add(text.strip())
        return [(len(self.levels), 1.0)] * bool(self.pooled)


class HashedCategory(Category):
    """Fits a `Category` that hashes over 1,000 levels, as release 0.1.0 did and as a μ may still name them."""

    most_spellings, most_levels = 2 * MOST_LEVELS, MOST_LEVELS


def _rare_below(levels: int) -> int:
    """The rows that a level needs for a feature of its own, among that many."""
    return _RARE_IN_A_LONG_TAIL if levels > MOST_LEVELS else RARE_BELOW_ROWS if levels > POOL_ABOVE_LEVELS else 0
