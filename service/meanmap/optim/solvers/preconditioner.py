"""A cheap stand-in for the Hessian of the smooth objective, class by class: H_c = mean(h_ic·x_i x_iᵀ) + l2·I.

With few features each H_c is kept whole, from a sample of the rows. With many, only its diagonal is kept, after
centring the features, so that none of them is confounded with the intercept.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self, TypeAlias

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.gram import gram, gram_diagonal
from meanmap.core.matrix import Floats
from meanmap.core.rows import Rows

RowHessians: TypeAlias = Callable[[Floats, Batch], Floats]  # from scores to h, (m, k), weighted and never negative

_JITTER = 2e-6  # of the diagonal: more than the rounding of single precision, so H stays positive definite
_LEAST_CURVATURE = 1e-6  # of a row, so H stays invertible where the loss is flat


class Preconditioner(ABC):
    diagonal: Floats  # (d, k)

    @abstractmethod
    def times(self, step: Floats) -> Floats:
        """H·step, (d, k)."""

    @abstractmethod
    def solve(self, gradient: Floats) -> Floats:
        """H⁻¹·gradient, (d, k), as a new array."""


def _curvature(hessians: RowHessians, batch: Batch, theta: Floats) -> Floats:
    least = _LEAST_CURVATURE if batch.weights is None else _LEAST_CURVATURE * batch.weights[:, None]
    return np.maximum(hessians(batch.x.scores(theta), batch), least)


class DensePreconditioner(Preconditioner):
    def __init__(self, hessians: Floats, l2: float, unseen: float = 0.0) -> None:
        """Takes over `hessians`, (k, d, d). A feature that they missed may be in a share `unseen` of the rows."""
        diagonal = np.einsum("kii->ki", hessians)  # a view
        diagonal += _JITTER * diagonal + diagonal[:, -1:] * (unseen + 1e-9)
        diagonal[:, :-1] += l2
        self.hessians, self.diagonal, self.inverses = hessians, diagonal.T, np.linalg.inv(hessians)

    @classmethod
    def from_rows(cls, hessians: RowHessians, sample: Rows, unseen: float, theta: Floats, l2: float) -> Self:
        def grams(batch: Batch) -> Floats:
            sparse = batch.x.sparse  # unlike the dense features, these are not standardised
            huge = batch.weights is not None or (sparse is not None and np.abs(sparse.data).max(initial=0) > 1e12)
            by_class = _curvature(hessians, batch, theta).T
            return np.stack([gram(batch.x, each, np.float64 if huge else np.float32) for each in by_class])

        return cls(sample.sum(grams) / sample.weight, l2, unseen)

    def times(self, step: Floats) -> Floats:
        return (self.hessians @ step.T[:, :, None])[:, :, 0].T

    def solve(self, gradient: Floats) -> Floats:
        return (self.inverses @ gradient.T[:, :, None])[:, :, 0].T


class DiagonalPreconditioner(Preconditioner):
    """H = diag(spread, 0) + mass·(centre, 1)(centre, 1)ᵀ: exact if the features are uncorrelated under h."""

    def __init__(self, hessians: RowHessians, rows: Rows, theta: Floats, l2: float) -> None:
        def moments(batch: Batch) -> tuple[Floats, Floats]:
            curvature = _curvature(hessians, batch, theta)
            return batch.x.weighted_sum(curvature), gram_diagonal(batch.x, curvature)

        first, second = (total / rows.weight for total in rows.sum(moments))
        self.mass, self.centre = first[-1], first[:-1] / first[-1]
        self.spread = (1 + _JITTER) * second[:-1] - first[:-1] * self.centre + l2 + 1e-9 * self.mass
        self.diagonal = np.vstack([self.spread + first[:-1] * self.centre, self.mass])

    def times(self, step: Floats) -> Floats:
        shift = self.mass * (np.einsum("ik,ik->k", self.centre, step[:-1]) + step[-1])
        return np.vstack([self.spread * step[:-1] + self.centre * shift, shift])

    def solve(self, gradient: Floats) -> Floats:
        step = np.empty(gradient.shape)
        coefficients = np.multiply(self.centre, -gradient[-1], out=step[:-1])
        coefficients += gradient[:-1]
        coefficients /= self.spread
        step[-1] = gradient[-1] / self.mass - np.einsum("ik,ik->k", self.centre, coefficients)
        return step
