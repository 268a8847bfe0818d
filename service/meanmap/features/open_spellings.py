"""Settling text such as 1,234 or 01/02/2024 in a JSON or tensor request, by the evidence that a file's would have."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from meanmap.core.problems import Notice
from meanmap.features.transformers import Date, Input, Number
from meanmap.features.transformers.base import TwoWayTransformer, Unreadable
from meanmap.tables.bounds import may_be_bottom_code, read_as_negative
from meanmap.tables.conventions import assumed_decimal, is_dotted
from meanmap.tables.options import Decimal


class OpenSpellings:
    """A value goes by its column's other values, then by the request's other columns, then by the training file."""

    def __init__(self, inputs: Sequence[Input], columns: Sequence[Sequence[Any]]) -> None:
        self._inputs, self._columns = inputs, columns
        self._assumed: list[Notice] = []

    @property
    def notices(self) -> list[Notice]:
        notices = [*self._assumed]
        for item, column in zip(self._inputs, self._columns, strict=True):
            if isinstance(item, Number):
                codes = (value for value in column if type(value) is str and may_be_bottom_code(value))
                notices += [read_as_negative(code, item.name) for code in islice(codes, 1)]
        return notices

    @cached_property
    def _shown(self) -> dict[str, set[str]]:
        """By column, the conventions that some value cannot do without."""
        shown = {}
        for item, column in zip(self._inputs, self._columns, strict=True):
            if isinstance(item, TwoWayTransformer):
                readings = map(item.readings, {value for value in column if isinstance(value, str)})
                shown[item.name] = {choice for found in readings if len(found) == 1 for choice in found}
        return shown

    @cached_property
    def _shown_anywhere(self) -> set[str]:
        return set().union(*self._shown.values())

    @cached_property
    def _as_in_training(self) -> bool:
        """Whether no date column shows an order other than the one it was trained with."""
        dates = (item for item in self._inputs if isinstance(item, Date) and item.order)
        return all(self._shown[item.name] <= {item.order} for item in dates)

    def read(self, item: Input, text: str) -> float:
        assert isinstance(item, Number | Date)
        readings, own = item.readings(text), self._shown[item.name]
        if len(own) > 1:
            raise Unreadable("It can be read in two ways, and the column's other values use both. Write them in one.")
        if own:
            return readings[min(own)]
        others = self._shown_anywhere & readings.keys()
        sole = min(others) if len(others) == 1 else None
        return readings[self._order(item, text, sole) if isinstance(item, Date) else self._mark(item, text, sole)]

    def _order(self, item: Date, text: str, sole: str | None) -> str:
        if item.order and self._as_in_training:
            return item.order
        if order := "day_first" if is_dotted(text) else sole:
            return order
        raise Unreadable("It could be read day first or month first. Write dates as 2024-01-31.")

    def _mark(self, item: Number, text: str, sole: str | None) -> str:
        mark: Decimal = "," if (sole or item.decimal) == "," else "."
        if mark not in text and not self._assumed:  # its one mark is read as thousands
            self._assumed.append(assumed_decimal(text, [item.name], mark, "send them as numbers"))
        return mark
