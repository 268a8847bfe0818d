"""Whether the rows that had no label or total differ from those that the model learnt from.

For the model's probabilities, and for each common feature, d is the gap between the two sides' means in standard
deviations. If units were left out at random, with S_u a unit's sum of the standardised values and W a side's weight,

    Var d ≈ (Σ S_u² / W) · (1/W_kept + 1/W_left_out).

A class that is missing more often shows in the probabilities, as far as the features tell the classes apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from meanmap.core.batch import Batch
from meanmap.core.findings import Finding, FindingLevel
from meanmap.core.items import sums_by_item
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.names import quote
from meanmap.supervision.row_sample import thin_columns

_CHANCE = 0.001
_SMALL_GAP = 0.2  # in standard deviations, after Cohen (1988)
_TELLING_SHIFT = 0.05  # of the mean of all rows, in standard deviations
_FEWEST_ROWS = 10  # that carry a feature's variance on the smaller side, for a normal test
_MOST_SPARSE = 200


@dataclass(frozen=True)
class LeftOut:
    share: float  # of all the rows
    lacking: str  # completes "they lack ..."
    remedy: str
    by_rules: bool = False  # rules pick rows by their features, so the rest are bound to differ


def left_out_finding(left_out: LeftOut, sample: Batch, probabilities: Floats, names: Sequence[str]) -> Finding:
    """In the sample, group 1 is the rows that were left out, and each row's `ITEM` is what was left out with it."""
    fact = f"{left_out.share:.0%} of the rows were left out because they lack {left_out.lacking}"
    if 0 < sample.groups.sum() < len(sample):
        features, chosen = _common_features(sample)
        gaps, errors = _gaps(sample, np.hstack([probabilities, features]))
        classes = probabilities.shape[1]
        tests = np.repeat([classes, max(len(chosen), 1)], [classes, len(chosen)])
        clear = gaps * ((gaps > _SMALL_GAP) & (gaps > -ndtri(_CHANCE / 2 / tests) * errors))
        if clear.any():
            worst = int(clear.argmax()) - classes
            how = "in the classes that the model expects" if worst < 0 else f"most in {quote(names[chosen[worst]])}"
            biased = left_out.share * clear.max() >= _TELLING_SHIFT and not left_out.by_rules
            level: FindingLevel = "unreliable" if biased else "caution"
            detail = (
                f"{fact}, and they differ from the rest, {how}. The model has learnt from a biased sample, and may be "
                f"wrong for rows like them. {left_out.remedy}"
            )
            return Finding(code="rows_left_out", level=level, detail=detail)
        if (left_out.share * (gaps + errors)[:classes] < _SMALL_GAP).all():
            detail = f"{fact}, but their features are like those of the rest."
            return Finding(code="rows_left_out", level="note", detail=detail)
    detail = f"{fact}, and there is too little to show that they are like the rest. {left_out.remedy}"
    return Finding(code="rows_left_out", level="caution", detail=detail)


def _common_features(sample: Batch) -> tuple[Floats, list[int]]:
    x, chosen = sample.x, np.arange(sample.x.dense.shape[1])
    if x.sparse is not None:
        commonest = np.argsort(-np.bincount(x.sparse.indices, minlength=x.sparse.shape[1]))[:_MOST_SPARSE]
        x, chosen = Matrix(x.dense, x.sparse[:, commonest]), np.append(chosen, len(chosen) + commonest)
    common = ~thin_columns(x, _FEWEST_ROWS * len(sample) // np.bincount(sample.groups).min())
    return x.to_array()[:, :-1][:, common], chosen[common].tolist()


def _gaps(sample: Batch, values: Floats) -> tuple[Floats, Floats]:
    """|d| and its standard error, for each column of `values`."""
    centred = values - sample.row_weights @ values / sample.weight
    standardised = sample.weighted(centred / np.sqrt(sample.row_weights @ centred**2 / sample.weight + 1e-12))
    sides = sample.group_weights(2)
    gaps = np.abs(np.array([-1, 1])[sample.groups] / sides[sample.groups] @ standardised)
    squares = (sums_by_item(sample, standardised) ** 2).sum(axis=0)
    return gaps, np.sqrt(squares / sample.weight * (1 / sides).sum())
