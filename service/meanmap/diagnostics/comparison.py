"""A trial on held-out supervision: the model's objective against its supervision's baseline, and a constant rate.

A bounded sample is cut in two, and each half is scored by fits to the other. The fits see fewer rows than the model
did, so the gains are those of the recipe, not of the model itself.
"""

from dataclasses import dataclass

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import Folds, Observations, Unit
from meanmap.core.hashing import hash_uniform
from meanmap.core.links import decide, softmax
from meanmap.core.matrix import Floats
from meanmap.core.problems import Refusal
from meanmap.core.rows import Rows
from meanmap.core.withholding import Withheld
from meanmap.optim.estimate import Estimate
from meanmap.optim.objective import LinearObjective, Solving
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.two_step import TwoStep
from meanmap.optim.validation import HeldOut, UnitLosses, Validation
from meanmap.supervision.base import Baseline, UnitSupervision
from meanmap.supervision.row_sample import some_groups
from meanmap.supervision.study import Study
from meanmap.training import Fitted

_ROWS, _GROUPS, _MOST_ROWS, _MOST_ENTRIES = 8000, 200, 50_000, 4_000_000
_MOST_SCORES = 200_000
_FEWEST_ROWS, _FEWEST_GROUPS = 40, 10
_CLEARLY, _SLIGHT = 3.0, 0.05  # standard errors, and a share of the rows
_TOO_FEW = "There is too little supervision to hold some out."


@dataclass(frozen=True)
class Gain:
    baseline: Baseline
    total: float  # in corrected accuracy where rows are the units, and in nats where groups are
    standard_error: float
    share: float  # of the rows, that were in the trial


@dataclass(frozen=True)
class Comparison:
    held_out: HeldOut
    over_baseline: Gain | None  # None if nothing was corrected
    impossible_share: float | None = None  # of a class among some rows, by the supervision, if it is clearly over 1


def compare(study: Study, fit: Fitted) -> Comparison:
    supervision, validation = study.supervision, fit.validation
    if validation is None or not isinstance(supervision, UnitSupervision):
        raise Withheld("The labels behind this model are not held here, so none could be held out.")
    if fit.predictor.coefficients is None or not fit.objective.quick_to_refit:
        raise Withheld("Fitting this kind of model again would take too long.")
    sample, baseline = trial_sample(study, validation), supervision.baseline(study.estimate)
    halves = Folds(sample, validation.unit, fit.recipe.seed, count=2)
    if halves.units < (_FEWEST_ROWS if validation.unit is Unit.ROW else _FEWEST_GROUPS):
        raise Withheld(_TOO_FEW)

    losses, constant, gains, scored = [], [], [], []
    for half in halves:
        objective, held = _objective_on(validation, half.training), half.held
        penalty = _penalty(fit, objective)
        # Never from the model's own θ, which has seen the other half.
        ours = held.x @ objective.solve(half.training, penalty, Solving(rough=True)).theta
        losses.append(validation.score_losses(objective.link, [(ours, held)]))
        constant.append(validation.constant_losses(objective, held))
        if baseline is not None:
            as_given = TwoStep.of(Estimate(baseline.targets.operator(half.training), baseline.targets, 0), fit.loss)
            theirs = held.x @ as_given.solve(half.training, penalty, Solving(rough=True)).theta
            if validation.unit is Unit.ROW:
                gains.append(_hits(study, held, ours) - _hits(study, held, theirs))
                scored.append(held.with_x(theirs))
            else:
                gains.append(validation.score_losses(objective.link, [(theirs, held)]) - losses[-1])

    held_out = HeldOut.of(UnitLosses.join(losses), UnitLosses.join(constant))
    if baseline is None:
        return Comparison(held_out, None)
    gain = UnitLosses.join(gains)
    scale = gain.count if validation.unit is Unit.ROW else 1
    share = sample.weight / study.rows.weight
    impossible = _impossible_share(study, Batch.stack(scored)) if scored else None
    return Comparison(held_out, Gain(baseline, gain.total / scale, gain.standard_error / scale, share), impossible)


def training_losses(study: Study, fit: Fitted) -> tuple[HeldOut, float]:
    """A linear model's losses on some of its own supervision, and the gain, in nats, that overfitting could explain.

    Fits to a sample can fail where the fit to everything did not. A fit gains by chance about one nat per coefficient
    at most, shared among all its rows (Akaike 1973).
    """
    validation, theta, seed = fit.validation, fit.predictor.coefficients, study.context.seed
    assert validation is not None and theta is not None
    share, unit = _MOST_SCORES / len(study.supervision.classes) / study.rows.count, validation.unit
    rows = study.rows.where(lambda batch: hash_uniform(unit.ids(batch), seed) < share) if share < 1 else study.rows
    if not rows.count:
        raise Withheld("The bags are too large to check.")
    scored = rows.scores(lambda x: x.scores(theta)).collect()
    if unit is Unit.ROW and not Observations.of(rows).are_counts:
        scored = unit.as_held_out(scored)
    losses = validation.score_losses(fit.objective.link, [(scored.x.dense, scored)])
    constant = validation.constant_losses(fit.objective, scored)
    return HeldOut.of(losses, constant), theta.size * rows.weight / study.rows.weight


def trial_sample(study: Study, validation: Validation) -> Batch:
    rows, seed, groups = study.rows, study.context.seed, validation.groups
    affordable = _MOST_ENTRIES / max(rows.entries, 1)
    if validation.unit is Unit.ROW:
        return rows.sample(min(_ROWS, max(int(affordable * rows.count), _FEWEST_ROWS)), seed)
    share = min(max(_ROWS / rows.count, _GROUPS / groups), _MOST_ROWS / rows.count, affordable)
    if share * groups >= _FEWEST_GROUPS:
        sample, chosen = some_groups(rows, groups, share, seed)
        if len(chosen) >= _FEWEST_GROUPS:
            return sample.collect()
    raise Withheld("The bags are too few, or too large, to hold some out.")


def _objective_on(validation: Validation, rows: Rows) -> LinearObjective:
    try:
        objective = validation.objective_on(rows)
    except Refusal:
        raise Withheld(_TOO_FEW) from None
    if objective.class_prior.min() < -0.05:
        raise Withheld(_TOO_FEW)
    return objective


def _penalty(fit: Fitted, of_half: LinearObjective) -> Penalty:
    """l2 grows with the objective's default as the rows get fewer. One that the user gave grows no further than it."""
    grown = fit.l2 * of_half.default_l2 / fit.objective.default_l2
    return Penalty(grown if fit.selection else max(fit.l2, min(grown, of_half.default_l2)), fit.recipe.l1)


def _impossible_share(study: Study, scored: Batch) -> float | None:
    """Unbiased targets average at most 1 on any rows, even the surest of a class, unless the noise is overstated."""
    assert study.estimate.targets is not None
    targets, probabilities, shares = study.estimate.targets(scored), softmax(scored.x.dense), []
    for own, chances in zip(targets.T, probabilities.T, strict=True):
        surest = chances >= np.quantile(chances, 1 - np.clip(own.mean(), 0.01, 1) / 2)
        excess = UnitLosses((own - targets.sum(axis=1))[surest], scored.row_weights[surest])
        if excess.count >= _FEWEST_ROWS and excess.total > _CLEARLY * excess.standard_error + _SLIGHT * excess.count:
            shares.append(1 + excess.mean)
    return max(shares, default=None)


def _hits(study: Study, held: Batch, scores: Floats) -> UnitLosses:
    """An unbiased stand-in for whether each prediction is right."""
    assert study.estimate.targets is not None
    return UnitLosses(study.estimate.targets(held)[np.arange(len(held)), decide(scores)], held.row_weights)
