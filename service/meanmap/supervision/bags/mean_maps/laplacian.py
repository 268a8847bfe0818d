"""Laplacian Mean Map: each bag has its own class means b_j^c, and similar bags have similar ones.

    minimise Σ_j w_j ‖b_j − Σ_c π_jc b_j^c‖² + γ Σ_c (Σ_{j<k} v_jk ‖b_j^c − b_k^c‖² + ε Σ_j ‖b_j^c‖²)
    ν_c = Σ_j p_j π_jc b_j^c

The normal equations are A·[b^c] = Π D_w B, with A = Π D_w Πᵀ + γL of order nK. A is symmetric, so ν_c takes one solve
whatever the number of features. It is never formed: conjugate gradients need only products with it.
Source: Patrini, Nock, Rivera and Caetano, NIPS 2014.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from meanmap.core.matrix import Floats
from meanmap.supervision.bags.mean_maps.similarity import Graph
from meanmap.supervision.bags.totals import Totals

_TOLERANCE = 1e-9
_MOST_ITERATIONS = 2000
_NO_LINK = 1e-11  # beside the bag weights, a similarity this small is lost in rounding
_TIE = 1e-7  # a pull too weak to move any mean that the bags determine, for those that they leave open


class LaplacianSystem:
    def __init__(self, totals: Totals, bag_weights: Floats, graph: Graph, gamma: float, epsilon: float) -> None:
        self.totals, self.weights, self.graph, self.gamma = totals, bag_weights, graph, gamma
        self.shares = np.ascontiguousarray(totals.expected_shares().T)  # (K, n), as is every vector here
        links = gamma * graph > _NO_LINK * bag_weights.mean()
        self.components = int(connected_components(links, directed=False)[0])
        self.converged = True

        # An island of the graph borrows the other bags' class means, and classes that always go together share theirs.
        tie = _TIE * float(bag_weights.mean())
        self._bag_tie = tie if self.components > 1 else 0
        self._class_tie = tie / 100 if np.linalg.matrix_rank(self.shares) < len(self.shares) else 0
        self._diagonal = gamma * (graph.sum(axis=1) + epsilon) + self._bag_tie + self._class_tie
        self._shrunk = epsilon > 0

    def targets(self) -> Floats:
        """(n, K)."""
        portions = self.shares * self.totals.weights
        if len(portions) == 2:  # only the difference of the two classes matters
            signed = self._bag_targets(portions * [[-1], [1]])
            return np.column_stack([1 - signed, 1 + signed]) / 2
        table = np.column_stack([self._bag_targets(portions * only[:, None]) for only in np.eye(len(portions))])
        prior = self.totals.weights @ table if self._shrunk else self.totals.prior
        # The prior must sum to 1 and hold every class, or an intercept runs away.
        prior = np.where(prior > 1e-12, prior, self.totals.prior)
        shifted: Floats = table + prior / prior.sum() - self.totals.weights @ table
        return shifted

    def class_means(self, means: Floats) -> Floats:
        """From the bag means (n, d) to b_j^c, (n, K, d)."""
        return np.stack([self._solve(self.shares * (self.weights * column)).T for column in means.T], axis=2)

    def _bag_targets(self, portions: Floats) -> Floats:
        mixed: Floats = np.einsum("cj,cj->j", self.shares, self._solve(portions))
        return mixed * self.weights / self.totals.weights

    def _solve(self, right: Floats) -> Floats:
        shape, shares, diagonal = right.shape, self.shares, self._diagonal

        def multiply(flat: Floats) -> Floats:
            u = flat.reshape(shape)
            product: Floats = shares * (self.weights * np.einsum("cj,cj->j", shares, u)) + diagonal * u
            product -= self.gamma * (self.graph @ u.T).T
            if self._bag_tie or self._class_tie:
                product -= self._bag_tie * u.mean(axis=1, keepdims=True) + self._class_tie * u.mean()
            return product.ravel()

        # Each bag's own K × K block is a diagonal plus rank one, so Sherman and Morrison invert it.
        damping = self.weights / (diagonal + self.weights * (shares**2).sum(axis=0))

        def precondition(flat: Floats) -> Floats:
            r = flat.reshape(shape)
            solved: Floats = (r - shares * (damping * np.einsum("cj,cj->j", shares, r))) / diagonal
            return solved.ravel()

        system, inverse = (
            LinearOperator((right.size,) * 2, matvec, dtype=float) for matvec in (multiply, precondition)
        )
        solution, unfinished = cg(system, right.ravel(), rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS, M=inverse)
        self.converged &= not unfinished
        return np.reshape(solution, shape)
