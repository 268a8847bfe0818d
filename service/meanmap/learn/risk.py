"""The data term of an objective, as a solver sees it."""

from abc import ABC, abstractmethod
from functools import reduce

from meanmap.core.matrix import Floats, Ints
from meanmap.learn.rows import Block, Rows, add


class Risk(ABC):
    """A differentiable function of the weights (d, k), averaged over the rows. It need not be convex."""

    @abstractmethod
    def evaluate(self, rows: Rows, weights: Floats) -> tuple[float, Floats]:
        """The value and its gradient, (d, k)."""

    @abstractmethod
    def curvature(self, scores: Floats, groups: Ints) -> Floats:
        """A rough, non-negative second derivative in each score, (m, k). It shapes the preconditioner alone."""

    def on_sample(self, sample: Rows) -> "Risk | None":
        """The risk whose minimum on a sample of the rows is a good start on all of them, if there is one."""
        return None


class PointwiseRisk(Risk):
    """A mean of terms that each depend on one row's scores and group, so one pass gives value and gradient."""

    @abstractmethod
    def terms(self, scores: Floats, groups: Ints) -> tuple[float, Floats]:
        """The sum of the rows' terms, and its derivative in each score, (m, k)."""

    def evaluate(self, rows: Rows, weights: Floats) -> tuple[float, Floats]:
        def one_tile(tile: Block) -> tuple[float, Floats]:
            total, slopes = self.terms(tile.x.scores(weights), tile.groups)
            return total, tile.x.weighted_sum(slopes)

        # A tile is still in the cache when it is read for the gradient, so X comes from memory once.
        total, gradient = rows.sum(lambda block: reduce(add, map(one_tile, block.tiles())))
        return total / rows.count, gradient / rows.count

    def on_sample(self, sample: Rows) -> Risk | None:
        return self
