"""A cheap stand-in for the Hessian of the smooth objective, class by class: H_c = mean(h_ic·x_i x_iᵀ) + l2·I.

With few features each H_c is kept whole, from a sample of the rows. With many, only its diagonal is kept, after
centring the features, so that none of them is confounded with the intercept.
"""

from abc import ABC, abstractmethod

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.learn.gram import gram, gram_diagonal
from meanmap.learn.risk import Risk
from meanmap.learn.rows import Block, Rows

_JITTER = 2e-6  # of the diagonal: more than the rounding of single precision, so H stays positive definite
_LEAST_CURVATURE = 1e-6  # of a row, so H stays invertible where the loss is flat


class Preconditioner(ABC):
    diagonal: Floats  # (d, k)

    @abstractmethod
    def times(self, step: Floats) -> Floats:
        """H·step, (d, k)."""

    @abstractmethod
    def solve(self, gradient: Floats) -> Floats:
        """H⁻¹·gradient, (d, k)."""


def _curvature(risk: Risk, block: Block, weights: Floats) -> Floats:
    return np.maximum(risk.curvature(block.x.scores(weights), block.groups), _LEAST_CURVATURE)


class Whole(Preconditioner):
    def __init__(self, risk: Risk, sample: Rows, weights: Floats, l2: float, population: int) -> None:
        def grams(block: Block) -> Floats:
            sparse = block.x.sparse  # unlike the dense features, these are not standardised
            precision = np.float64 if sparse is not None and np.abs(sparse.data).max(initial=0) > 1e12 else np.float32
            return np.stack([gram(block.x, column, precision) for column in _curvature(risk, block, weights).T])

        self.hessians = sample.sum(grams) / sample.count  # (k, d, d)
        diagonal = np.einsum("kii->ki", self.hessians)  # a view
        # A feature that the sample missed may still be in about one row in every sample's worth.
        unseen = diagonal[:, -1:] * (1 / sample.count - 1 / population + 1e-9)
        diagonal += _JITTER * diagonal + unseen
        diagonal[:, :-1] += l2
        self.diagonal, self.inverses = diagonal.T, np.linalg.inv(self.hessians)

    def times(self, step: Floats) -> Floats:
        return (self.hessians @ step.T[:, :, None])[:, :, 0].T

    def solve(self, gradient: Floats) -> Floats:
        return (self.inverses @ gradient.T[:, :, None])[:, :, 0].T


class Diagonal(Preconditioner):
    """H = diag(spread, 0) + mass·(centre, 1)(centre, 1)ᵀ: exact if the features are uncorrelated under h."""

    def __init__(self, risk: Risk, rows: Rows, weights: Floats, l2: float) -> None:
        def moments(block: Block) -> tuple[Floats, Floats]:
            curvature = _curvature(risk, block, weights)
            return block.x.weighted_sum(curvature), gram_diagonal(block.x, curvature)

        first, second = (total / rows.count for total in rows.sum(moments))
        self.mass, self.centre = first[-1], first[:-1] / first[-1]
        self.spread = (1 + _JITTER) * second[:-1] - first[:-1] * self.centre + l2 + 1e-9 * self.mass
        self.diagonal = np.vstack([self.spread + first[:-1] * self.centre, self.mass])

    def times(self, step: Floats) -> Floats:
        shift = self.mass * (np.einsum("ik,ik->k", self.centre, step[:-1]) + step[-1])
        return np.vstack([self.spread * step[:-1] + self.centre * shift, shift])

    def solve(self, gradient: Floats) -> Floats:
        slopes = (gradient[:-1] - self.centre * gradient[-1]) / self.spread
        return np.vstack([slopes, gradient[-1] / self.mass - np.einsum("ik,ik->k", self.centre, slopes)])
