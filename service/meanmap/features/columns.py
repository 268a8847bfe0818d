"""Which of the encoded features came from which column, for whatever treats a column as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.features.encoder import Encoder
from meanmap.features.transformers.base import DenseTransformer
from meanmap.tables.options import ColumnType


@dataclass(frozen=True)
class ColumnFeatures:
    """Positions among the d − 1 stored features. A cross counts as a column of type category."""

    name: str
    type: ColumnType
    dense: range
    sparse: range
    flag: int | None = None  # the one of its sparse features that says that its dense ones are missing

    def values(self, x: Matrix) -> Floats:
        """Its dense features, with NaN where they are flagged as missing."""
        values = x.dense[:, self.dense.start : self.dense.stop]
        return values if self.flag is None else np.where(features_of(x, [self.flag]) > 0, np.nan, values)


def columns_of(encoder: Encoder) -> list[ColumnFeatures]:
    inputs = () if encoder.only_crosses else encoder.inputs
    dense = [0, *accumulate(item.dense_width for item in inputs)]
    widths = [*(item.sparse_width for item in inputs), *(len(cross.cells) for cross in encoder.crosses)]
    sparse = list(accumulate(widths, initial=dense[-1]))
    columns = [
        ColumnFeatures(
            item.name,
            item.type,
            range(*dense[at : at + 2]),
            range(*sparse[at : at + 2]),
            sparse[at] if isinstance(item, DenseTransformer) and item.flags_missing else None,
        )
        for at, item in enumerate(inputs)
    ]
    return columns + [
        ColumnFeatures(" × ".join(cross.columns), "category", range(0), range(*sparse[at : at + 2]))
        for at, cross in enumerate(encoder.crosses, len(inputs))
    ]


def features_of(x: Matrix, features: Sequence[int] | Ints) -> Floats:
    """Some of the features, as a dense array. A few rows may have their sparse ones in the dense block."""
    wanted, split = np.asarray(features, np.int64), x.dense.shape[1]
    taken, dense = np.empty((len(x), len(wanted)), order="F"), wanted < split
    taken[:, dense] = x.dense[:, wanted[dense]]
    if x.sparse is not None and not dense.all():
        taken[:, ~dense] = x.sparse[:, wanted[~dense] - split].toarray()
    return taken


def owners(columns: Sequence[ColumnFeatures]) -> Ints:
    """The number of each feature's column, (d − 1,)."""
    numbers = np.arange(len(columns))
    widths = [len(column.dense) for column in columns] + [len(column.sparse) for column in columns]
    return np.repeat(np.tile(numbers, 2), widths)
