"""The probability of a bag's totals when some counts are only known to lie below a ceiling, given its rows' scores.

Two classes. The count S is a sum of unequal Bernoulli draws. Shift the scores by the t that moves its mean to the
ceiling, as `likelihood` does for a known count. The tail on the far side of the ceiling then has the probability

    exp(−I)·J,      I = t·ceiling − v·t²/2 − Σ [A(z_i + t) − A(z_i)]

where exp(−I) is Chernoff's bound, which is exact to compute, and J is what the binomial with the shifted mean and
variance makes of the rest. That tail is P(S < ceiling) if t ≤ 0, and else its complement. It is exact for equal scores.

More classes. The withheld classes of a bag count as one, which holds the rows that the others leave, and `likelihood`'s
formula gives the probability of those counts. It is multiplied, for each withheld class, by the binomial probability
that it gets fewer of those rows than its ceiling. With very many classes, each count is taken as Poisson.

A bag's ceilings are taken as independent, which overstates the probability if the rows only just fit under them all.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import xlogy

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.rows import Rows
from meanmap.supervision.bags.binomial_tails import derivatives, log_below, log_tail_factor
from meanmap.supervision.bags.losses import BagLosses, Term
from meanmap.supervision.bags.shifts import solve_shifts, to_rows
from meanmap.supervision.bags.sums import BagSums
from meanmap.supervision.bags.tilting import ManyClasses, TwoClasses
from meanmap.supervision.bags.totals import Totals

_TAU = 2 * np.pi
_UNKNOWN = 1e20  # the variance of a count that must not move its shift
_TINY = 1e-12


def censored_terms(totals: Totals, affords_covariances: bool) -> list[Term]:
    """For the bags that have a withheld count."""
    withheld, ceilings, variances = totals.withheld, totals.ceilings, totals.ceiling_variances
    assert ceilings is not None
    assert variances is not None
    if withheld.shape[1] > 2:
        bags = totals.censored_bags
        own = replace(totals, variances=variances)[np.flatnonzero(bags)]
        return [(bags, partial(_pooled if affords_covariances else _poisson, own, ceilings[bags]))]
    terms: list[Term] = []
    for sign, ceiling in zip((-1, 1), ceilings.T, strict=True):
        # Without noise, a ceiling above the size of its bag says nothing.
        if (bags := np.isfinite(ceiling) & ((ceiling < totals.sizes) | variances.all(axis=1))).any():
            readings = np.column_stack([totals.sizes - ceiling, ceiling])
            tilting = TwoClasses(replace(totals, readings=readings, variances=variances)[np.flatnonzero(bags)])
            terms.append((bags, partial(_one_tail, tilting, sign)))
    return terms


def _one_tail(tilting: TwoClasses, sign: int, scores: Rows) -> BagLosses:
    """`tilting` has the ceilings for counts. `sign` is −1 if they are the first class's."""
    scores = scores if sign > 0 else scores.scores(lambda x: -x.dense)
    solved, count = solve_shifts(scores, tilting), len(tilting.counts)
    shifts, noise = solved.shifts, tilting.noise[:, 0]

    def sums_at_shifts(batch: Batch) -> BagSums:
        normalisers, q = TwoClasses.normalise(batch.x.dense + to_rows(shifts, batch.groups))
        moments = np.vstack([normalisers, (q * (1 - q)).T, (q * q).T, (q * q * (1 - q)).T])
        return BagSums(batch.weighted(moments.T), batch.groups, count)

    normalisers, own_variances, squares, skews = scores.sum(sums_at_shifts).total().T
    t, variances, squares = shifts[:, 0], own_variances + noise + _TINY, squares + noise + _TINY
    exponents = t * (tilting.counts[:, 0] - noise * t / 2) - normalisers + solved.normalisers
    factor, at = partial(log_tail_factor, sides=np.where(t > 0, 1.0, -1.0)), (t, np.log(variances), np.log(squares))
    log_tails = np.minimum(factor(*at) - exponents, -_TINY)
    by_bag = np.where(t > 0, -np.log(-np.expm1(log_tails)), -log_tails)
    by_tail = np.where(t > 0, np.exp(log_tails + by_bag), -1)[:, None]

    # J moves with the scores directly, and through t, which moves to keep the mean at the ceiling.
    by_shift, by_variance, by_square = derivatives(factor, *at)
    by_variance, by_square = by_variance / variances, by_square / squares
    through_shift = (by_shift + by_variance * own_variances + 2 * (by_square - by_variance) * skews) / variances
    constant, slope = (by_variance - through_shift)[:, None], 2 * (by_square - by_variance)[:, None]

    def gradient(z: Floats, groups: Ints) -> Floats:
        p, q = TwoClasses.probabilities(sign * z), TwoClasses.probabilities(sign * z + to_rows(shifts, groups))
        of_factor = TwoClasses.derivative(q, to_rows(constant, groups) + to_rows(slope, groups) * q)
        return sign * to_rows(by_tail, groups) * (of_factor + q - p)

    return BagLosses(by_bag, gradient)


def _pooled(totals: Totals, ceilings: Floats, scores: Rows) -> BagLosses:
    withheld, (count, classes) = totals.withheld, ceilings.shape
    tilting = ManyClasses(replace(totals, variances=np.where(withheld, _UNKNOWN, totals.variances)))
    solved, known = solve_shifts(scores, tilting), ~withheld & (tilting.fixed == 0)
    shifts, noise = solved.shifts, known * totals.variances

    def with_pool(q: Floats, groups: Ints) -> Floats:
        return np.column_stack([q, (q * withheld[groups]).sum(axis=1)])

    def sums_at_shifts(batch: Batch) -> BagSums:
        normalisers, q = ManyClasses.normalise(batch.x.dense + to_rows(shifts, batch.groups))
        pooled = with_pool(q, batch.groups)
        return BagSums(batch.weighted(np.column_stack([normalisers, q, pooled * (1 - pooled)])), batch.groups, count)

    sums, free = scores.sum(sums_at_shifts).total(), known.sum(axis=1, keepdims=True)
    means, variances = sums[:, 1 : 1 + classes], sums[:, 1 + classes :]
    widths = 1 + _TAU * (variances + np.column_stack([noise, noise.sum(axis=1, keepdims=True) / np.maximum(free, 1)]))
    freedom = np.column_stack([known, np.ones(count)]) * free / (free + 1)
    by_bag = solved.normalisers - sums[:, 0] + (freedom * np.log(widths)).sum(axis=1) / 2
    by_bag += (~withheld * shifts * (tilting.counts - noise * shifts / 2)).sum(axis=1)

    # Noise on the known counts leaves the pool's size in doubt, just as more rows to draw from would.
    counts = np.maximum(tilting.counts, 0)
    doubt = (counts * noise / (counts + noise + _TINY)).sum(axis=1, keepdims=True)
    rests = (means * withheld).sum(axis=1, keepdims=True) - means + doubt
    losses, by_mean, by_rest = _under_ceilings(means, rests, ceilings, totals.variances, withheld)
    by_mean += withheld * (by_rest.sum(axis=1, keepdims=True) - by_rest)
    by_variance = freedom * _TAU / 2 / widths

    def direction(q: Floats, groups: Ints) -> Floats:
        of_widths = by_variance[groups] * (1 - 2 * with_pool(q, groups))
        moved: Floats = by_mean[groups] + of_widths[:, :-1] + withheld[groups] * of_widths[:, -1:]
        return moved

    def direct_gradient(batch: Batch) -> BagSums:
        q = ManyClasses.probabilities(batch.x.dense + to_rows(shifts, batch.groups))
        return BagSums(batch.weighted(ManyClasses.derivative(q, direction(q, batch.groups))), batch.groups, count)

    through_shifts = ManyClasses.solve(solved.covariances, tilting.noise, scores.sum(direct_gradient).total())

    def gradient(z: Floats, groups: Ints) -> Floats:
        q = ManyClasses.probabilities(z + to_rows(shifts, groups))
        moved = ManyClasses.derivative(q, direction(q, groups) - to_rows(through_shifts, groups))
        return ManyClasses.probabilities(z) - q + moved

    return BagLosses(by_bag + losses, gradient)


def _poisson(totals: Totals, ceilings: Floats, scores: Rows) -> BagLosses:
    places, withheld, noise = np.arange(len(totals)), totals.withheld, totals.variances
    means = scores.sum(lambda batch: BagSums.of(batch, ManyClasses.probabilities(batch.x.dense), places)).total()
    counts = np.maximum(totals.readings + noise, 0)
    ratios, rests = counts / (means + noise), np.broadcast_to(totals.sizes[:, None], means.shape)
    losses, by_mean, _ = _under_ceilings(means, rests, ceilings, noise, withheld)
    losses += (~withheld * (xlogy(counts, ratios) + means + noise - counts)).sum(axis=1)
    by_mean += ~withheld * (1 - ratios)
    return BagLosses(losses, lambda z, groups: ManyClasses.derivative(ManyClasses.probabilities(z), by_mean[groups]))


def _under_ceilings(
    means: Floats, rests: Floats, ceilings: Floats, noise: Floats, withheld: Mask
) -> tuple[Floats, Floats, Floats]:
    """Each bag's NLL, (G,), and its derivatives in the withheld classes' means and in their rests, (G, K)."""
    mean, rest = np.maximum(means[withheld], _TINY), np.maximum(rests[withheld], _TINY)
    below, at = partial(log_below, ceilings=ceilings[withheld], noise=noise[withheld]), (np.log(mean), np.log(rest))
    losses, by_mean, by_rest = np.zeros((3, *means.shape))
    losses[withheld], (of_mean, of_rest) = -below(*at), derivatives(below, *at)
    by_mean[withheld], by_rest[withheld] = -of_mean / mean, -of_rest / rest
    return losses.sum(axis=1), by_mean, by_rest
