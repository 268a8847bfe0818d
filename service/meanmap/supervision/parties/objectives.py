"""Step 2 with no rows at all, from what the parties have added up."""

import sys
from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.core.rows import Rows
from meanmap.optim.losses.base import Loss
from meanmap.optim.objective import LinearObjective, Solving
from meanmap.optim.solvers.preconditioner import DensePreconditioner, Preconditioner
from meanmap.optim.solvers.risk import Risk, Strategy
from meanmap.optim.solvers.solution import Penalty, Solution, conclude
from meanmap.optim.two_step import TwoStep
from meanmap.supervision.parties.rados import solve_ridge


@dataclass(frozen=True)
class QuadraticRisk(Risk):
    """The square loss sees the rows through C = mean(x xᵀ) alone: R(θ) = Σ_c (1 + θ_cᵀCθ_c) + ⟨θ, linear⟩."""

    second_moments: Floats  # C, (d, d)
    linear: Floats  # (d, k)

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        products = self.second_moments @ theta
        return theta.shape[1] + float(np.vdot(theta, products + self.linear)), 2 * products + self.linear

    def strategy(self, outputs: int) -> Strategy:
        def exact(theta: Floats, l2: float) -> Preconditioner:
            shared = DensePreconditioner(2 * self.second_moments[None], l2)  # every class has the same Hessian
            shared.diagonal = np.broadcast_to(shared.diagonal, theta.shape)
            return shared

        return Strategy(exact, patience=sys.maxsize)


@dataclass(frozen=True, kw_only=True, eq=False)
class MomentObjective(TwoStep):
    """For the square loss, and for the unhinged one, which needs only μ."""

    second_moments: Floats

    def factored_risk(self, rows: Rows, loss: Loss) -> Risk:
        return QuadraticRisk(self.second_moments, self.factored.odd(self.operator))


@dataclass(frozen=True, kw_only=True, eq=False)
class RadoRidge(LinearObjective):
    """mean (1 − θ·r)² + l2·θᵀΓθ. A block's score is near 1 and a row's far smaller, so there is no link."""

    joined: Floats  # the rados r, (n, d)
    penalties: Floats  # the diagonal of Γ, (d,)

    def solve(self, rows: Rows, penalty: Penalty, how: Solving) -> Solution:
        penalties = penalty.l2 * self.penalties
        theta = solve_ridge(self.joined, penalties)
        objective = float(np.mean((1 - self.joined @ theta) ** 2) + penalties @ theta**2)
        return conclude(theta[:, None], [objective], 0, 0.0, converged=True)
