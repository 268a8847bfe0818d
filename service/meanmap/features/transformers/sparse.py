"""Sparse rows, as in svmlight, passed on as they are."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from meanmap.features.statistics import Statistics
from meanmap.features.transformers.base import SparseRow, SparseTransformer, Unreadable
from meanmap.tables.cells import SPARSE, Cells, sparse_entries
from meanmap.tables.formats.values import value_text
from meanmap.tables.profile import Column
from meanmap.tables.spelling.dialect import Dialect
from meanmap.tables.spelling.numbers import LARGEST


class Sparse(SparseTransformer):
    """Numbered features, unscaled. In a request: `{"3": 0.5}` or `"3:0.5"`."""

    type: Literal["sparse"] = "sparse"
    features: int = Field(ge=1, le=2**26)

    @classmethod
    def fit(cls, statistics: Statistics) -> Self:
        return cls(name=statistics.name, missing=statistics.missing, features=statistics.column.sparse_width or 1)

    def check(self, column: Column) -> None:
        if column.type not in ("text", "category"):  # which may hold "3:0.5"
            super().check(column)

    @property
    def sparse_width(self) -> int:
        return self.features

    def sparse_names(self) -> Sequence[str]:
        return [f"{self.name}[{index}]" for index in range(self.features)]

    def transform_value(self, value: Any, dialect: Dialect, unseen: set[str]) -> SparseRow:
        try:
            pairs = (
                value.items() if isinstance(value, dict) else (pair.split(":") for pair in value_text(value).split())
            )
            entries = sorted((int(index), float(number)) for index, number in pairs)
        except (ValueError, TypeError, OverflowError):
            entries = [(-1, 0)]
        if len(dict(entries)) < len(entries) or not all(
            index >= 0 and abs(number) <= LARGEST for index, number in entries
        ):
            raise Unreadable('Send indices and finite numbers, as {"3": 0.5} or "3:0.5".')
        unseen.update(str(index) for index, _ in entries if index >= self.features)
        return [entry for entry in entries if entry[0] < self.features]

    def transform_column(self, cells: Cells, unseen: set[str]) -> csr_array:
        if cells.values.type != SPARSE:
            return super().transform_column(cells, unseen)
        offsets, indices, values = sparse_entries(cells.values)
        width = max(self.features, int(indices.max(initial=0)) + 1)
        rows = csr_array((values, indices, offsets), shape=(len(cells), width), copy=True)
        if width == self.features:
            return rows
        unseen.update(map(str, np.unique(indices[indices >= self.features])))
        return rows[:, : self.features]
