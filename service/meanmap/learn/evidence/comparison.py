"""A trial on held-out supervision: the model's recipe against the same fit with no correction, and a constant rate.

A bounded sample is cut in two, and each half is scored by fits to the other. The uncorrected fit takes noisy labels as
they are, and a bag's share as a soft label for each of its rows. The fits see fewer rows than the model did, so the
gains are those of the recipe, not of the model itself.
"""

from dataclasses import dataclass

import numpy as np

from meanmap.core.links import LINKS, softmax
from meanmap.core.matrix import Floats
from meanmap.core.problems import Refusal
from meanmap.learn import step_two
from meanmap.learn.bags.likelihood import BagRisk
from meanmap.learn.bags.prior import Reshaped, penalty_metric
from meanmap.learn.estimate import Estimate, Targets
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.samples import some_bags
from meanmap.learn.evidence.withholding import Withheld
from meanmap.learn.folds import fold_numbers, splits
from meanmap.learn.losses import Loss, loss_named
from meanmap.learn.noise.forward import PRECISION, ForwardRisk
from meanmap.learn.predictor import decide
from meanmap.learn.rows import Block, Rows, lottery
from meanmap.learn.solvers import minimise
from meanmap.learn.solvers.solution import Penalty
from meanmap.learn.supervision.label_signal import LabelSignal
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.learn.task import Fit, HeldOut

_ROWS, _BAGS, _MOST_ROWS, _MOST_ENTRIES = 8000, 200, 50_000, 4_000_000
_MOST_SCORES = 200_000
_FEWEST_ROWS, _FEWEST_BAGS = 40, 10
_TOLERANCE, _BAG_NATS = 1e-4, 0.1
_TOO_FEW = "There is too little supervision to hold some out."


@dataclass(frozen=True)
class Gain:
    total: float  # in corrected accuracy for rows, and in nats for bags
    standard_error: float
    share: float  # of the rows, that were in the trial


@dataclass(frozen=True)
class Comparison:
    held_out: HeldOut
    over_uncorrected: Gain | None  # None if nothing was corrected


def compare(case: Case, fit: Fit) -> Comparison:
    signal, recipe = case.signal, fit.recipe
    if not isinstance(signal, LabelSignal | BagSignal):
        raise Withheld("The labels behind this model are not held here, so none could be held out.")
    if len(fit.predictor.layers) > 1 or recipe.method == "alternating":
        raise Withheld("Fitting this kind of model again would take too long.")
    assert recipe.loss is not None and signal.unit is not None
    loss, sample = loss_named(recipe.loss, recipe.rho), _sample(case)
    corrected = _corrects(case)

    by_half = []
    for training, held in splits(sample, fold_numbers(sample, signal.unit, recipe.seed, count=2)):
        try:
            estimate = signal.reestimate(training, case.context, case.estimate)
        except Refusal:
            raise Withheld(_TOO_FEW) from None
        if estimate.class_prior.min() < -0.05:
            raise Withheld(_TOO_FEW)
        block, penalty = sample[held], _penalty(case, fit, training, estimate)
        ours = block.x @ _refit(case, fit, loss, training, estimate, penalty)
        losses = _losses(case, loss, block, estimate, ours)
        constant = _constant_losses(case, block, estimate)
        gains = np.zeros_like(losses)
        if corrected:
            theirs = block.x @ _uncorrected(case, loss, training, estimate, penalty)
            if isinstance(signal, BagSignal):
                gains = _losses(case, loss, block, estimate, theirs) - losses
            else:
                gains = (_hits(case, block, ours) - _hits(case, block, theirs)) / len(sample)
        by_half.append((losses, constant, gains))

    losses, constant, gains = map(np.concatenate, zip(*by_half, strict=True))
    gain = Gain(float(gains.sum()), float(gains.std(ddof=1) * np.sqrt(len(gains))), len(sample) / case.rows.count)
    return Comparison(HeldOut(len(losses), float(losses.sum()), float(constant.sum())), gain if corrected else None)


def own_losses(case: Case, fit: Fit) -> tuple[HeldOut, float]:
    """The model's losses on some of its own supervision, and the nats by which having seen that may flatter it.

    Fits to a sample can fail where the fit to everything did not. A fit gains by chance about one nat a coefficient
    at most, shared among all its rows (Akaike 1973).
    """
    assert fit.recipe.loss is not None
    rows, weights, seed = case.rows, fit.predictor.layers[0], case.context.seed
    share = _MOST_SCORES / len(case.signal.classes) / rows.count
    if isinstance(case.signal, BagSignal):
        rows = some_bags(rows, case.signal, share, seed).rows
    else:
        rows = rows.where(lambda block: lottery(block.positions, seed) < share)
    if not rows.count:
        raise Withheld("The bags are too large to check.")
    block = rows.scores(weights).sample(rows.count, seed)
    losses = _losses(case, loss_named(fit.recipe.loss, fit.recipe.rho), block, case.estimate, block.x.dense)
    constant = _constant_losses(case, block, case.estimate)
    return HeldOut(len(losses), float(losses.sum()), float(constant.sum())), weights.size * rows.count / case.rows.count


def _corrects(case: Case) -> bool:
    if isinstance(case.signal, LabelSignal):
        transition = case.signal.channel(case.estimate).transition
        return not np.allclose(transition, np.eye(len(transition)))
    return isinstance(case.signal, BagSignal) and bool(case.signal.shares.max(axis=1).min() < 1)


def _sample(case: Case) -> Block:
    rows, signal = case.rows, case.signal
    affordable = _MOST_ENTRIES / max(rows.entries, 1)
    if isinstance(signal, BagSignal):
        share = min(max(_ROWS / rows.count, _BAGS / len(signal.keys)), _MOST_ROWS / rows.count, affordable)
        bags = some_bags(rows, signal, share, case.context.seed) if share * len(signal.keys) >= _FEWEST_BAGS else None
        if bags is None or len(bags.numbers) < _FEWEST_BAGS:
            raise Withheld("The bags are too few, or too large, to hold some out.")
        return bags.rows.sample(bags.rows.count, 0)
    if rows.count < _FEWEST_ROWS:
        raise Withheld(_TOO_FEW)
    return rows.sample(min(_ROWS, max(int(affordable * rows.count), _FEWEST_ROWS)), case.context.seed)


def _penalty(case: Case, fit: Fit, rows: Rows, estimate: Estimate) -> Penalty:
    """l2 grows as the rows get fewer: like a prior for a likelihood, and like μ's error for two steps."""
    l2, fewer = fit.recipe.l2, case.rows.count / rows.count
    assert l2 != "auto"
    likelihood = fit.recipe.method == "likelihood"
    grown, usual = (l2 * fewer, PRECISION / rows.count) if likelihood else (l2 * fewer**0.5, estimate.suggested_l2)
    return Penalty(grown if fit.selection else max(l2, min(grown, usual)), fit.recipe.l1)


def _refit(case: Case, fit: Fit, loss: Loss, rows: Rows, estimate: Estimate, penalty: Penalty) -> Floats:
    """Never from the model's own weights, which have seen the other half."""
    signal, zero = case.signal, np.zeros_like(fit.predictor.layers[0])
    if fit.recipe.method != "likelihood":
        return step_two.solve(rows, estimate, loss, penalty, tolerance=_TOLERANCE).weights
    if isinstance(signal, BagSignal):
        totals = signal.likelihood_totals(case.estimate)
        plain, metric = BagRisk.over(rows, totals), penalty_metric(rows, totals, fit.recipe.seed)
        risk = plain if metric is None else Reshaped(plain, metric, penalty.l2)
        return minimise(risk, rows, penalty, zero, tolerance=_BAG_NATS / rows.count).weights
    assert isinstance(signal, LabelSignal)
    return minimise(ForwardRisk(signal.channel(estimate)), rows, penalty, zero, tolerance=_TOLERANCE).weights


def _uncorrected(case: Case, loss: Loss, rows: Rows, estimate: Estimate, penalty: Penalty) -> Floats:
    signal = case.signal
    assert isinstance(signal, LabelSignal | BagSignal)
    if isinstance(signal, BagSignal):
        shares = np.clip(signal.shares, 0, None)
        targets = Targets(shares / shares.sum(axis=1, keepdims=True))
    else:
        targets = Targets(np.eye(len(signal.classes))[signal.channel(estimate).labels])
    as_given = Estimate(targets.operator(rows), targets, penalty.l2)
    return step_two.solve(rows, as_given, loss, penalty, tolerance=_TOLERANCE).weights


def _losses(case: Case, loss: Loss, block: Block, estimate: Estimate, scores: Floats) -> Floats:
    if loss.link is not None:
        candidates = [LINKS[loss.link](scores)]
    else:  # such scores have no scale of their own
        candidates = [softmax(scores * scale / (scores.std() or 1)) for scale in (0.5, 2, 8)]
    losses = (case.signal.held_out_losses(each, block, estimate) for each in candidates)
    return min((each for each in losses if each is not None), key=lambda each: each.sum())


def _constant_losses(case: Case, block: Block, estimate: Estimate) -> Floats:
    prior = np.maximum(estimate.class_prior, 1e-6)
    losses = case.signal.held_out_losses(np.tile(prior / prior.sum(), (len(block), 1)), block, estimate)
    assert losses is not None
    return losses


def _hits(case: Case, block: Block, scores: Floats) -> Floats:
    """An unbiased stand-in for whether each prediction is right."""
    assert case.estimate.targets is not None
    hits: Floats = case.estimate.targets.table[block.groups, decide(scores)]
    return hits
