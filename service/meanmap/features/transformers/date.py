"""A date or a time, as one standardised feature and indicators of its place in the calendar."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np

from meanmap.core.matrix import Floats, Ints
from meanmap.features.statistics import Statistics
from meanmap.features.transformers.base import TwoWayTransformer
from meanmap.tables.cells import Cells
from meanmap.tables.formats.values import value_text
from meanmap.tables.options import DateOrder
from meanmap.tables.spelling.dates import read_date

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


class Date(TwoWayTransformer):
    """Days since 1970 in UTC, and an indicator for the month, the weekday and, if training had times, the hour."""

    type: Literal["date"] = "date"
    order: DateOrder | None = None
    """How to read 01/02/2024."""
    hours: bool = False
    derives_features: ClassVar[bool] = True

    @classmethod
    def fit(cls, statistics: Statistics) -> Self:
        column = statistics.column
        hours = column.dates is not None and not column.dates.whole
        return cls._from_moments(statistics, order=column.dialect.date_order, hours=hours)

    def readings(self, text: str) -> dict[str, float]:
        if text.strip().lower() in self.dialect.gaps(among_values=True):
            return {}
        day_first = read_date(text, "day_first")
        month_first = day_first if text[:4].isdecimal() else read_date(text, "month_first")
        found = {"day_first": day_first, "month_first": month_first}
        return {order: days for order, days in found.items() if days is not None}

    def transform_value(self, value: Any) -> float:
        return self._from_text(value_text(value))

    def transform_column(self, cells: Cells) -> Floats:
        return cells.dates()[:, None]

    def sparse_names(self) -> Sequence[str]:
        months = [f"{self.name}:month={month}" for month in range(1, 13)]
        weekdays = [f"{self.name}:weekday={day}" for day in _WEEKDAYS]
        hours = [f"{self.name}:hour={hour}" for hour in range(24 * self.hours)]
        return [*super().sparse_names(), *months, *weekdays, *hours]

    def derived_features(self, values: Floats) -> tuple[Ints, Floats]:
        hours = np.rint(values[:, 0] * 86_400).astype(np.int64) // 3600
        dates = hours // 24
        months = dates.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
        positions = np.column_stack([months, 12 + (dates + 3) % 7, 19 + hours % 24][: 2 + self.hours])
        return positions + self.flags_missing, np.ones(positions.shape)
