"""The data term of an objective, as a solver sees it."""

from abc import ABC, abstractmethod

from meanmap.learn.rows import Block, Rows
from meanmap.matrix import Floats, Ints


class Risk(ABC):
    """A differentiable function of the weights (d, k), averaged over the rows. It need not be convex."""

    @abstractmethod
    def evaluate(self, rows: Rows, weights: Floats) -> tuple[float, Floats]:
        """The value and its gradient, (d, k)."""

    @abstractmethod
    def curvature(self, scores: Floats, groups: Ints) -> Floats:
        """A rough, non-negative second derivative in each score, (m, k). It shapes the preconditioner alone."""


class PointwiseRisk(Risk):
    """A mean of terms that each depend on one row's scores and group, so one pass gives value and gradient."""

    @abstractmethod
    def terms(self, scores: Floats, groups: Ints) -> tuple[float, Floats]:
        """The sum of the rows' terms, and its derivative in each score, (m, k)."""

    def evaluate(self, rows: Rows, weights: Floats) -> tuple[float, Floats]:
        def one_block(block: Block) -> tuple[float, Floats]:
            total, slopes = self.terms(block.x @ weights, block.groups)
            return total, block.x.weighted_sum(slopes)

        total, gradient = rows.sum(one_block)
        return total / rows.count, gradient / rows.count
