"""Whole numbers that are codes, such as an app's id, and so should be categories.

With a_l the mean gradient of the objective over the rows at the l-th value of a column, and v_l its variance,

    R = Σ (a_{l+1} − a_l)² / (v_{l+1} + v_l)

is about its number of terms if the model fits, and also if it only misses a smooth curve (von Neumann 1941). Codes have
no order, so neighbours differ as much as any two. Half the excess is about what categories would gain, in nats.
"""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.batch import Batch
from meanmap.core.findings import Finding, FindingLevel
from meanmap.core.folds import Unit
from meanmap.core.items import numbered
from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import listing
from meanmap.diagnostics.residuals import Residuals
from meanmap.supervision.study import Study
from meanmap.tables.survey import is_named_like_an_id
from meanmap.training import Fitted

_FEWEST_ROWS = 3  # at a value
_CLEARLY = 7.0  # standard deviations of R, whose tail is long when it has few terms


def code_findings(whole_numbers: Mapping[str, int], study: Study, fit: Fitted) -> Iterator[Finding]:
    """`whole_numbers` gives the dense feature of each column that might be codes."""
    if rough := _rough_columns(whole_numbers, study, fit):
        yield _finding(rough, "caution", "neighbouring values have quite different classes")
    elif named := [name for name in whole_numbers if is_named_like_an_id(name)]:
        # A label on each row would have shown it if much were lost. Totals mostly cannot.
        tested = fit.validation is not None and fit.validation.unit is Unit.ROW
        yield _finding(named, "note" if tested else "caution", "the name suggests an id")


def _finding(names: list[str], level: FindingLevel, sign: str) -> Finding:
    detail = (
        f"The whole numbers in {listing(names)} were read as quantities, but {sign}, so they may be codes. "
        "If so, give them the type 'category' in `features.types`; if not, give them the type 'number'."
    )
    return Finding(code="numbers_may_be_codes", level=level, detail=detail)


def _rough_columns(whole_numbers: Mapping[str, int], study: Study, fit: Fitted) -> list[str]:
    if not whole_numbers or (left := Residuals.of(study, fit)) is None:
        return []
    levels = {name: numbered(left.sample.x.dense[:, feature]) for name, feature in whole_numbers.items()}
    excess = {name: _excess(own, left.gradients, left.sample, left.units) for name, own in levels.items()}
    return [name for name in whole_numbers if excess[name] / 2 > left.worth_mending]


def _excess(levels: Ints, gradients: Floats, sample: Batch, units: Ints | None) -> float:
    """R less its expectation, or 0 if chance explains it. With no `units`, each count in a weight is a draw."""
    sizes = np.bincount(levels, sample.row_weights)
    if (common := sizes >= _FEWEST_ROWS).sum() < 3:
        return 0.0
    roughness, terms = 0.0, (common.sum() - 1) * gradients.shape[1]
    for gradient in gradients.T:
        # A few rows can agree by luck, so no value's variance is taken as less than that of as many average rows.
        variances = sizes * (gradient**2 / sample.row_weights).sum() / sample.weight
        if units is not None:
            variances = np.maximum(variances, csr_array((gradient, (levels, units))).power(2).sum(axis=1))
        means, variances = (np.bincount(levels, gradient) / sizes)[common], (variances / sizes**2)[common]
        roughness += float((np.diff(means) ** 2 / (variances[1:] + variances[:-1])).sum())
    return roughness - terms if roughness - terms > _CLEARLY * np.sqrt(3 * terms) else 0.0
