"""A transformer for a network that reads its column as it is: as pixels, or as words in order.

That goes into `Matrix.raw`. The features are only a plain summary of it, which is what step 1 takes means of, so μ and
the estimators for bags cost little and keep their meaning. Such a column is its model's only input.
"""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.limits import Limits
from meanmap.core.matrix import Matrix, Raw
from meanmap.core.problems import Notice, TooLarge
from meanmap.features.transformers.base import SparseRow, SparseTransformer, Unreadable
from meanmap.tables.cells import Cells
from meanmap.tables.spelling.dialect import Dialect


class RawTransformer(SparseTransformer):
    slow = True

    @property
    @abstractmethod
    def blank(self) -> Raw:
        """One row of `Matrix.raw`, for a missing value."""

    @abstractmethod
    def read(self, value: Any, dialect: Dialect, unseen: set[str]) -> Raw:
        """One row of `Matrix.raw`. Raises Unreadable."""

    @abstractmethod
    def summarise(self, raw: Raw) -> csr_array:
        """The features of some rows, (m, `sparse_width`)."""

    def transform_value(self, value: Any, dialect: Dialect, unseen: set[str]) -> SparseRow:
        row = self.summarise(self.read(value, dialect, unseen)[None])
        return list(zip(row.indices.tolist(), row.data.tolist(), strict=True))

    def check_count(self, count: int, limits: Limits) -> None:
        """Refuse a request whose rows would take more memory than its body may. A tiny file can be a large image."""
        if count > (most := max(1, limits.max_body_bytes // self.blank.nbytes)):
            detail = f"This model takes at most {most:,} rows at once. Send fewer, or use a batch prediction."
            raise TooLarge("too_many_rows", detail)

    def encode(self, values: Iterable[Any], count: int, dialect: Dialect) -> tuple[Matrix, list[Notice]]:
        raw, unseen = np.empty((count, *self.blank.shape), self.blank.dtype), set[str]()
        for row, value in enumerate(values):
            try:
                raw[row] = self.read(value, dialect, unseen)
            except Unreadable as error:
                raise self.refuse(row, value, str(error)) from None
        return Matrix(np.zeros((count, 0)), self.summarise(raw), raw), [self.unseen_notice(unseen)] if unseen else []

    def encode_cells(self, cells: Cells) -> tuple[Matrix, list[Notice]]:
        return self.encode((cell.as_py() for cell in self._held(cells)), len(cells), cells.dialect)

    def _held(self, cells: Cells) -> Iterable[Any]:
        """The Arrow array that `read` takes its values from."""
        texts: Iterable[Any] = cells.text()
        return texts
