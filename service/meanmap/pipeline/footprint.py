"""The least memory that a fit takes, reckoned before it starts, so that a hopeless one is refused at once.

Rows are left out, since they go to disk when they do not fit. What remains grows with features × classes, or with
bags. Each term counts only what is sure to be held, so a fit that would have worked is never refused; one that passes
may need a few times as much. `python -m benchmarks.speed footprint` sets the figures beside measured peaks.
"""

import math
from dataclasses import dataclass
from typing import Self

from meanmap.core.folds import ENOUGH_HELD_OUT, FOLDS
from meanmap.core.limits import MIB
from meanmap.core.problems import Refusal
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features, select
from meanmap.features.statistics import Statistics
from meanmap.features.transformers import Category
from meanmap.models.registry import Recipe
from meanmap.pipeline.bound_table import BoundTable
from meanmap.pipeline.runtime import MemoryLimit
from meanmap.supervision.base import Supervision
from meanmap.tables.options import ColumnType
from meanmap.tables.profile import Column

_PROCESS_BYTES = 80 * MIB  # the interpreter with NumPy, SciPy and Arrow
_FEATURE_BYTES = 80  # its name, centre and scale
_STORED_BYTES = 64  # for each entry of μ: in two units, as a Python float, and in the stored forms
_FEWEST_ROWS_TO_SEARCH = 100  # with so many clean labels, no fold is left out


@dataclass(frozen=True)
class Footprint:
    supervision: Supervision
    recipe: Recipe | None  # None for step 1 alone
    features: int
    dense_features: int
    plain_rows: int  # 0 unless each row is a unit that counts once

    @classmethod
    def of(cls, bound: BoundTable, recipe: Recipe | None, encoder: Encoder) -> Self:
        dense = sum(item.dense_width for item in encoder.inputs)
        return cls(bound.supervision, recipe, encoder.width - 1, dense, _plain_rows(bound))

    @classmethod
    def foreseen(cls, bound: BoundTable, recipe: Recipe | None, features: Features) -> Self:
        """Without reading a row, so with only the features that the profile shows. Rows left out may take any along."""
        profile = bound.table.frame.profile
        types = select(profile, features, bound.reserved).types if _counts_every_row_once(bound) else {}
        columns = [(profile.by_name[name], kind) for name, kind in types.items()]
        dense = sum(len(moments.means) for column, kind in columns if (moments := column.moments(kind)))
        sparse = sum(_sparse_features(column, kind) for column, kind in columns)
        return cls(bound.supervision, recipe, dense + sparse, dense, _plain_rows(bound))

    @property
    def working_bytes(self) -> int:
        """Beside the rows and the process itself."""
        classes, recipe = len(self.supervision.classes), self.recipe
        outputs = 1 if classes == 2 else classes
        stages = [_STORED_BYTES * self.features * outputs, self.supervision.least_bytes(self.dense_features)]
        if recipe is not None:
            stages.append(recipe.architecture.least_bytes(self.features, outputs, recipe, self._folds))
        return _FEATURE_BYTES * self.features + max(stages)

    @property
    def least_bytes(self) -> int:
        return _PROCESS_BYTES + self.working_bytes

    @property
    def usual_bytes(self) -> int:
        """What the rows should leave free for the work on them."""
        return 2 * self.working_bytes

    def check(self, limit: MemoryLimit | None) -> None:
        if limit is None or self.least_bytes <= limit.bytes:
            return
        bags = " or bags" * self.supervision.has_bags
        detail = (
            f"With at least {self.features:,} features and {len(self.supervision.classes):,} classes, this needs "
            f"{self.least_bytes / MIB:,.0f} MiB of memory or more, and the limit is {limit.bytes / MIB:,.0f} MiB. "
            f"Leave out the columns that give most features, with `features.exclude`, or merge some classes{bags}. "
        )
        raise Refusal("memory_limit", detail + limit.remedy)

    @property
    def _folds(self) -> int:
        """That a search for l2 is sure to fit."""
        if self.supervision.weak or self.plain_rows < _FEWEST_ROWS_TO_SEARCH:
            return 0
        return min(FOLDS, math.ceil(FOLDS * ENOUGH_HELD_OUT / self.plain_rows))


def _sparse_features(column: Column, kind: ColumnType) -> int:
    """0 where only a scan could tell."""
    if kind == "category" and column.levels is not None:
        return Category.fit(Statistics(column, kind)).sparse_width
    return column.sparse_width or 0


def _counts_every_row_once(bound: BoundTable) -> bool:
    return bound.table.weights is None and bool((bound.supervision.entry_groups >= 0).all())


def _plain_rows(bound: BoundTable) -> int:
    return bound.table.frame.profile.rows if _counts_every_row_once(bound) and bound.item_column is None else 0
