"""The covariance of θ for bags: a sandwich for the likelihood, and a jackknife for two steps.

A bag's NLL has the Hessian Cov(Σ x_i ⊗ y_i) before its total is known, less the same after (Louis 1982). With r_i the
rows' probabilities given the total, W_i = diag(r_i) − r_i r_iᵀ and v the noise on the total, the second is nearly

    f·(Σ x_i x_iᵀ ⊗ W_i − J V⁺ Jᵀ),      J = Σ x_i ⊗ W_i,      V = Σ W_i + v

(Hájek 1964), where f makes each row's own variance come out at W_i on average. That is for the exact likelihood. The
one that is fitted is an approximation, so the term is then scaled to agree with differences of its gradient.
"""

from collections.abc import Callable
from functools import reduce
from typing import TypeVar

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.core.rows import add
from meanmap.core.withholding import Withheld
from meanmap.optim.curvature import Curvature, Ridge, inverse_roots, leverage_corrected, row_products
from meanmap.optim.two_step import TwoStep
from meanmap.supervision.bags.bags import Bags
from meanmap.supervision.bags.evidence.jackknife import INDEPENDENT_BAGS, Jackknife
from meanmap.supervision.bags.objective import BagLikelihood
from meanmap.supervision.bags.sums import BagSums, numbering
from meanmap.supervision.bags.tilting import Tilting
from meanmap.supervision.evidence import ThetaError

Total = TypeVar("Total")

FEWEST_BAGS, BAGS_PER_FEATURE = 10, 2
REGRESSED_BAGS_PER_FEATURE = 10  # with fewer, the ridge in that estimator biases θ by more than the jackknife sees
_MOST_NUMBERS, _MOST_PRODUCTS = 2**24, 3 * 10**10
_SLAB_NUMBERS = 2**19
_PROBES, _STEP = 3, 1e-3


def of_likelihood(
    objective: BagLikelihood, theta: Floats, ridge: Ridge, sample: Callable[[], Bags], size: float
) -> ThetaError:
    """`sample` gives some of the bags, once they are known to be of use. All the rows weigh `size`."""
    totals, (width, outputs) = objective.totals, theta.shape
    _check_enough(len(totals), width, BAGS_PER_FEATURE)
    if objective.penalty_metric() is not None:
        raise Withheld("With fewer than 4 random bags per feature, the penalty decides much of θ. Use more bags.")
    bags = sample()
    count, place, share = len(bags.numbers), numbering(bags.numbers), len(bags.numbers) / len(totals)
    dear = count * theta.size * outputs > _MOST_NUMBERS or bags.rows.count * theta.size**2 > _MOST_PRODUCTS
    if dear or not totals.affords_covariances:
        raise Withheld("With this many rows, features and classes, intervals would take about as long as the fit.")
    risk = objective.risk(bags.rows)
    by_score = risk.likelihood(bags.rows, lambda x: x.scores(theta)).gradient
    length = max(64, _SLAB_NUMBERS // (theta.size * outputs))

    def over_slabs(function: Callable[[Batch, Floats, Floats, Floats], Total]) -> Total:
        """Sum a function of some rows, their dense form, and their probabilities before and after the total."""

        def one_slab(slab: Batch) -> Total:
            scores = slab.x.scores(theta)
            before = softmax(scores)[:, -outputs:]
            return function(slab, slab.x.to_array(), before, before - by_score(scores, slab.groups))

        return bags.rows.sum(lambda batch: reduce(add, map(one_slab, batch.slices(length))))

    def by_bag(slab: Batch, x: Floats, before: Floats, after: Floats) -> tuple[BagSums, ...]:
        own = Curvature.of_probabilities(after.clip(0, 1)).matrices()
        flat, squared = (each.reshape(len(x), outputs**2) for each in (own, own @ own))
        return tuple(
            BagSums.of(slab, each, place) for each in (row_products(x, before - after), row_products(x, flat), squared)
        )

    gradients, crossed, squares = (sums.total() for sums in over_slabs(by_bag))
    crossed, squares = crossed.reshape(count, -1, outputs), squares.reshape(count, outputs, outputs)
    variances = crossed[:, -outputs:]  # the constant feature's rows
    noise = Tilting.of(totals[bags.numbers]).noise[:, :, None] * np.eye(outputs)
    roots = inverse_roots(variances + noise)
    traces = np.trace(variances, axis1=1, axis2=2)
    factors = traces / np.maximum(traces - np.einsum("jab,jbc,jac->j", squares, roots, roots), traces / 4 + 1e-300)
    through_totals = crossed @ roots * np.sqrt(factors)[:, None, None]  # (n, p, k)

    def hessians(slab: Batch, x: Floats, before: Floats, after: Floats) -> tuple[Floats, Floats]:
        known = Curvature.of_probabilities(after.clip(0, 1)).times(slab.weighted(factors[place[slab.groups]]))
        return Curvature.of_probabilities(before).times(slab.row_weights).hessian(x), known.hessian(x)

    prior, posterior = over_slabs(hessians)
    side_by_side = through_totals.transpose(1, 0, 2).reshape(theta.size, -1)
    posterior -= side_by_side @ side_by_side.T
    fitted = _calibration(
        prior, posterior, lambda step: risk.evaluate(theta + step.reshape(theta.shape))[1].ravel() * bags.rows.weight
    )
    inverse = ridge.inverse((prior - fitted * posterior) / (share * size))

    gradients -= np.outer(bags.totals.weights, gradients.sum(axis=0))  # each bag bears its share of the penalty
    moves = gradients @ inverse / size

    def along_moves(slab: Batch, x: Floats, before: Floats, after: Floats) -> BagSums:
        own_bags = place[slab.groups]
        in_scores = np.einsum("id,idk->ik", x, moves[own_bags].reshape(len(x), width, outputs))
        known = Curvature.of_probabilities(after.clip(0, 1)).times(fitted * factors[own_bags])
        return BagSums.of(slab, (Curvature.of_probabilities(before) - known).along(in_scores)[:, None], place)

    own = over_slabs(along_moves).total()[:, 0]
    own += fitted * (np.einsum("jp,jpk->jk", moves, through_totals) ** 2).sum(axis=1)
    moves = leverage_corrected(moves, own, np.einsum("jp,jp->j", moves, gradients))
    moves -= moves.mean(axis=0)
    return ThetaError(moves.T @ moves * (1 - 1 / count) / share, inverse, count - width, "sandwich", INDEPENDENT_BAGS)


def of_two_steps(
    objective: TwoStep, theta: Floats, ridge: Ridge, jackknife: Jackknife, sample: Batch, size: float
) -> ThetaError:
    """One Newton step from θ stands in for each refit. `sample` stands for all the rows, which weigh `size`."""
    if jackknife.shrinks:
        _check_enough(round(len(jackknife.sets) / jackknife.share), len(theta), REGRESSED_BAGS_PER_FEATURE)
    x, loss = sample.x.to_array(), objective.factored
    gradients = jackknife.means(lambda tile: loss.even(tile.x.scores(theta), tile)[1][:, None, :])
    gradients += [loss.odd(operator) for operator in jackknife.operators]
    deviations = jackknife.deviations(gradients.reshape(len(gradients), -1))

    def inverse_at(point: Floats) -> Floats:
        return ridge.inverse(loss.curvature(x @ point, sample).times(sample.row_weights / size).hessian(x))

    inverse = inverse_at(theta)
    if jackknife.shrinks:  # the loss is flatter at the θ that an unshrunk μ would give
        inverse = inverse_at(theta + (deviations[-1] @ inverse).reshape(theta.shape))
    moves = deviations @ inverse
    return ThetaError(moves.T @ moves, inverse, jackknife.freedom, "jackknife", INDEPENDENT_BAGS)


def _calibration(prior: Floats, posterior: Floats, gradient_after: Callable[[Floats], Floats]) -> float:
    """The multiple of `posterior` under which the curvature in a few random directions is that of the fitted risk."""
    steps = np.random.default_rng(0).choice([-_STEP, _STEP], (_PROBES, len(prior))) / np.sqrt(len(prior))
    gradient = gradient_after(np.zeros(len(prior)))
    measured = sum(step @ (gradient_after(step) - gradient) for step in steps)
    before, after = (np.vdot(steps @ each, steps) for each in (prior, posterior))
    return float((before - measured) / after) if after > 1e-3 * before else 1.0


def _check_enough(bags: int, width: int, bags_per_feature: int) -> None:
    if bags < (needed := max(FEWEST_BAGS, bags_per_feature * width)):
        raise Withheld(
            f"{bags:,} bags are too few to measure the error of {width:,} coefficients, "
            f"which takes {needed:,} by this method. Use more bags, or fewer features."
        )
