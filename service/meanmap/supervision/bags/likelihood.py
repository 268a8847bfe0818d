"""The probability of a bag's class counts k, given its rows' scores z_i, by a saddlepoint approximation.

Shift the scores by the t at which the counts are the expected ones: Σ q_i + v·t = k, with q_i = softmax(z_i + t) and v
the variance of any noise on the counts. With A(z) the log normaliser and V = Σ q_i(1 − q_i),

    NLL = Σ [A(z_i) − A(z_i + t)] + t·k − v·t²/2 + log(1 + 2π(V + v))/2

The 1 makes it exact where the count is certain: a pure bag, or a bag of one, has the ordinary logistic loss. With more
classes the last term is summed over the K′ classes in the bag and scaled by (K′ − 1)/K′.

It assumes that rows take their classes independently, by one rule for all bags. How the rows were then put in bags
does not matter: at random, by their features, or by their class.

A K × K matrix per bag is too dear with very many classes. Counts are then taken as Poisson, which is the limit of the
above when each class is rare: NLL = Σ_c (k_c + v_c)·log((k_c + v_c)/(Σ p_ic + v_c)), with p_i = softmax(z_i).
Source of the approximation: Daniels, Annals of Mathematical Statistics 1954. For withheld counts, see `censoring`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import xlogy

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.rows import MemoryRows, Rows
from meanmap.supervision.bags.censoring import censored_terms
from meanmap.supervision.bags.losses import BagLosses, Term, sum_of_terms
from meanmap.supervision.bags.odds import tilted_sums
from meanmap.supervision.bags.shifts import solve_shifts, to_rows
from meanmap.supervision.bags.sums import BagSums, numbering
from meanmap.supervision.bags.tilting import Tilting, TwoClasses
from meanmap.supervision.bags.totals import Totals

_TAU = 2 * np.pi


@dataclass(frozen=True)
class _Saddle:
    shifts: Floats  # t, (G, k)
    drops: Floats  # Σ [A(z_i) − A(z_i + t)], (G,)
    variances: Floats  # V, (G, k)
    through_shifts: Callable[[Floats], Floats]  # from a term's derivative in V to that in the counts, by way of t


def _saddlepoint(scores: Rows, tilting: Tilting) -> BagLosses:
    form, saddle = type(tilting), _saddle_from_odds(scores, tilting) or _saddle(scores, tilting)
    shifts, widths = saddle.shifts, 1 + _TAU * (saddle.variances + tilting.noise)
    by_class = shifts * (tilting.counts - tilting.noise * shifts / 2) + tilting.freedom * np.log(widths) / 2

    # The last term moves with the scores twice: directly, and through t, which moves to keep the counts.
    by_variance = tilting.freedom * _TAU / 2 / widths
    through_shifts = saddle.through_shifts(by_variance)

    def gradient(z: Floats, groups: Ints) -> Floats:
        q = form.probabilities(z + to_rows(shifts, groups))
        direction = to_rows(by_variance, groups) * (1 - 2 * q) - to_rows(through_shifts, groups)
        return form.probabilities(z) - q + form.derivative(q, direction)

    return BagLosses(saddle.drops + by_class.sum(axis=1), gradient)


def _saddle_from_odds(scores: Rows, tilting: Tilting) -> _Saddle | None:
    if not isinstance(tilting, TwoClasses) or (sums := tilted_sums(scores, tilting)) is None:
        return None
    shifts, drops, variances, skews = sums[:, :, None]
    return _Saddle(shifts, drops[:, 0], variances, lambda by_v: tilting.solve(variances, tilting.noise, by_v * skews))


def _saddle(scores: Rows, tilting: Tilting) -> _Saddle:
    form, count, solved = type(tilting), len(tilting.counts), solve_shifts(scores, tilting)
    shifts = solved.shifts

    def sums_at_shifts(batch: Batch) -> BagSums:
        normalisers, q = form.normalise(batch.x.dense + to_rows(shifts, batch.groups))
        return BagSums(batch.weighted(np.vstack([normalisers, (q * (1 - q)).T]).T), batch.groups, count)

    def through_shifts(by_variance: Floats) -> Floats:
        def direct_gradient(batch: Batch) -> BagSums:
            q = form.probabilities(batch.x.dense + to_rows(shifts, batch.groups))
            moved = form.derivative(q, to_rows(by_variance, batch.groups) * (1 - 2 * q))
            return BagSums(batch.weighted(moved), batch.groups, count)

        return form.solve(solved.covariances, tilting.noise, scores.sum(direct_gradient).total())

    sums = scores.sum(sums_at_shifts).total()
    return _Saddle(shifts, solved.normalisers - sums[:, 0], sums[:, 1:], through_shifts)


def _poisson(scores: Rows, tilting: Tilting) -> BagLosses:
    form, count = type(tilting), len(tilting.counts)
    places = np.arange(count)
    expected = scores.sum(lambda batch: BagSums.of(batch, form.probabilities(batch.x.dense), places)).total()
    counts = np.maximum(tilting.counts + tilting.noise, 0)
    ratios = counts / (expected + tilting.noise)

    def gradient(z: Floats, groups: Ints) -> Floats:
        return -form.derivative(form.probabilities(z), to_rows(ratios, groups))

    return BagLosses(xlogy(counts, ratios).sum(axis=1), gradient)


class CountLikelihood:
    """The NLL of the totals of some bags."""

    def __init__(self, totals: Totals, bags: Ints) -> None:
        own, approximation = totals[bags], _saddlepoint if totals.affords_covariances else _poisson
        known = ~own.censored_bags
        self._places, self._count = numbering(bags), len(bags)
        self._terms: list[Term] = [] if known.all() else censored_terms(own, totals.affords_covariances)
        if known.any():
            tilting = Tilting.of(own if known.all() else own[np.flatnonzero(known)])
            self._terms.append((known, partial(approximation, tilting=tilting)))

    def __call__(self, rows: Rows, score: Callable[[Matrix], Floats]) -> BagLosses:
        """The rows must be those bags, whole."""
        places = self._places
        scores = rows.keep(lambda batch: Batch(Matrix(score(batch.x)), places[batch.groups], batch.ids, batch.weights))
        losses = sum_of_terms(self._terms, self._count, scores)
        gradient = losses.gradient
        return BagLosses(losses.by_bag, lambda z, groups: gradient(z, places[groups]))


def batch_losses(scores: Floats, batch: Batch, totals: Totals) -> BagLosses:
    """Of the whole bags in a batch, in order."""
    return CountLikelihood(totals, np.unique(batch.groups))(MemoryRows.of(batch.with_x(scores)), lambda x: x.dense)
