"""Second derivatives: in each row's k scores, and summed over rows into a Hessian of the p = d·k coefficients.

θ, (d, k), is flattened row by row. Every loss here has, in one row's scores, the form

    h_i = diag(a_i) + Σ_terms c_i·v_i v_iᵀ

so a Hessian takes a few Gram products whatever the number of classes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

from meanmap.core.gram import gram
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.withholding import Withheld, finite

_FLATTEST = 1e-11  # of the largest eigenvalue
_MOST_LEVERAGE = 0.8


@dataclass(frozen=True)
class Curvature:
    diagonal: Floats  # a, (m, k)
    terms: tuple[tuple[Floats, Floats], ...] = ()  # each c, (m,), and v, (m, k)

    @classmethod
    def of_probabilities(cls, probabilities: Floats) -> Self:
        """The covariance of a one-hot class with these probabilities (m, k): the logistic loss's curvature."""
        if probabilities.shape[1] == 1:
            return cls(probabilities * (1 - probabilities))
        return cls(probabilities, ((np.full(len(probabilities), -1.0), probabilities),))

    def times(self, factors: Floats) -> Self:
        return type(self)(self.diagonal * factors[:, None], tuple((c * factors, v) for c, v in self.terms))

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.diagonal - other.diagonal, self.terms + tuple((-c, v) for c, v in other.terms))

    def matrices(self) -> Floats:
        """h, (m, k, k)."""
        diagonal: Floats = self.diagonal[:, :, None] * np.eye(self.diagonal.shape[1])
        return sum((c[:, None, None] * v[:, :, None] * v[:, None, :] for c, v in self.terms), start=diagonal)

    def along(self, moves: Floats) -> Floats:
        """δᵀhδ for each row's move δ in its scores, (m,)."""
        diagonal: Floats = np.einsum("ic,ic,ic->i", self.diagonal, moves, moves)
        return sum((c * np.einsum("ic,ic->i", v, moves) ** 2 for c, v in self.terms), start=diagonal)

    def hessian(self, x: Floats) -> Floats:
        """Σ_i x_i x_iᵀ ⊗ h_i, (p, p), for dense rows (m, d)."""
        outputs = self.diagonal.shape[1]
        total = np.zeros((x.shape[1] * outputs,) * 2)
        for output, weights in enumerate(self.diagonal.T):
            total[output::outputs, output::outputs] = _gram(x, weights)
        return sum((_gram(row_products(x, v), c) for c, v in self.terms), start=total)


def row_products(x: Floats, by_score: Floats) -> Floats:
    """x_i ⊗ v_i, (m, d·r): with v the gradient in the scores, each row's gradient."""
    return (x[:, :, None] * by_score[:, None, :]).reshape(len(x), x.shape[1] * by_score.shape[1])


def _gram(x: Floats, weights: Floats) -> Floats:
    if (weights < 0).any() and (weights > 0).any():
        return x.T @ (x * weights[:, None])
    sign = -1 if (weights < 0).any() else 1
    return sign * gram(Matrix(x), sign * weights)[:-1, :-1]


@dataclass(frozen=True)
class Ridge:
    """What the objective adds to the Hessian of its risk."""

    l2: float
    shape: tuple[int, int]  # (d, k)
    softmax: bool  # whether adding one number to every class's score changes nothing
    on_intercept: bool = False

    def inverse(self, hessian: Floats) -> Floats:
        """(hessian + penalty)⁻¹. No gradient has a part along a shared shift, so that is given any curvature."""
        width, outputs = self.shape
        whole = hessian + np.diag(np.repeat([self.l2] * (width - 1) + [self.l2 * self.on_intercept], outputs))
        if self.softmax and outputs > 1:
            whole += np.kron(np.eye(width), np.full((outputs, outputs), whole.diagonal().mean() / outputs))
        if finite(whole).diagonal().min() > 0:
            scales = np.outer(*[whole.diagonal() ** -0.5] * 2)
            values, vectors = eigh(whole * scales, driver="evd")
            if values[0] > _FLATTEST * values[-1]:
                inverse: Floats = (vectors / values) @ vectors.T * scales
                return inverse
        raise Withheld("The objective is flat in some direction, so the data do not settle θ. Raise `l2`.")


def leverage_corrected(moves: Floats, own: Floats, whole: Floats) -> Floats:
    """How far θ moves when a unit is left out, from its first-order move (n, p).

    A unit draws the fit towards itself, so its gradient understates its influence. `own` and `whole` are the unit's
    curvature and the objective's along that move. For a row with one score this is the HC3 correction.
    """
    leverage = np.divide(own, whole, out=np.zeros_like(own), where=whole > 0)
    whole_moves: Floats = moves / (1 - np.clip(leverage, 0, _MOST_LEVERAGE))[:, None]
    return whole_moves


def inverse_roots(matrices: Floats) -> Floats:
    """R with R Rᵀ = V⁺ for each matrix. A direction with no variance gives a zero column."""
    values, vectors = np.linalg.eigh(matrices)
    kept = values > 1e-7 * (1 + values[:, -1:])
    roots: Floats = vectors * (kept / np.sqrt(np.where(kept, values, 1)))[:, None, :]
    return roots
