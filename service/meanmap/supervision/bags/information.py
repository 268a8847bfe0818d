"""The observed information in bag totals, as a preconditioner: with few coefficients, L-BFGS becomes Newton's method.

With W_i the covariance of row i's class before its bag's total is known, W′_i the same after, and v the total's own
variance, a bag's NLL has nearly the Hessian (Louis 1982)

    Σ x_i x_iᵀ ⊗ (W_i − W′_i) + J V⁺ Jᵀ,      J = Σ x_i ⊗ W′_i,      V = Σ W′_i + v
"""

from functools import reduce

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Ints
from meanmap.core.rows import Rows, add
from meanmap.optim.curvature import Curvature, inverse_roots, row_products
from meanmap.optim.solvers.preconditioner import Preconditioner
from meanmap.supervision.bags.losses import Gradient
from meanmap.supervision.bags.sums import BagSums, numbering

_MOST_COEFFICIENTS, _MOST_DERIVATIVES = 200, 2**25
_SLAB_NUMBERS = 2**20
_FLATTEST = 1e-7  # of the largest eigenvalue


def is_affordable(rows: Rows, outputs: int) -> bool:
    return rows.width * outputs <= _MOST_COEFFICIENTS and rows.count * rows.width * outputs**2 <= _MOST_DERIVATIVES


def observed_information(rows: Rows, bags: Ints, noise: Floats, by_score: Gradient, theta: Floats) -> Floats:
    """Summed over `bags`, (p, p). They are those of the rows, in order, and `noise` is their v, (G, k)."""
    outputs, places = theta.shape[1], numbering(bags)

    def one_slab(slab: Batch) -> tuple[Floats, BagSums]:
        scores, x = slab.x.scores(theta), slab.x.to_array()
        before = softmax(scores)[:, -outputs:]
        after = Curvature.of_probabilities((before - by_score(scores, slab.groups)).clip(0, 1))
        within = (Curvature.of_probabilities(before) - after).times(slab.row_weights).hessian(x)
        return within, BagSums.of(slab, row_products(x, after.matrices().reshape(len(x), outputs**2)), places)

    length = _SLAB_NUMBERS // (theta.size * outputs)
    within, sums = rows.sum(lambda batch: reduce(add, map(one_slab, batch.slices(length))))
    derivatives = sums.total().reshape(len(bags), theta.size, outputs)
    covariances = derivatives[:, -outputs:] + noise[:, :, None] * np.eye(outputs)  # from the constant feature
    whitened = (derivatives @ inverse_roots(covariances)).transpose(1, 0, 2).reshape(theta.size, -1)
    information: Floats = within + whitened @ whitened.T
    return information


class WholePreconditioner(Preconditioner):
    """A whole Hessian, (p, p). The NLL is not convex, so a negative curvature is replaced by its size."""

    def __init__(self, hessian: Floats, shape: tuple[int, ...], l2: float) -> None:
        values, vectors = np.linalg.eigh(hessian + np.diag(np.repeat([l2] * (shape[0] - 1) + [0], shape[1])))
        values = np.maximum(np.abs(values), _FLATTEST * np.abs(values).max() + 1e-300)
        self._hessian, self._inverse = (vectors * values) @ vectors.T, (vectors / values) @ vectors.T
        self.diagonal = self._hessian.diagonal().reshape(shape)

    def times(self, step: Floats) -> Floats:
        return np.reshape(self._hessian @ step.ravel(), step.shape)

    def solve(self, gradient: Floats) -> Floats:
        return np.reshape(self._inverse @ gradient.ravel(), gradient.shape)


class SharedShift(Preconditioner):
    """H with `gain` times its curvature for a change of the intercept, which moves all of a bag's rows together.

    That is H + (gain − 1)·h hᵀ/h₀, with h the intercept's column of H and h₀ its last entry.
    """

    def __init__(self, plain: Preconditioner, gain: float) -> None:
        intercept = np.zeros_like(plain.diagonal)
        intercept[-1] = 1
        self._plain, self._gain, self._column = plain, gain, plain.times(intercept)
        self.diagonal = plain.diagonal + (gain - 1) * self._column**2 / self._column[-1]

    def times(self, step: Floats) -> Floats:
        product = self._plain.times(step)
        excess: Floats = (self._gain - 1) * self._column * product[-1] / self._column[-1]
        return product + excess

    def solve(self, gradient: Floats) -> Floats:
        step = self._plain.solve(gradient)
        step[-1] -= (1 - 1 / self._gain) * gradient[-1] / self._column[-1]
        return step
