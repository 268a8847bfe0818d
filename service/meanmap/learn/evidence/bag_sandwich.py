"""The covariance of θ for bags: a sandwich for the likelihood, and a jackknife for two steps.

A bag's NLL has the Hessian Cov(Σ x_i ⊗ y_i) before its total is known, less the same after (Louis 1982). With r_i the
rows' chances given the total, W_i = diag(r_i) − r_i r_iᵀ and v the noise on the total, the second is nearly

    f·(Σ x_i x_iᵀ ⊗ W_i − J V⁺ Jᵀ),      J = Σ x_i ⊗ W_i,      V = Σ W_i + v

(Hájek 1964), where f makes each row's own variance come out at W_i on average. That is for the exact likelihood. The
one that is fitted is an approximation, so the term is then scaled to agree with differences of its gradient.
"""

from collections.abc import Callable
from functools import reduce
from typing import TypeVar

import numpy as np

from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Ints
from meanmap.learn.bags.likelihood import BagRisk
from meanmap.learn.bags.prior import penalty_metric
from meanmap.learn.bags.sums import BagSums, numbering
from meanmap.learn.bags.tilting import Tilting
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.curvature import Curvature, Ridge, spread, without_own_pull
from meanmap.learn.evidence.jackknife import slabs
from meanmap.learn.evidence.sandwich import Spread, even_curvature
from meanmap.learn.evidence.withholding import Withheld
from meanmap.learn.factored import FactoredRisk
from meanmap.learn.losses import Loss
from meanmap.learn.rows import Block, add
from meanmap.learn.supervision.proportions import BagSignal

Total = TypeVar("Total")

FEWEST_BAGS, BAGS_A_FEATURE = 10, 2
REGRESSED_BAGS_A_FEATURE = 10  # with fewer, the ridge in that estimator biases θ by more than the jackknife sees
_MOST_NUMBERS, _MOST_PRODUCTS = 2**24, 3 * 10**10
_SLAB_NUMBERS = 2**19
_PROBES, _STEP = 3, 1e-3


def of_likelihood(case: Case, weights: Floats, ridge: Ridge) -> Spread:
    signal, (width, outputs) = case.signal, weights.shape
    assert isinstance(signal, BagSignal)
    _check_enough(len(signal.keys), width, BAGS_A_FEATURE)
    totals = signal.likelihood_totals(case.estimate)
    if penalty_metric(case.rows, totals, case.context.seed) is not None:
        raise Withheld("With under 4 bags a feature, dealt at random, the penalty decides much of θ. Use more bags.")
    bags = case.bag_sample
    count, place, share = len(bags.numbers), numbering(bags.numbers), len(bags.numbers) / len(signal.keys)
    dear = count * weights.size * outputs > _MOST_NUMBERS or bags.rows.count * weights.size**2 > _MOST_PRODUCTS
    if dear or not signal.totals.affords_covariances:
        raise Withheld("With this many rows, features and classes, intervals would take about as long as the fit.")
    risk = BagRisk(totals, bags.numbers)
    slopes = risk.losses(bags.rows, lambda x: x.scores(weights)).slopes
    length = max(64, _SLAB_NUMBERS // (weights.size * outputs))

    def over_slabs(function: Callable[[Floats, Ints, Floats, Floats], Total]) -> Total:
        """Sum a function of dense rows, their bags, and their chances before and after the total is known."""

        def one_slab(slab: Block) -> Total:
            scores = slab.x.scores(weights)
            before = softmax(scores)[:, -outputs:]
            after = before - slopes(scores, slab.groups)
            return function(slab.x.to_array(), place[slab.groups], before, after)

        return bags.rows.sum(lambda block: reduce(add, map(one_slab, slabs(block, length))))

    def by_bag(x: Floats, groups: Ints, before: Floats, after: Floats) -> tuple[BagSums, ...]:
        own = Curvature.of_chances(after.clip(0, 1)).matrices().reshape(len(x), outputs**2)
        squared = (own.reshape(-1, outputs, outputs) @ own.reshape(-1, outputs, outputs)).reshape(own.shape)
        return tuple(BagSums(each, groups, count) for each in (spread(x, before - after), spread(x, own), squared))

    gradients, crossed, squares = (sums.total() for sums in over_slabs(by_bag))
    crossed, squares = crossed.reshape(count, -1, outputs), squares.reshape(count, outputs, outputs)
    variances = crossed[:, -outputs:]  # the constant feature's rows
    noise = Tilting.of(totals[bags.numbers]).noise[:, :, None] * np.eye(outputs)
    roots = _inverse_roots(variances + noise)
    traces = np.trace(variances, axis1=1, axis2=2)
    factors = traces / np.maximum(traces - np.einsum("jab,jbc,jac->j", squares, roots, roots), traces / 4 + 1e-300)
    through_totals = crossed @ roots * np.sqrt(factors)[:, None, None]  # (n, p, k)

    def hessians(x: Floats, groups: Ints, before: Floats, after: Floats) -> tuple[Floats, Floats]:
        known = Curvature.of_chances(after.clip(0, 1)).times(factors[groups])
        return Curvature.of_chances(before).hessian(x), known.hessian(x)

    prior, posterior = over_slabs(hessians)
    side_by_side = through_totals.transpose(1, 0, 2).reshape(weights.size, -1)
    posterior -= side_by_side @ side_by_side.T
    fitted = _calibration(
        prior,
        posterior,
        lambda step: risk.evaluate(bags.rows, weights + step.reshape(weights.shape))[1].ravel() * bags.rows.count,
    )
    hessian = prior - fitted * posterior
    inverse = ridge.inverse(hessian / (share * case.rows.count))

    gradients -= np.outer(bags.totals.weights, gradients.sum(axis=0))  # each bag bears its share of the penalty
    moves = gradients @ inverse / case.rows.count

    def along_moves(x: Floats, groups: Ints, before: Floats, after: Floats) -> BagSums:
        in_scores = np.einsum("id,idk->ik", x, moves[groups].reshape(len(x), width, outputs))
        within = Curvature.of_chances(before) - Curvature.of_chances(after.clip(0, 1)).times(fitted * factors[groups])
        return BagSums(within.along(in_scores)[:, None], groups, count)

    own = over_slabs(along_moves).total()[:, 0]
    own += fitted * (np.einsum("jp,jpk->jk", moves, through_totals) ** 2).sum(axis=1)
    moves = without_own_pull(moves, own, np.einsum("jp,jp->j", moves, gradients))
    moves -= moves.mean(axis=0)
    return Spread(moves.T @ moves * (1 - 1 / count) / share, inverse, count - width)


def of_two_steps(case: Case, weights: Floats, loss: Loss, ridge: Ridge) -> Spread:
    """One Newton step from θ stands in for each refit."""
    jackknife, sample, risk = case.jackknife, case.row_sample, FactoredRisk(loss, case.estimate.operator)
    if jackknife.shrinks:
        _check_enough(round(len(jackknife.sets) / jackknife.share), len(weights), REGRESSED_BAGS_A_FEATURE)
    x, even = sample.block.x.to_array(), risk.even
    gradients = jackknife.means(lambda tile: even.terms(tile.x.scores(weights), tile.groups)[1][:, None, :])
    gradients += [FactoredRisk(loss, operator).linear for operator in jackknife.operators]
    deviations = jackknife.deviations(gradients.reshape(len(gradients), -1))

    def inverse_at(theta: Floats) -> Floats:
        return ridge.inverse(even_curvature(risk, x @ theta).times(sample.weights / case.rows.count).hessian(x))

    inverse = inverse_at(weights)
    if jackknife.shrinks:  # the loss is flatter at the θ that an unshrunk μ would give
        inverse = inverse_at(weights + (deviations[-1] @ inverse).reshape(weights.shape))
    moves = deviations @ inverse
    return Spread(moves.T @ moves, inverse, jackknife.freedom)


def _calibration(prior: Floats, posterior: Floats, gradient_after: Callable[[Floats], Floats]) -> float:
    """The multiple of `posterior` under which the curvature in a few random directions is that of the fitted risk."""
    steps = np.random.default_rng(0).choice([-_STEP, _STEP], (_PROBES, len(prior))) / np.sqrt(len(prior))
    gradient = gradient_after(np.zeros(len(prior)))
    measured = sum(step @ (gradient_after(step) - gradient) for step in steps)
    before, after = (np.vdot(steps @ each, steps) for each in (prior, posterior))
    return float((before - measured) / after) if after > 1e-3 * before else 1.0


def _check_enough(bags: int, width: int, bags_a_feature: int) -> None:
    if bags < (needed := max(FEWEST_BAGS, bags_a_feature * width)):
        raise Withheld(
            f"{bags:,} bags are too few to measure the error of {width:,} coefficients, "
            f"which takes {needed:,} by this method. Use more bags, or fewer features."
        )


def _inverse_roots(matrices: Floats) -> Floats:
    """R with R Rᵀ = V⁺ for each matrix. A total that is certain, or settled by the others, gives a zero column."""
    values, vectors = np.linalg.eigh(matrices)
    kept = values > 1e-7 * (1 + values[:, -1:])
    roots: Floats = vectors * (kept / np.sqrt(np.where(kept, values, 1)))[:, None, :]
    return roots
