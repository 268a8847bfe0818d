"""The chance of a bag's class counts k, given its rows' scores z_i, by a saddlepoint approximation.

Shift the scores by the t at which the counts are the expected ones: Σ q_i + v·t = k, with q_i = softmax(z_i + t) and v
the variance of any noise on the counts. With A(z) the log normaliser and V = Σ q_i(1 − q_i),

    NLL = Σ [A(z_i) − A(z_i + t)] + t·k − v·t²/2 + log(1 + 2π(V + v))/2

The 1 makes it exact where the count is certain: a pure bag, or a bag of one, has the ordinary logistic loss. With more
classes the last term is summed over the K′ classes in the bag and scaled by (K′ − 1)/K′.

It assumes that rows take their classes independently, by one rule for all bags. How the rows were then put in bags
does not matter: at random, by their features, or by their class.

A K × K matrix a bag grows too dear with very many classes. Counts are then taken as Poisson, which is the limit of the
above when each class is rare: NLL = Σ_c (k_c + v_c)·log((k_c + v_c)/(Σ p_ic + v_c)), with p_i = softmax(z_i).
Source of the approximation: Daniels, Annals of Mathematical Statistics 1954.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np
from scipy.special import xlogy

from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.learn.bags.shifts import solve_shifts, to_rows
from meanmap.learn.bags.sums import BagSums, numbering, present_bags
from meanmap.learn.bags.tilting import Tilting
from meanmap.learn.bags.totals import Totals
from meanmap.learn.estimate import contrast
from meanmap.learn.risk import Risk
from meanmap.learn.rows import Block, MemoryRows, Rows, add

Slopes: TypeAlias = Callable[[Floats, Ints], Floats]  # from some rows' scores and bags to ∂NLL/∂z, (m, k)

_TAU = 2 * np.pi
_LEAST_CHANCE = 1e-6


@dataclass(frozen=True)
class Losses:
    by_bag: Floats  # (G,)
    slopes: Slopes  # holds a few numbers a bag, and nothing of the rows


def _saddlepoint(scores: Rows, tilting: Tilting) -> Losses:
    form, count, solved = type(tilting), len(tilting.counts), solve_shifts(scores, tilting)
    shifts = solved.shifts

    def sums_at_shifts(block: Block) -> BagSums:
        normalisers, q = form.normalise(block.x.dense + to_rows(shifts, block.groups))
        return BagSums(np.vstack([normalisers, (q * (1 - q)).T]).T, block.groups, count)

    sums = scores.sum(sums_at_shifts).total()
    widths = 1 + _TAU * (sums[:, 1:] + tilting.noise)
    by_class = shifts * (tilting.counts - tilting.noise * shifts / 2) + tilting.freedom * np.log(widths) / 2

    # The last term moves with the scores twice: directly, and through t, which moves to keep the counts.
    by_variance = tilting.freedom * _TAU / 2 / widths

    def direct_slopes(block: Block) -> BagSums:
        q = form.chances(block.x.dense + to_rows(shifts, block.groups))
        return BagSums(form.derivative(q, to_rows(by_variance, block.groups) * (1 - 2 * q)), block.groups, count)

    through_shifts = form.solve(solved.covariances, tilting.noise, scores.sum(direct_slopes).total())

    def slopes(z: Floats, groups: Ints) -> Floats:
        q = form.chances(z + to_rows(shifts, groups))
        direction = to_rows(by_variance, groups) * (1 - 2 * q) - to_rows(through_shifts, groups)
        return form.chances(z) - q + form.derivative(q, direction)

    return Losses(solved.normalisers - sums[:, 0] + by_class.sum(axis=1), slopes)


def _poisson(scores: Rows, tilting: Tilting) -> Losses:
    form, count = type(tilting), len(tilting.counts)
    expected = scores.sum(lambda block: BagSums(form.chances(block.x.dense), block.groups, count)).total()
    counts = np.maximum(tilting.counts + tilting.noise, 0)
    ratios = counts / (expected + tilting.noise)

    def slopes(z: Floats, groups: Ints) -> Floats:
        return -form.derivative(form.chances(z), to_rows(ratios, groups))

    return Losses(xlogy(counts, ratios).sum(axis=1), slopes)


class BagRisk(Risk):
    """The total NLL of some bags, divided by their rows. The rows must be those bags, whole."""

    def __init__(self, totals: Totals, bags: Ints) -> None:
        self._places, self._tilting = numbering(bags), Tilting.of(totals[bags])
        self._approximation = _saddlepoint if totals.affords_covariances else _poisson
        # What a bag's total tells of one row's score, against what that row's own label would.
        impurity = 1 - totals.prior @ totals.prior
        self._information = 1 / (totals.sizes + totals.variances.mean(axis=1) / impurity)

    @classmethod
    def over(cls, rows: Rows, totals: Totals) -> "BagRisk":
        return cls(totals, present_bags(rows, totals.sizes))

    def losses(self, rows: Rows, score: Callable[[Matrix], Floats]) -> Losses:
        places = self._places
        scores = rows.keep(lambda block: Block(Matrix(score(block.x)), places[block.groups], block.positions))
        losses = self._approximation(scores, self._tilting)
        slopes = losses.slopes
        return Losses(losses.by_bag, lambda z, groups: slopes(z, places[groups]))

    def evaluate(self, rows: Rows, weights: Floats) -> tuple[float, Floats]:
        losses = self.losses(rows, lambda x: x.scores(weights))
        slopes = losses.slopes

        def one_tile(tile: Block) -> Floats:
            return tile.x.weighted_sum(slopes(tile.x.scores(weights), tile.groups))

        gradient = rows.sum(lambda block: reduce(add, map(one_tile, block.tiles())))
        return float(losses.by_bag.sum()) / rows.count, gradient / rows.count

    def curvature(self, scores: Floats, groups: Ints) -> Floats:
        chances = self._tilting.chances(scores)
        curvature: Floats = chances * (1 - chances) * self._information[groups, None]
        return curvature


def _losses_in_memory(scores: Floats, groups: Ints, totals: Totals) -> Losses:
    rows = MemoryRows.of(Block(Matrix(scores), groups, np.arange(len(groups))))
    return BagRisk(totals, np.unique(groups)).losses(rows, lambda x: x.dense)


def bag_loss(scores: Floats, groups: Ints, totals: Totals) -> tuple[float, Floats]:
    """The total NLL of some whole bags, and its slope in each score (m, k): what a network trains through."""
    losses = _losses_in_memory(scores, groups, totals)
    return float(losses.by_bag.sum()), losses.slopes(scores, groups)


def bag_losses(probabilities: Floats, groups: Ints, totals: Totals) -> Floats:
    """The NLL of each of the whole bags among `groups`, in order, from the rows' class probabilities (m, K)."""
    return _losses_in_memory(contrast(np.log(np.maximum(probabilities, _LEAST_CHANCE))), groups, totals).by_bag
