"""A score test of whether a linear model has left curvature in the data. It takes one gradient, and no fit.

For some added features B, each unit gives u = Σ gradient·B over its rows. If the model is right these have mean 0, and

    (Σu)ᵀ(Σuuᵀ)⁻¹(Σu),    less the same for the model's own numbers alone,

is χ² with a degree of freedom per added feature (Rao 1948, in its outer-product form). B is a cubic in one bounded
number, the product of two, or every number's cubic at once.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc

from meanmap.core.findings import Finding
from meanmap.core.folds import Unit, as_evidence
from meanmap.core.matrix import Floats
from meanmap.core.names import quote
from meanmap.features.transformers import TRANSFORMERS
from meanmap.features.transformers.splines import WIDEST_VECTOR
from meanmap.optim.l2_search import search_sample
from meanmap.optim.objective import Objective
from meanmap.supervision.study import Study
from meanmap.training import Fitted

_ROWS, _MOST_CELLS = 4000, 400_000  # the second is rows × numbers, as whole bags may have many more rows
_MOST_NUMBERS, _MOST_PAIRED, _MOST_CLASSES = 32, 6, 3
_UNITS_PER_FEATURE = 4  # with fewer, this form of the test rejects too often
_LEVEL = 0.01  # over all the tests together


def suggest_curves(study: Study, fit: Fitted) -> list[Finding]:
    """Only where `auto` could be tried with the same options, and has not been."""
    theta, objective, validation = fit.predictor.coefficients, fit.objective, fit.validation
    if theta is None or fit.contest or fit.learner.transformers is not TRANSFORMERS or fit.loss.link != "logistic":
        return []
    numeric = [each for each in study.context.columns if each.type in ("number", "vector")]
    numbers = np.array([at for each in numeric if len(each.dense) <= WIDEST_VECTOR for at in each.dense], np.int64)
    if validation is None or validation.rewards_copying or not isinstance(objective, Objective) or not len(numbers):
        return []
    if (sample := search_sample(study.rows, validation, study.context.seed, _ROWS)) is None:
        return []
    by_size = np.argsort(-np.square(theta[numbers]).sum(axis=1), kind="stable")
    numbers = numbers[by_size[: min(_MOST_NUMBERS, _MOST_CELLS // len(sample))]]
    sample = as_evidence(sample) if validation.unit is Unit.ROW else sample
    scores = sample.x @ theta
    gradient = objective.loss_and_gradient(scores, sample)[1]
    added, blocks = _added_features(sample.x.dense[:, numbers])

    tests: list[tuple[float, tuple[int, ...]]] = []
    for output in np.argsort(-objective.class_prior[-theta.shape[1] :])[:_MOST_CLASSES]:
        own = np.column_stack([np.ones(len(sample)), scores[:, output], sample.x.dense[:, numbers]])
        by_row = np.hstack([own, added]) * gradient[:, [output]]
        if validation.unit is Unit.ROW:  # a row of weight n is n units, each with an nth of its gradient
            by_unit, units = by_row / np.sqrt(sample.row_weights)[:, None], sample.weight
        else:
            members = np.unique(sample.groups, return_inverse=True)[1]
            by_unit = csr_array((np.ones(len(sample)), (members, np.arange(len(sample))))) @ by_row
            units = len(by_unit)
        tests += _tests(by_row.sum(axis=0), by_unit.T @ by_unit, own.shape[1], blocks, units)
    if not tests or (best := min(tests))[0] * len(tests) > _LEVEL:
        return []
    names = [quote(study.context.units.names[numbers[at]]) for at in best[1]]
    where = {1: "in {}", 2: "in {} and {} together"}.get(len(names), "in several of its numbers").format(*names)
    detail = (
        f"The supervision shows curvature {where}, which a linear model cannot follow. The architecture 'auto' tries "
        "splines and boosted trees too, and may do better."
    )
    return [Finding(code="curvature", level="note", detail=detail)]


def _added_features(numbers: Floats) -> tuple[Floats, list[tuple[tuple[int, ...], list[int]]]]:
    """With each block to test: the numbers that it comes from, and its features."""
    bounded, count = np.tanh(numbers), numbers.shape[1]
    pairs = list(combinations(range(min(count, _MOST_PAIRED)), 2))
    products = [bounded[:, [left]] * bounded[:, [right]] for left, right in pairs]
    blocks: list[tuple[tuple[int, ...], list[int]]] = [((at,), [at, count + at, 2 * count + at]) for at in range(count)]
    blocks += [(pair, [at]) for at, pair in enumerate(pairs, 3 * count)]
    blocks += [(tuple(range(count)), list(range(3 * count)))] if count > 2 else []
    return np.hstack([bounded, (squares := bounded * bounded), squares * bounded, *products]), blocks


def _tests(
    totals: Floats, products: Floats, own: int, blocks: list[tuple[tuple[int, ...], list[int]]], units: float
) -> Iterator[tuple[float, tuple[int, ...]]]:
    """The p-value of each block. The first `own` features are the model's, and are partialled out."""
    slopes = products[own:, :own] @ np.linalg.pinv(products[:own, :own], hermitian=True)
    residuals, covariance = totals[own:] - slopes @ totals[:own], products[own:, own:] - slopes @ products[:own, own:]
    for sources, block in blocks:
        variances, directions = np.linalg.eigh(covariance[np.ix_(block, block)])
        new = variances > 1e-6 * products.diagonal()[own:][block].max()  # a number with two values adds nothing
        if new.any() and units >= _UNITS_PER_FEATURE * (own + len(block)):
            statistic = np.sum((residuals[block] @ directions[:, new]) ** 2 / variances[new])
            yield float(chdtrc(new.sum(), statistic)), sources
