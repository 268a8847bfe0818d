"""`architecture: additive`: z = Σ f_j(x_j), with a spline for each number. Only the encoding differs from `linear`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, hstack

from meanmap.core.matrix import Matrix
from meanmap.core.progress import Progress
from meanmap.features.columns import ColumnFeatures
from meanmap.features.quantiles import Histogram
from meanmap.features.transformers import TRANSFORMERS, NumberSplines, VectorSplines
from meanmap.features.transformers.splines import SPLINES, WIDEST_VECTOR, Knots, knots_of, spline_features
from meanmap.models.learner import Setting
from meanmap.models.linear.learner import LinearInFeatures
from meanmap.optim.cross_validation import CrossValidation
from meanmap.optim.options import Options
from meanmap.optim.validation import UnitLosses


class Additive(LinearInFeatures):
    """The score is a sum of a smooth curve for each number, and is linear in the other columns."""

    name: Literal["additive"]

    transformers = {**TRANSFORMERS, "number": NumberSplines, "vector": VectorSplines}  # noqa: RUF012 (a ClassVar of the base)

    def trial(
        self, folds: CrossValidation, options: Options, setting: Setting, progress: Progress
    ) -> UnitLosses | None:
        """The splines go by rank, so those of a standardised number are those of the column itself."""
        sample = folds.sample
        curves = [
            (column, place, knots)
            for column in setting.columns
            if column.type in ("number", "vector") and len(column.dense) <= WIDEST_VECTOR
            for place, values in enumerate(column.values(sample.x).T)
            if (knots := knots_of(Histogram.of(values, sample.row_weights)))
        ]
        if not curves:
            return None
        return super().trial(folds.with_features(partial(_with_splines, curves)), options, setting, progress)


def _with_splines(curves: Sequence[tuple[ColumnFeatures, int, Knots]], x: Matrix) -> Matrix:
    blocks = [] if x.sparse is None else [x.sparse]
    for column, place, knots in curves:
        values = column.values(x)[:, place]
        present = np.flatnonzero(~np.isnan(values))
        positions, heights = spline_features(values[present], knots)
        places = present.repeat(positions.shape[1]), positions.ravel()
        blocks.append(csr_array((heights.ravel(), places), shape=(len(x), SPLINES)))
    return replace(x, sparse=hstack(blocks, format="csr"))
