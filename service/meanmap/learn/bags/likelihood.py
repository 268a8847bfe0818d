"""The chance of a bag's class counts k, given its rows' scores z_i, by a saddlepoint approximation.

Shift the scores by the t at which the counts are the expected ones: Σ q_i + v·t = k, with q_i = softmax(z_i + t) and v
the variance of any noise on the counts. With A(z) the log normaliser and V = Σ q_i(1 − q_i),

    NLL = Σ [A(z_i) − A(z_i + t)] + t·k − v·t²/2 + log(1 + 2π(V + v))/2

The 1 makes it exact where the count is certain: a pure bag, or a bag of one, has the ordinary logistic loss. With more
classes the last term is summed over the K′ classes in the bag and scaled by (K′ − 1)/K′.

It assumes that rows take their classes independently, by one rule for all bags. How the rows were then put in bags
does not matter: at random, by their features, or by their class.
Source of the approximation: Daniels, Annals of Mathematical Statistics 1954.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from meanmap.learn.bags.sums import BagSums
from meanmap.learn.bags.tilting import Tilting
from meanmap.learn.bags.totals import Totals
from meanmap.learn.estimate import contrast
from meanmap.learn.risk import Risk
from meanmap.learn.rows import Block, MemoryRows, Rows, add
from meanmap.matrix import Floats, Ints, Mask, Matrix

_TAU = 2 * np.pi
_SOLVED = 1e-7  # Newton's decrement, in nats; one more step follows, which squares it
_FIRST_REACH = 2.0
_MOST_STEPS = 60
_LEAST_CHANCE = 1e-6


@dataclass(frozen=True)
class Saddlepoint:
    """Each bag's loss at some scores, and the few numbers a bag from which the slopes follow."""

    form: type[Tilting]
    losses: Floats  # (G,), 0 for a bag with no rows here
    shifts: Floats  # t, (G, k)
    variance_slopes: Floats  # ∂NLL/∂V, (G, k)
    shift_slopes: Floats  # what the last term gains through t, (G, k)

    def slopes(self, scores: Floats, groups: Ints) -> Floats:
        """∂NLL/∂z, (m, k)."""
        shifted = self.form.chances(scores + _spread(self.shifts, groups))[1]
        direction = _spread(self.variance_slopes, groups) * (1 - 2 * shifted) - _spread(self.shift_slopes, groups)
        return self.form.chances(scores)[1] - shifted + self.form.derivative(shifted, direction)


def _spread(by_bag: Floats, groups: Ints) -> Floats:
    """Each row's entry, column-major like the scores."""
    return by_bag.T.take(groups, axis=1).T


def saddlepoint(scores: Rows, tilting: Tilting) -> Saddlepoint:
    """From `Rows.scores` over whole bags."""
    form, (count, width) = type(tilting), tilting.counts.shape
    start = _moments(scores, form, np.zeros((count, width)), np.ones(count, dtype=bool))
    present = start[:, 1 : 1 + width].sum(axis=1) > 0
    shifts, covariances = _solve_shifts(scores, tilting, start, present)

    def sums_at_shifts(block: Block) -> BagSums:
        normalisers, q = form.chances(block.x.dense + _spread(shifts, block.groups))
        return BagSums(np.vstack([normalisers, (q * (1 - q)).T]).T, block.groups, count)

    sums = scores.sum(sums_at_shifts).total()
    variances = 1 + _TAU * (sums[:, 1:] + tilting.noise)
    by_class = shifts * (tilting.counts - tilting.noise * shifts / 2) + tilting.freedom * np.log(variances) / 2
    variance_slopes = tilting.freedom * _TAU / 2 / variances

    def gains(block: Block) -> BagSums:
        q = form.chances(block.x.dense + _spread(shifts, block.groups))[1]
        return BagSums(form.derivative(q, _spread(variance_slopes, block.groups) * (1 - 2 * q)), block.groups, count)

    shift_slopes = form.solve(covariances, tilting.noise, scores.sum(gains).total())
    losses = (start[:, 0] - sums[:, 0] + by_class.sum(axis=1)) * present
    return Saddlepoint(form, losses, shifts, variance_slopes, shift_slopes)


def _moments(scores: Rows, form: type[Tilting], shifts: Floats, wanted: Mask) -> Floats:
    """For each wanted bag: the log normaliser, the expected counts and their covariance."""
    count, everything, number = int(wanted.sum()), wanted.all(), np.cumsum(wanted) - 1

    def one_block(block: Block) -> BagSums:
        z, groups = block.x.dense, block.groups
        if not everything:
            chosen = np.flatnonzero(wanted[groups])
            z, groups = _spread(z, chosen), number[groups[chosen]]
        return BagSums(*form.moments(z + _spread(shifts, groups), groups), count)

    return scores.sum(one_block).total()


def _solve_shifts(scores: Rows, tilting: Tilting, start: Floats, present: Mask) -> tuple[Floats, Floats]:
    """Newton's method on every bag at once, each in its own trust region, dropping bags as they finish."""
    form, width = type(tilting), tilting.counts.shape[1]
    shifts, moments = tilting.fixed.copy(), start.copy()
    if (settled := present & shifts.any(axis=1)).any():
        moments[settled] = _moments(scores, form, shifts[settled], settled)

    def height(bags: Ints, t: Floats, sums: Floats) -> Floats:
        heights: Floats = (t * (tilting.counts[bags] - tilting.noise[bags] * t / 2)).sum(axis=1) - sums[:, 0]
        return heights

    bags, reach = np.flatnonzero(present), np.full(len(present), _FIRST_REACH)
    for _ in range(_MOST_STEPS):
        t, sums, noise = shifts[bags], moments[bags], tilting.noise[bags]
        excess = tilting.counts[bags] - sums[:, 1 : 1 + width] - noise * t
        step = form.solve(sums[:, 1 + width :], noise, excess)
        going = np.einsum("jc,jc->j", step, excess) > _SOLVED
        step *= (reach[bags] / np.maximum(np.abs(step).max(axis=1), reach[bags]))[:, None]
        shifts[bags[~going]] += step[~going]
        bags, t, sums, step = bags[going], t[going], sums[going], step[going]
        if not len(bags):
            break
        wanted = np.zeros(len(present), dtype=bool)
        wanted[bags] = True
        reached = _moments(scores, form, t + step, wanted)
        better, length = height(bags, t + step, reached) >= height(bags, t, sums), np.abs(step).max(axis=1)
        shifts[bags[better]], moments[bags[better]] = (t + step)[better], reached[better]
        reach[bags] = np.where(better, np.maximum(reach[bags], 2 * length), length / 4)
    return shifts, moments[:, 1 + width :]


@dataclass(frozen=True)
class BagRisk(Risk):
    """The bags' total NLL, divided by the rows. The rows must be whole bags."""

    totals: Totals

    @cached_property
    def tilting(self) -> Tilting:
        return Tilting.of(self.totals)

    def evaluate(self, rows: Rows, weights: Floats) -> tuple[float, Floats]:
        point = saddlepoint(rows.scores(weights), self.tilting)

        def one_tile(tile: Block) -> Floats:
            return tile.x.weighted_sum(point.slopes(tile.x.scores(weights), tile.groups))

        gradient = rows.sum(lambda block: reduce(add, map(one_tile, block.tiles())))
        return float(point.losses.sum()) / rows.count, gradient / rows.count

    def curvature(self, scores: Floats, groups: Ints) -> Floats:
        chances = self.tilting.chances(scores)[1]
        return chances * (1 - chances) / self.totals.sizes[groups, None]


def _in_memory(scores: Floats, groups: Ints) -> Rows:
    return MemoryRows.of(Block(Matrix(scores), groups, np.arange(len(groups))))


def bag_loss(scores: Floats, groups: Ints, totals: Totals) -> tuple[float, Floats]:
    """The total NLL of some whole bags, and its slope in each score (m, k): what a network trains through."""
    bags, groups = np.unique(groups, return_inverse=True)
    point = saddlepoint(_in_memory(scores, groups), Tilting.of(totals[bags]))
    return float(point.losses.sum()), point.slopes(scores, groups)


def bag_losses(probabilities: Floats, groups: Ints, totals: Totals) -> Floats:
    """The NLL of each of the whole bags among `groups`, in order, from the rows' class probabilities (m, K)."""
    bags, groups = np.unique(groups, return_inverse=True)
    scores = contrast(np.log(np.maximum(probabilities, _LEAST_CHANCE)))
    return saddlepoint(_in_memory(scores, groups), Tilting.of(totals[bags])).losses
