"""A number, as one standardised feature."""

import math
from typing import Any, Literal, Self

from meanmap.core.matrix import Floats
from meanmap.features.statistics import Statistics
from meanmap.features.transformers.base import TwoWayTransformer, Unreadable
from meanmap.tables.cells import Cells
from meanmap.tables.formats.values import value_text
from meanmap.tables.options import Decimal
from meanmap.tables.spelling.numbers import LARGEST, read_number

_DECIMAL_MARKS: tuple[Decimal, ...] = (".", ",")


class Number(TwoWayTransformer):
    type: Literal["number"] = "number"
    decimal: Decimal = "."
    """How to read text such as 1,234 that shows neither."""

    @classmethod
    def fit(cls, statistics: Statistics) -> Self:
        return cls._from_moments(statistics, decimal=statistics.column.dialect.decimal)

    def readings(self, text: str) -> dict[str, float]:
        """A top code such as 250,000+ counts as its number."""
        found = {mark: read_number(text.rstrip().removesuffix("+"), mark) for mark in _DECIMAL_MARKS}
        return {mark: self._unless_sentinel(value) for mark, value in found.items() if value is not None}

    def _unless_sentinel(self, number: float) -> float:
        return math.nan if number in self.dialect.sentinels else number

    def transform_value(self, value: Any) -> float:
        if type(value) not in (int, float):
            return self._from_text(value_text(value))
        if abs(value) > LARGEST:
            raise Unreadable(f"Send a finite number, no larger than {LARGEST:.0e}.")
        return self._unless_sentinel(float(value))

    def transform_column(self, cells: Cells) -> Floats:
        return cells.numbers()[:, None]
