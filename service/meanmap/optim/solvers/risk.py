"""The data term of a linear fit, as the solver sees it: a function of θ with a gradient and a preconditioner.

Every choice here depends on the problem's size alone, so that memory, disk and a cluster take the same steps.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from meanmap.core.batch import Batch
from meanmap.core.matrix import TILE_ENTRIES, Floats
from meanmap.core.rows import MemoryRows, Rows
from meanmap.optim.solvers.preconditioner import (
    DensePreconditioner,
    DiagonalPreconditioner,
    Preconditioner,
    RowHessians,
)

LossAndGradient: TypeAlias = Callable[[Floats, Batch], tuple[Floats, Floats]]  # as an `Objective` gives them

_MANY_ROWS, _MANY_ENTRIES = 100_000, 10_000_000
_ROWS_PER_FEATURE = 200  # a Hessian from such a sample is within about 15% in every direction
_FEWEST_ROWS_PER_FEATURE = 10
_FEWEST_ROWS, _MOST_ROWS, _MOST_ENTRIES = 10_000, 100_000, 2**23  # of a sample, which is held in memory
_SAMPLE_SEED = 0x5A3  # not a user's likely seed, whose folds would hold the same rows
_MOST_PIECES = 4
_MOST_HESSIAN_ENTRIES = 2**23
_DEAREST_HESSIAN = 60  # passes

# Rough costs in nanoseconds. Only their ratios matter.
_ITERATION, _SCORE, _ENTRY, _PRODUCT = 100_000, 12, 0.6, 0.03


@dataclass(frozen=True)
class Strategy:
    precondition: Callable[[Floats, float], Preconditioner]  # at this θ and l2
    patience: int  # iterations before the preconditioner is renewed, which by then have cost as much as it does
    large: bool = False  # whether passes are dear, and sampling error far exceeds the solver's
    smaller: "tuple[Risk, float] | None" = None  # a risk whose minimum is a good start, and the least l2 for it


class Risk(ABC):
    """A differentiable function of θ, (d, k). It need not be convex."""

    @abstractmethod
    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        """The value and its gradient, (d, k)."""

    @abstractmethod
    def strategy(self, outputs: int) -> Strategy:
        """How to minimise it for k scores per row."""


@dataclass(frozen=True)
class EmpiricalRisk(Risk):
    """A mean over rows. A sample of them gives the preconditioner, unless they are too wide for a dense one."""

    rows: Rows

    @abstractmethod
    def row_hessians(self) -> RowHessians:
        """It travels to the rows, so it must not hold them."""

    def on_sample(self, sample: Rows) -> Risk | None:
        """The risk whose minimum on a sample of the rows is a good start on all of them, if there is one."""
        return None

    def strategy(self, outputs: int) -> Strategy:
        rows, hessians, width, size = self.rows, self.row_hessians(), self.rows.width, _sample_size(self.rows)
        large = rows.count >= _MANY_ROWS and rows.entries * outputs >= _MANY_ENTRIES
        one_pass = _ITERATION + rows.count * outputs * _SCORE + rows.entries * _ENTRY * (1 + outputs / 4)
        one_hessian = outputs * (
            _ITERATION / 4 + size * width * (2 * _ENTRY + width * _PRODUCT / 2) + 4 * width**3 * _PRODUCT
        )
        if outputs * width**2 > _MOST_HESSIAN_ENTRIES or one_hessian > _DEAREST_HESSIAN * one_pass:
            return Strategy(partial(DiagonalPreconditioner, hessians, rows), 10, large)
        sample = rows if size == rows.count else _sample(rows, size)
        smaller = None if sample is rows else self.on_sample(sample)
        # A feature that the sample missed may still be in about one row in every sample's worth.
        unseen = 0.0 if sample is rows else 1 / size - 1 / rows.count
        return Strategy(
            partial(DensePreconditioner.from_rows, hessians, sample, unseen),
            2 + round(one_hessian / one_pass),
            large,
            # A sample overfits where all the rows would not, and its own μ may be unattainable.
            None if smaller is None else (smaller, 1 / sample.count),
        )


@dataclass(frozen=True)
class PointwiseRisk(EmpiricalRisk):
    """Each term depends on one row's scores, so one pass gives both the value and the gradient."""

    loss_and_gradient: LossAndGradient
    hessian: RowHessians

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        loss_and_gradient = self.loss_and_gradient

        def one_tile(tile: Batch) -> tuple[float, Floats]:
            losses, gradient = loss_and_gradient(tile.x.scores(theta), tile)
            return float(losses.sum()), tile.x.weighted_sum(gradient)

        total, gradient = self.rows.sum_tiles(one_tile)
        return total / self.rows.weight, gradient / self.rows.weight

    def row_hessians(self) -> RowHessians:
        return self.hessian

    def on_sample(self, sample: Rows) -> Risk | None:
        return replace(self, rows=sample)


def _sample_size(rows: Rows) -> int:
    wanted = max(_ROWS_PER_FEATURE * rows.width, _FEWEST_ROWS)
    affordable = min(_MOST_ROWS, _MOST_ENTRIES * rows.count // max(rows.entries, 1))
    size = max(min(wanted, affordable), _FEWEST_ROWS_PER_FEATURE * rows.width)
    return size if 2 * size <= rows.count else rows.count


def _sample(rows: Rows, size: int) -> Rows:
    sample = rows.sample(size, _SAMPLE_SEED)
    pieces = min(_MOST_PIECES, 1 + sample.x.entries // TILE_ENTRIES)  # for the cores to share
    return MemoryRows(list(sample.slices(-(-len(sample) // pieces))))
