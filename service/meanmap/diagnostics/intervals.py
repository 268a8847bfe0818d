"""Intervals for θ in the units of the uploaded columns, and the number of clean labels that would give as good a θ.

A fit to n clean labels has an excess objective of tr(H⁻¹M)/2n, with H the clean Hessian and M the covariance of one
row's gradient. Ours has tr(H·Cov θ)/2. The effective number of labels is the n at which the two agree. It sees no
bias, and runs high on separable data and on few bags, so it is rough.

A sandwich explodes in a direction that one bag decides alone, which would make all the totals look worthless. So no
variance is taken as larger than that of the prior which the penalty stands for.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from meanmap.core.links import LINKS
from meanmap.core.matrix import Floats
from meanmap.core.withholding import Withheld, finite
from meanmap.optim.curvature import Curvature, Ridge
from meanmap.optim.factored import FactoredLoss
from meanmap.supervision.evidence import ThetaError
from meanmap.supervision.row_sample import MOST_COEFFICIENTS
from meanmap.supervision.study import Study
from meanmap.training import Fitted

CONFIDENCE = 0.95

_FEWEST_ROWS, _ROWS_PER_FEATURE = 30, 3
_TARGET = "They describe the θ that unlimited data would give at this `l2`, so they leave out the penalty's shrinkage."


@dataclass(frozen=True)
class Intervals:
    standard_errors: Floats  # (d, k), in uploaded units, with the intercept last
    half_width: float  # in standard errors, to each side
    method: Literal["sandwich", "jackknife"]
    assumption: str
    effective_labels: int | None


def half_width(freedom: int) -> float:
    """Half an interval's width, in standard errors."""
    return float(stdtrit(freedom, (1 + CONFIDENCE) / 2))


def theta_intervals(study: Study, fit: Fitted) -> Intervals | Withheld:
    if (theta := fit.predictor.coefficients) is None:
        return Withheld("This model is not linear, so it has no θ.")
    _check_measurable(study, fit, theta)
    ridge = Ridge(fit.l2, (len(theta), theta.shape[1]), fit.loss.link == "logistic", fit.loss.linear)
    if isinstance(error := study.evidence.theta_error(fit.objective, theta, ridge), Withheld):
        return error
    assumption = f"{error.assumption} {_TARGET}"
    if ridge.softmax and theta.shape[1] > 1:
        assumption += " Only differences between classes count, so each is measured from the classes' mean."
    errors = finite(_uploaded_errors(study, error.covariance, theta.shape[1]))
    worth = _effective_labels(study, fit, theta, ridge, error) if study.supervision.weak else round(study.rows.weight)
    return Intervals(errors, half_width(error.freedom), error.method, assumption, worth)


def _check_measurable(study: Study, fit: Fitted, theta: Floats) -> None:
    if not fit.loss.smooth:
        raise Withheld(f"The {fit.loss.name} loss has a kink, and intervals need a smooth one, such as 'logistic'.")
    if fit.is_repaired:
        raise Withheld("The labels were repaired from an audit, and intervals would leave out the error of that.")
    if fit.recipe.l1:
        raise Withheld("An `l1` penalty selects features, and intervals that ignored that would be too narrow.")
    if not fit.convergence.converged:
        raise Withheld("The solver stopped short of the minimum, which is what intervals describe.")
    if theta.size > MOST_COEFFICIENTS:
        raise Withheld(
            f"The model has {theta.size:,} coefficients, and intervals are given for up to {MOST_COEFFICIENTS}."
        )
    size, needed = study.supervision.population(study.rows), max(_FEWEST_ROWS, _ROWS_PER_FEATURE * len(theta))
    if size < needed:
        raise Withheld(f"{size:,.0f} rows are too few to measure the error of θ, which takes {needed:,}.")


def _uploaded_errors(study: Study, covariance: Floats, outputs: int) -> Floats:
    restate = study.context.units.uploaded_theta(np.eye(study.rows.width))
    variances = [
        np.einsum("ab,ab->a", restate @ covariance[output::outputs, output::outputs], restate)
        for output in range(outputs)
    ]
    errors: Floats = np.sqrt(np.maximum(np.transpose(variances), 0))
    return errors


def _effective_labels(study: Study, fit: Fitted, theta: Floats, ridge: Ridge, error: ThetaError) -> int | None:
    loss, targets, size = fit.loss, study.estimate.targets, study.rows.weight
    if loss.link is None or targets is None:  # nothing says how clean labels would vary
        return None
    sample = study.evidence.row_sample
    x, shares = sample.x.to_array(), sample.row_weights / size
    if targets.group_weights is not None:
        shares = shares * targets.group_weights[sample.groups]
    scores, outputs = x @ theta, theta.shape[1]
    hessian = noise = FactoredLoss(loss, targets.table.shape[1]).curvature(scores, sample).times(shares).hessian(x)
    if loss.link != "logistic":
        variances = Curvature.of_probabilities(LINKS[loss.link](scores)[:, -outputs:])
        noise = variances.times(shares * 4 * loss.a**2).hessian(x)
    penalised = hessian + np.diag(np.repeat([ridge.l2] * (len(theta) - 1) + [0], outputs))
    excess = np.vdot(penalised, error.covariance)
    if fit.objective.is_likelihood:
        if error.covariance.trace() > (widest := max(1 / (fit.l2 * size), 1)):
            spreads, axes = np.linalg.eigh(error.covariance)
            excess = np.vdot(penalised, (axes * np.minimum(spreads, widest)) @ axes.T)
        # Where the penalty decides, θ is steady and yet not known.
        excess = max(excess, np.vdot(hessian, error.inverse_hessian) / size)
    worth = np.vdot(ridge.inverse(hessian), noise) / excess
    return min(round(float(f"{worth:.2g}")), round(size)) if np.isfinite(worth) else None
