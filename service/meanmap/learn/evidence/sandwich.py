"""The covariance of θ for a label on each row, by two steps or by forward correction.

Row i has the gradient g_i = x_i ⊗ ∂risk/∂z_i, and the influence −H⁻¹g_i/m on θ, with H the Hessian of the penalised
objective. `design` turns influences into a covariance. It is that of θ round the population's minimiser at the same l2,
and holds whether or not the model is right (Huber 1967; White 1982).
"""

from dataclasses import dataclass

import numpy as np

from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Ints
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.curvature import Curvature, Ridge, spread, without_own_pull
from meanmap.learn.evidence.design import Along, Design, among_rows
from meanmap.learn.evidence.mu_error import operator_along
from meanmap.learn.factored import FactoredRisk
from meanmap.learn.losses import Loss
from meanmap.learn.noise.channel import Channel
from meanmap.learn.supervision.label_signal import LabelSignal


@dataclass(frozen=True)
class Spread:
    covariance: Floats  # (p, p)
    inverse_hessian: Floats  # (p, p), of the objective
    freedom: int  # of Student's t


@dataclass(frozen=True)
class _Terms:
    slopes: Floats  # (m, k)
    curvature: Curvature
    along: Along  # to the change in the risk's gradient, (d, k)


def over_rows(case: Case, weights: Floats, loss: Loss, ridge: Ridge, *, forward: bool) -> Spread:
    assert isinstance(case.signal, LabelSignal)
    sample, count = case.row_sample, case.rows.count
    x, groups, shares = sample.block.x.to_array(), sample.block.groups, sample.weights / count
    if forward:
        terms = _forward(case.signal.channel(case.estimate), x, x @ weights, groups, shares)
    else:
        terms = _factored(case, loss, x @ weights, groups)

    inverse = ridge.inverse(terms.curvature.times(shares).hessian(x))
    gradients = spread(x, terms.slopes)
    moves = gradients @ (inverse / -count)
    own = terms.curvature.along(np.einsum("id,idk->ik", x, moves.reshape(len(x), *weights.shape)))
    moves = without_own_pull(moves, own, -np.einsum("ip,ip->i", moves, gradients))

    design = Design.of(case.signal, case.estimate)
    strata = design.strata(groups) * sample.weights[:, None]
    totals, sizes = strata.T @ moves, strata.sum(axis=0)
    signs, corrections = zip(
        *design.corrections(totals, sizes, lambda change: -inverse @ terms.along(change).ravel()), strict=True
    )
    moves *= np.sqrt(sample.weights)[:, None]
    covariance = moves.T @ moves + (np.transpose(corrections) * signs) @ np.array(corrections)
    return Spread(covariance, inverse, count - 1)


def even_curvature(risk: FactoredRisk, scores: Floats) -> Curvature:
    return Curvature.of_chances(softmax(scores)) if risk.multinomial else Curvature(risk.loss.curvature(scores))


def _factored(case: Case, loss: Loss, scores: Floats, groups: Ints) -> _Terms:
    targets = case.estimate.targets
    assert targets is not None
    risk, along = FactoredRisk(loss, targets.table, targets), operator_along(case)  # `linear` is then by group
    curvature = even_curvature(risk, scores)
    return _Terms(
        risk.even.terms(scores, groups)[1] + risk.linear[groups],
        curvature if targets.group_weights is None else curvature.times(targets.group_weights[groups]),
        lambda change: FactoredRisk(loss, along(change)).linear,
    )


def _forward(channel: Channel, x: Floats, scores: Floats, groups: Ints, shares: Floats) -> _Terms:
    """The slope is the prior chance of each class less the posterior, and the curvature likewise for covariances."""
    outputs = scores.shape[1]
    prior = among_rows(channel, softmax(scores))
    ratios = prior / np.maximum(np.einsum("ic,ic->i", prior, channel.likelihoods[groups]), 1e-300)[:, None]
    posterior = ratios * channel.likelihoods[groups]

    def along(change: Floats) -> Floats:
        by_group = np.where(channel.trusted[:, None], 0, change.T[channel.labels])
        moved = np.flatnonzero(by_group.any(axis=0))  # mostly one true class
        direct = ratios[:, moved] * by_group[:, moved][groups] * shares[:, None]
        gradient: Floats = x.T @ (posterior * direct.sum(axis=1, keepdims=True))
        gradient[:, moved] -= x.T @ direct
        return gradient[:, -outputs:]

    before, after = prior[:, -outputs:], posterior[:, -outputs:]
    return _Terms(before - after, Curvature.of_chances(before) - Curvature.of_chances(after), along)
