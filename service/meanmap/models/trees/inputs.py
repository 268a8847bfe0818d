"""The table that LightGBM splits, made from encoded rows.

A number keeps its gaps as NaN, and a category is one column of codes. Of other sparse features, such as words, only
the commonest are offered. The linear model that boosting starts from has them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from meanmap.core.batch import Batch
from meanmap.core.matrix import Ints, Matrix
from meanmap.features.columns import ColumnFeatures, features_of

MOST_SPARSE = 250  # for each column: LightGBM bins a category in a byte, and a rarer word can hardly fill a leaf


@dataclass(frozen=True)
class TreeInputs:
    """The numbers come first, and then the categories. Each is given by positions among the encoded features."""

    numbers: Ints
    flags: Ints  # for each number, the feature that says that it is missing, or −1
    categories: Sequence[Ints]  # the indicator of each code from 1 on; 0 is for any other level

    @classmethod
    def of(cls, columns: Sequence[ColumnFeatures], sample: Batch) -> Self:
        x = sample.x
        weights = np.concatenate(
            [np.ones(x.dense.shape[1]), [] if x.sparse is None else sample.row_weights @ (x.sparse != 0)]
        )
        numbers, flags, categories = list[int](), list[int](), list[Ints]()
        for column in columns:
            numbers += column.dense
            flags += [-1 if column.flag is None else column.flag] * len(column.dense)
            if column.sparse:
                own = weights[column.sparse.start : column.sparse.stop]
                common = column.sparse.start + np.sort(np.argsort(-own, kind="stable")[:MOST_SPARSE])
                if column.type == "category":
                    categories.append(common)
                else:
                    numbers += (others := [each for each in common.tolist() if each != column.flag])
                    flags += [-1] * len(others)
        return cls(np.array(numbers, np.int64), np.array(flags, np.int64), categories)

    @property
    def width(self) -> int:
        return len(self.numbers) + len(self.categories)

    def table(self, x: Matrix) -> NDArray[np.float32]:
        table = np.empty((len(x), self.width), np.float32)
        numbers, flagged = features_of(x, self.numbers), self.flags >= 0
        numbers[:, flagged] = np.where(features_of(x, self.flags[flagged]) > 0, np.nan, numbers[:, flagged])
        largest = np.finfo(np.float32).max
        table[:, : len(self.numbers)] = numbers.clip(-largest, largest, out=numbers)
        for at, levels in enumerate(self.categories, len(self.numbers)):
            assert x.sparse is not None  # stored rows keep their indicators there
            table[:, at] = x.sparse[:, levels - x.dense.shape[1]] @ np.arange(1.0, len(levels) + 1)
        return table
