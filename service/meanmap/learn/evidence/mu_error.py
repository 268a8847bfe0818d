"""The standard error of each entry of μ, in the units of the uploaded columns.

With a label on each row, μ = mean(w_i·x_i) for w the row's target, so its influence is w_i·x_i/m (see `design`). Only
the diagonal of the covariance is formed, which serves any number of features. Bags go by the `jackknife`.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.learn.estimate import contrast
from meanmap.learn.evidence import jackknife
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.design import Along, Design
from meanmap.learn.evidence.samples import WIDEST
from meanmap.learn.evidence.withholding import Withheld, finite
from meanmap.learn.gram import gram_diagonal
from meanmap.learn.rows import Block, add
from meanmap.learn.supervision.label_signal import LabelSignal
from meanmap.learn.supervision.mean_operator import SuppliedMean
from meanmap.learn.supervision.proportions import BagSignal

_WHOLE_PASS_ENTRIES = 2_000_000  # up to here a pass over all the rows is as quick as a sample
_DEAREST_AUDIT = 10**8  # numbers


@dataclass(frozen=True)
class MuError:
    standard_errors: Floats  # (d − 1, k)
    assumption: str


def mu_error(case: Case) -> MuError:
    if isinstance(case.signal, LabelSignal):
        design = Design.of(case.signal, case.estimate)
        return MuError(finite(np.sqrt(_variance_over_rows(case, design)))[:-1], design.assumption)
    if isinstance(case.signal, BagSignal):
        return _over_bags(case)
    if isinstance(case.signal, SuppliedMean) and (given := case.estimate.extras.get("standard_error")) is not None:
        return MuError(given[:-1] * case.context.units.scales[:, None], "These came with μ, and were not checked.")
    raise Withheld("This μ came from no labels or totals that are held here, so its error cannot be measured.")


def operator_along(case: Case) -> Along:
    """∂ν = −ν·∂T·T⁻¹, over the rows whose targets come from T."""
    signal, estimate = case.signal, case.estimate
    assert isinstance(signal, LabelSignal)
    channel, operator = signal.channel(estimate), estimate.operator
    if channel.trusted.any():
        trusted, table = channel.trusted, channel.targets

        def of_trusted(block: Block) -> Floats:
            audited = block[trusted[block.groups]]
            return audited.x.weighted_sum(table[audited.groups])

        operator = operator - case.rows.sum(of_trusted) / case.rows.count
    inverse = np.linalg.inv(channel.transition)
    return lambda change: -operator @ (change @ inverse)


def _variance_over_rows(case: Case, design: Design) -> Floats:
    rows, units, targets = case.rows, case.context.units, case.estimate.targets
    assert targets is not None
    if design.audit_counts is not None and design.audit_counts.size * case.estimate.operator.size > _DEAREST_AUDIT:
        raise Withheld("With this many classes and features, the error of the audited rates is too slow to compute.")
    table = contrast(targets.table) / rows.count

    def moments(block: Block, weights: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        w, strata = table[block.groups], design.strata(block.groups) * weights[:, None]
        squared = w**2 * weights[:, None]
        totals = np.array([block.x.weighted_sum(w * stratum[:, None]) for stratum in strata.T])
        return gram_diagonal(block.x, squared), block.x.weighted_sum(squared), totals, strata.sum(axis=0)

    if rows.width > WIDEST or rows.entries <= _WHOLE_PASS_ENTRIES:
        sums = rows.sum(lambda block: reduce(add, (moments(tile, np.ones(len(tile))) for tile in block.tiles())))
    else:
        sums = moments(case.row_sample.block, case.row_sample.weights)
    second, first, totals, sizes = sums
    scales, centres = np.append(units.scales, 1)[:, None], np.append(units.centres, 0)[:, None]
    squares = scales**2 * second + 2 * scales * centres * first + centres**2 * first[-1]
    along = operator_along(case)
    uploaded = np.array([units.uploaded_means(total) for total in totals])
    return design.variance(squares, uploaded, sizes, lambda change: units.uploaded_means(contrast(along(change))))


def _over_bags(case: Case) -> MuError:
    deviations = case.jackknife.deviations(contrast(case.jackknife.operators))
    variance = sum(case.context.units.uploaded_means(each) ** 2 for each in deviations)
    assumption = f"From a jackknife with {case.jackknife.freedom} degrees of freedom. {jackknife.ASSUMPTION}"
    if (case.estimate.estimator or {}).get("name") != "mean_map":
        assumption += " This estimator also smooths μ, and the bias from that is not fully counted."
    return MuError(finite(np.sqrt(variance))[:-1], assumption)
