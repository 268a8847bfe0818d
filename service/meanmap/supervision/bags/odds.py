"""The sums that the saddlepoint needs for two classes, from scores that this process can hold all at once.

A shift t multiplies a row's odds by e^t, so Newton's method needs no exponential or logarithm of any row. With the rows
in order of their bags, it runs on a few thousand bags at a time, inside the cache. That is several times quicker than
`shifts`, which serves any number of classes and leaves the scores where they are.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats, Ints
from meanmap.core.rows import Rows
from meanmap.supervision.bags.shifts import FIRST_REACH, MOST_STEPS, tolerances
from meanmap.supervision.bags.sums import membership
from meanmap.supervision.bags.tilting import TwoClasses

_MOST_ROWS, _MOST_ROWS_PER_BAG = 2**20, 16  # within either, the scores take little more room than sums by bag do
_PIECE_ROWS = 2**14
_LARGEST_SCORE, _LARGEST_SHIFT = 100, 200  # the odds stay finite, and a larger shift changes no probability
_UNBOUNDED = 1e300


def tilted_sums(scores: Rows, tilting: TwoClasses) -> Floats | None:
    """For each bag, (4, G): t, Σ [A(z) − A(z + t)], Σ q(1 − q) and Σ q(1 − q)(1 − 2q).

    None if the scores are too many or too large.
    """
    bags = len(tilting.counts)
    if scores.count > max(_MOST_ROWS, _MOST_ROWS_PER_BAG * bags):
        return None
    batch = scores.collect()
    if not np.abs(batch.x.dense).max() <= _LARGEST_SCORE:
        return None
    given = np.hstack([tilting.counts, tilting.noise, tilting.fixed, tilting.freedom, tolerances(tilting)[:, None]]).T
    return np.hstack([piece.sums(_shifts(piece, *given[:, own].copy())) for own, piece in _pieces(batch, bags)])


@dataclass(frozen=True)
class _Piece:
    """Whole bags, one after another."""

    odds: Floats  # (m,)
    weights: Floats | None
    starts: Ints  # (G,), of each bag's rows
    lengths: Ints

    def by_bag(self, values: Floats) -> Floats:
        return np.add.reduceat(values if self.weights is None else values * self.weights, self.starts)

    def probabilities(self, shifts: Floats) -> tuple[Floats, Floats]:
        """q and 1 − q, each to full precision."""
        odds = np.repeat(np.exp(shifts.clip(-_LARGEST_SHIFT, _LARGEST_SHIFT)), self.lengths)
        odds *= self.odds
        rest = 1 / (1 + odds)
        odds *= rest
        return odds, rest

    def sums(self, shifts: Floats) -> Floats:
        q, rest = self.probabilities(shifts)
        beyond = np.repeat(np.maximum(shifts - _LARGEST_SHIFT, 0), self.lengths)  # out there, A(z + t) is z + t
        drops, variances = np.log((1 + self.odds) * rest) - beyond, q * rest
        return np.stack([shifts, *map(self.by_bag, (drops, variances, variances * (rest - q)))])


def _pieces(batch: Batch, bags: int) -> list[tuple[slice, _Piece]]:
    by_bag = membership(batch.groups, bags, np.exp(batch.x.dense[:, 0])).tocsr()  # which is a counting sort
    offsets, weights = by_bag.indptr.astype(np.int64), None if batch.weights is None else batch.weights[by_bag.indices]
    cuts = np.unique([*np.searchsorted(offsets, np.arange(0, len(batch), _PIECE_ROWS)), bags])

    def piece(own: Ints) -> _Piece:
        rows = slice(own[0], own[-1])
        return _Piece(by_bag.data[rows], None if weights is None else weights[rows], own[:-1] - own[0], np.diff(own))

    return [(slice(first, end), piece(offsets[first : end + 1])) for first, end in pairwise(cuts)]


def _shifts(piece: _Piece, counts: Floats, noise: Floats, fixed: Floats, free: Floats, solved: Floats) -> Floats:
    """The root of Σ q + v·t − k, which rises with t. A Newton step that leaves the bracket gives way to bisection."""
    shifts, low, high = fixed, np.full(len(fixed), -_UNBOUNDED), np.full(len(fixed), _UNBOUNDED)
    for number in range(MOST_STEPS):
        q, rest = piece.probabilities(shifts)
        excess = (counts - piece.by_bag(q) - noise * shifts) * free
        step, reach = TwoClasses.solve(piece.by_bag(q * rest), noise, excess), FIRST_REACH * 2.0**number
        low, high = np.where(excess > 0, shifts, low), np.where(excess < 0, shifts, high)
        shifts = shifts + step.clip(-reach, reach)
        shifts = np.where((low <= shifts) & (shifts <= high), shifts, (low + high) / 2)
        if (step * excess <= solved).all():
            break
    return shifts
