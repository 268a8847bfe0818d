"""Whether any rows could have the class means that an estimator gives the bags."""

from collections.abc import Sequence

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats, Units
from meanmap.core.names import quote
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows

_ROUNDING = 1e-6  # of a feature's range


def impossible_means(means: Floats, rows: Rows, units: Units, keys: Sequence[str]) -> tuple[Notice, ...]:
    """`means` are (G, K, d − 1), encoded. A mean lies within its feature's range, so an indicator's is from 0 to 1."""
    ends = np.array(rows.sum(_ranges))
    low, high = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
    excess = np.maximum(low - means, means - high) / np.maximum(high - low, 1)
    if not (faulty := (excess > _ROUNDING).any(axis=(1, 2))).any():
        return ()
    bag, _, feature = worst = np.unravel_index(excess.argmax(), excess.shape)
    encoded = np.array([means[worst], low[feature], high[feature]])
    value, least, most = encoded * units.scales[feature] + units.centres[feature]
    detail = (
        f"In {faulty.sum():,} of the {len(keys):,} bags, no rows could have these class means. In {quote(keys[bag])}, "
        f"one for {quote(units.names[feature])} is {value:.3g}, and the rows run from {least:.3g} to {most:.3g}. "
        "For shares that agree with the totals, ask for group estimates: POST /v1/group-estimates."
    )
    return (Notice(code="impossible_bag_means", detail=detail),)


def _ranges(batch: Batch) -> list[Floats]:
    if not len(batch):
        return []
    dense, sparse = batch.x.dense, batch.x.sparse
    ends = np.array([dense.min(axis=0), dense.max(axis=0)])
    if sparse is None:
        return [ends]
    return [np.hstack([ends, [sparse.min(axis=0).toarray().ravel(), sparse.max(axis=0).toarray().ravel()]])]
