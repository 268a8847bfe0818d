"""Intervals for θ in the units of the uploaded columns, and the number of clean labels that would give as good a θ.

A fit to n clean labels has an excess objective of tr(H⁻¹M)/2n, with H the clean Hessian and M the covariance of one
row's gradient. Ours has tr(H·Cov θ)/2. The effective number of labels is the n at which the two agree. It sees no
bias, and runs high on separable data and on few bags, so it is rough.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from meanmap.core.matrix import Floats
from meanmap.learn.evidence import bag_sandwich, jackknife, sandwich
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.curvature import Curvature, Ridge
from meanmap.learn.evidence.design import Design
from meanmap.learn.evidence.samples import WIDEST
from meanmap.learn.evidence.withholding import Withheld, finite
from meanmap.learn.factored import FactoredRisk
from meanmap.learn.losses import Loss, loss_named
from meanmap.learn.losses.unhinged import Unhinged
from meanmap.learn.supervision.label_signal import LabelSignal
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.learn.task import Fit

CONFIDENCE = 0.95

_FEWEST_ROWS, _ROWS_A_FEATURE = 30, 3
_TARGET = "They are about the θ that endless data would give at this `l2`, so they leave out the penalty's shrinkage."


@dataclass(frozen=True)
class Intervals:
    standard_errors: Floats  # (d, k), in uploaded units, with the intercept last
    reach: float  # in standard errors, to each side
    method: Literal["sandwich", "jackknife"]
    assumption: str
    effective_labels: int | None


def reach(freedom: int) -> float:
    """Half an interval's width, in standard errors."""
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))


def theta_intervals(case: Case, fit: Fit) -> Intervals:
    recipe, weights = fit.recipe, fit.predictor.layers[0]
    assert recipe.loss is not None and recipe.l2 != "auto"
    loss, likelihood = loss_named(recipe.loss, recipe.rho), recipe.method == "likelihood"
    _check_measurable(case, fit, loss)
    ridge = Ridge(recipe.l2, (len(weights), weights.shape[1]), loss.link == "logistic", isinstance(loss, Unhinged))
    method: Literal["sandwich", "jackknife"] = "sandwich"
    if isinstance(case.signal, LabelSignal):
        spread = sandwich.over_rows(case, weights, loss, ridge, forward=likelihood)
        assumption = Design.of(case.signal, case.estimate).assumption
    elif likelihood:
        spread, assumption = bag_sandwich.of_likelihood(case, weights, ridge), jackknife.ASSUMPTION
    else:
        spread, assumption = bag_sandwich.of_two_steps(case, weights, loss, ridge), jackknife.ASSUMPTION
        method = "jackknife"
    assumption = f"{assumption} {_TARGET}"
    if ridge.softmax and weights.shape[1] > 1:
        assumption += " Only differences between classes count, so each is measured from the classes' mean."
    errors = finite(_uploaded_errors(case, spread.covariance, weights.shape[1]))
    worth = _effective_labels(case, fit, loss, ridge, spread) if case.signal.weak else case.rows.count
    return Intervals(errors, reach(spread.freedom), method, assumption, worth)


def _check_measurable(case: Case, fit: Fit, loss: Loss) -> None:
    weights, recipe = fit.predictor.layers[0], fit.recipe
    if len(fit.predictor.layers) > 1:
        raise Withheld("A network has no θ.")
    if not isinstance(case.signal, LabelSignal | BagSignal):
        raise Withheld("The labels behind this model are not held here, so the error of θ cannot be measured.")
    if not loss.smooth:
        raise Withheld(f"The {loss.name} loss has a kink, and intervals need a smooth one, such as 'logistic'.")
    if recipe.l1:
        raise Withheld("An `l1` penalty selects features, and intervals that ignored that would be too narrow.")
    if recipe.method == "alternating":
        raise Withheld("The method 'alternating' fits labels of its own making. Use 'likelihood' or 'two_step'.")
    if not fit.convergence.converged:
        raise Withheld("The solver stopped short of the minimum, which is what intervals describe.")
    if weights.size > WIDEST:
        raise Withheld(f"The model has {weights.size:,} coefficients, and intervals are given for up to {WIDEST}.")
    if case.rows.count < (needed := max(_FEWEST_ROWS, _ROWS_A_FEATURE * len(weights))):
        raise Withheld(f"{case.rows.count:,} rows are too few to measure the error of θ, which takes {needed:,}.")


def _uploaded_errors(case: Case, covariance: Floats, outputs: int) -> Floats:
    restate = case.context.units.uploaded_weights(np.eye(case.rows.width))
    variances = [
        np.einsum("ab,ab->a", restate @ covariance[output::outputs, output::outputs], restate)
        for output in range(outputs)
    ]
    errors: Floats = np.sqrt(np.maximum(np.transpose(variances), 0))
    return errors


def _effective_labels(case: Case, fit: Fit, loss: Loss, ridge: Ridge, spread: sandwich.Spread) -> int | None:
    if loss.link is None:  # nothing says how clean labels would vary
        return None
    sample, targets, risk = case.row_sample, case.estimate.targets, FactoredRisk(loss, case.estimate.operator)
    assert targets is not None
    x, shares = sample.block.x.to_array(), sample.weights / case.rows.count
    if targets.group_weights is not None:
        shares = shares * targets.group_weights[sample.block.groups]
    scores = x @ fit.predictor.layers[0]
    hessian = sandwich.even_curvature(risk, scores).times(shares).hessian(x)
    if loss.link == "logistic":
        noise = hessian
    else:
        chances = fit.predictor.probabilities(scores)
        assert chances is not None
        noise = Curvature.of_chances(chances[:, -scores.shape[1] :]).times(shares * 4 * loss.a**2).hessian(x)
    penalised = hessian + np.diag(np.repeat([ridge.l2] * (len(x.T) - 1) + [0], scores.shape[1]))
    excess = np.vdot(penalised, spread.covariance)
    if fit.recipe.method == "likelihood":  # where the penalty decides, θ is steady and yet not known
        excess = max(excess, np.vdot(hessian, spread.inverse_hessian) / case.rows.count)
    worth = np.vdot(ridge.inverse(hessian), noise) / excess
    return min(round(float(f"{worth:.2g}")), case.rows.count) if np.isfinite(worth) else None
