"""True or false, as one standardised feature."""

from typing import Any, Literal, Self

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.features.statistics import Statistics
from meanmap.features.transformers.base import ScalarTransformer, as_scale
from meanmap.features.transformers.category import Category
from meanmap.tables.cells import Cells
from meanmap.tables.formats.values import value_text
from meanmap.tables.spelling.dialect import TRUTH_VALUES


class Boolean(ScalarTransformer):
    type: Literal["boolean"] = "boolean"

    @classmethod
    def fit(cls, statistics: Statistics) -> Self | Category:
        if statistics.levels is None:  # too many spellings to list, so there is no share to centre on
            return Category.fit(statistics)
        counts = statistics.levels.counts
        share = sum(TRUTH_VALUES[level] * count for level, count in counts.items()) / sum(counts.values())
        scale = as_scale((share * (1 - share)) ** 0.5)
        return cls(
            name=statistics.name,
            missing=statistics.missing,
            flags_missing=statistics.has_gaps,
            centre=share,
            scale=scale,
        )

    def transform_value(self, value: Any) -> float:
        level = self.dialect.level(value_text(value))
        return TRUTH_VALUES[level] if level in TRUTH_VALUES else self._gap(level or "")

    def transform_column(self, cells: Cells) -> Floats:
        truths = [TRUTH_VALUES.get(cells.dialect.level(cell) or "", np.nan) for cell in cells.distinct.to_pylist()]
        return np.array(truths)[cells.codes, None]
