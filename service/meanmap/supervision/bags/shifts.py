"""For each bag, the shift t of its scores at which its expected counts are the reported ones: Σ q_i + v·t = k.

That t maximises the concave t·k − v·t²/2 − Σ A(z_i + t). Newton's method runs on every bag at once, each in its own
trust region, and drops bags as they finish. A step is one pass over the scores, and only sums by bag travel.
"""

from dataclasses import dataclass

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats, Ints
from meanmap.core.rows import Rows
from meanmap.supervision.bags.sums import BagSums
from meanmap.supervision.bags.tilting import Tilting

_SOLVED = 1e-7  # Newton's decrement, in nats; one more step follows, which squares it
_LARGE = 100  # rows; in a larger bag the tolerance is in proportion, so that heavy weights take no more steps
MOST_STEPS = 60
FIRST_REACH = 2.0


@dataclass(frozen=True)
class Shifts:
    shifts: Floats  # t, (G, k)
    normalisers: Floats  # Σ A(z_i) before any shift, (G,)
    covariances: Floats  # of the counts after it, as `Tilting.solve` takes them


def to_rows(by_bag: Floats, groups: Ints) -> Floats:
    """Each row's entry, column-major like the scores."""
    return by_bag.T.take(groups, axis=1).T


def tolerances(tilting: Tilting) -> Floats:
    """On Newton's decrement in each bag, (G,)."""
    by_bag: Floats = _SOLVED * np.maximum(np.abs(tilting.counts).sum(axis=1) / _LARGE, 1)
    return by_bag


def solve_shifts(scores: Rows, tilting: Tilting, reach: float = FIRST_REACH) -> Shifts:
    """From `Rows.scores` over all the bags of `tilting`, whole. `reach` bounds the first step."""
    form, (count, width) = type(tilting), tilting.counts.shape
    moments = _moments(scores, form, np.zeros((count, width)), np.arange(count), count)
    normalisers, shifts = moments[:, 0].copy(), tilting.fixed.copy()
    bags = np.flatnonzero(tilting.freedom)  # a pure bag has nothing to solve
    if len(moved := bags[shifts[bags].any(axis=1)]):
        moments[moved] = _moments(scores, form, shifts[moved], moved, count)

    solved, reaches = tolerances(tilting), np.full(len(bags), reach)
    for _ in range(MOST_STEPS):
        t, sums, counts, noise = shifts[bags], moments[bags], tilting.counts[bags], tilting.noise[bags]
        excess = counts - sums[:, 1 : 1 + width] - noise * t
        step = form.solve(sums[:, 1 + width :], noise, excess)
        going = np.einsum("jc,jc->j", step, excess) > solved[bags]
        lengths = np.abs(step).max(axis=1)
        step *= (reaches / np.maximum(lengths, reaches))[:, None]
        shifts[bags] = t + step
        if not going.any():
            break
        gains = np.einsum("jc,jc->j", step, counts - noise * (t + step / 2)) + sums[:, 0]
        bags, before, lengths, reaches = bags[going], t[going], np.minimum(lengths, reaches)[going], reaches[going]
        reached = _moments(scores, form, shifts[bags], bags, count)
        better = gains[going] >= reached[:, 0]
        moments[bags[better]], shifts[bags[~better]] = reached[better], before[~better]
        reaches = np.where(better, np.maximum(reaches, 2 * lengths), lengths / 4)
    return Shifts(shifts, normalisers, moments[:, 1 + width :])


def _moments(scores: Rows, form: type[Tilting], shifts: Floats, bags: Ints, count: int) -> Floats:
    """For each of `bags`, out of `count`: the log normaliser, the expected counts and their covariance."""
    places = np.full(count, -1)
    places[bags] = np.arange(len(bags))

    def one_batch(batch: Batch) -> BagSums:
        z, groups, weights = batch.x.dense, batch.groups, batch.weights
        if len(shifts) < count:
            groups = places[groups]
            chosen = np.flatnonzero(groups >= 0)
            z, groups, weights = to_rows(z, chosen), groups[chosen], None if weights is None else weights[chosen]
        return BagSums(*form.moments(z + to_rows(shifts, groups), groups, weights), len(shifts))

    return scores.sum(one_batch).total()
