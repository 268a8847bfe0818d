"""Groups of rows that the user names, such as the races in an election, and each one's share of each class.

`Batch.groups` is what the supervision says of a row: its bag, or its label. A *cell* is the rows that have both that
and the user's group in common.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats, Ints
from meanmap.core.rows import Rows
from meanmap.supervision.base import UnitSupervision

CELL = "cell"  # in `Batch.arrays`


@dataclass(frozen=True)
class Cells:
    """In order of their `units`."""

    units: Ints  # (n,), each one's bag or label
    groups: Ints  # (n,)
    sizes: Floats  # (n,), by weight

    @property
    def group_sizes(self) -> Floats:
        return np.bincount(self.groups, self.sizes).astype(np.float64)

    def by_group(self, values: Floats) -> Floats:
        """Sum (n, ...) to (groups, ...)."""
        sums = np.zeros((self.groups.max() + 1, *values.shape[1:]))
        np.add.at(sums, self.groups, values)
        return sums


@dataclass(frozen=True)
class GroupShares:
    """Each is (groups, K), in the order of the supervision's classes."""

    value: Floats
    low: Floats
    high: Floats
    least: Floats  # under no assumption
    most: Floats
    assumes: str
    by_cell: Floats | None = None  # (n, K), if the cells are those of bags


@dataclass(frozen=True, kw_only=True)
class Aggregated(UnitSupervision):
    """Its units are bags with known totals, on which a model's predictions can be conditioned.

    `scores` are the model's log-probabilities of this supervision's classes, for all its rows.
    """

    @abstractmethod
    def matching_shifts(self, scores: Rows) -> Floats:
        """What to add to each bag's scores, (G, K), so that its probabilities add up to its totals."""

    @abstractmethod
    def group_shares(self, scores: Rows, cells: Cells) -> GroupShares:
        """The rows hold their `CELL`."""
