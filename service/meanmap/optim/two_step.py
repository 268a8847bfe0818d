"""Step 2: minimise J(θ) = mean_i e(θ·x_i) + a·θ·μ + (l2/2)‖θ‖² + l1‖θ‖₁, from the rows and μ alone.

`factored` gives the forms for more than two classes. Source: Patrini, Nielsen, Nock and Carioni, ICML 2016.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows
from meanmap.optim.curvature import Curvature
from meanmap.optim.estimate import Estimate, Targets
from meanmap.optim.factored import FactoredLoss, FactoredRisk
from meanmap.optim.losses.base import Loss
from meanmap.optim.mu_sgd import mu_sgd
from meanmap.optim.objective import ROUGH, LinearObjective, RowObjective, Solving
from meanmap.optim.options import check_penalty, choose_solver
from meanmap.optim.solvers.lbfgs import minimise
from meanmap.optim.solvers.penalised import soft_threshold
from meanmap.optim.solvers.risk import Risk
from meanmap.optim.solvers.solution import Penalty, Solution, conclude


@dataclass(frozen=True, kw_only=True, eq=False)
class TwoStep(LinearObjective):
    loss: Loss
    operator: Floats  # ν, (d, K)
    targets: Targets | None

    @classmethod
    def of(cls, estimate: Estimate, loss: Loss, search_margin: float = 0.0, **more: Any) -> Self:
        return cls(
            class_prior=estimate.class_prior,
            default_l2=estimate.suggested_l2,
            link=loss.link,
            search_margin=None if loss.linear else search_margin,  # under a linear loss l2 only scales θ
            loss=loss,
            operator=estimate.operator,
            targets=estimate.targets,
            **more,
        )

    @cached_property
    def factored(self) -> FactoredLoss:
        return FactoredLoss(self.loss, self.operator.shape[1], self.targets.group_weights if self.targets else None)

    def factored_risk(self, rows: Rows, loss: Loss) -> Risk:
        """`loss` is this one's, or a smoothing of it."""
        return FactoredRisk(rows, replace(self.factored, loss=loss), self.operator, self.targets)

    def solve(self, rows: Rows, penalty: Penalty, how: Solving) -> Solution:
        return self.solve_to(ROUGH if how.rough else None, rows, penalty, how)

    def solve_to(self, tolerance: float | None, rows: Rows, penalty: Penalty, how: Solving) -> Solution:
        """`tolerance` is on the objective, as in `minimise`."""
        solver, linear = choose_solver(self.loss, how.solver, penalty.l1), self.factored.odd(self.operator)
        check_penalty(self.loss, penalty.l2)
        if self.loss.linear:
            return _solve_linear(linear, penalty)

        *smoothings, last = self.loss.smoothings()
        start = np.zeros_like(linear) if how.start is None else how.start
        if solver == "mu_sgd":
            drawn = FactoredRisk(rows, replace(self.factored, loss=last), self.operator)
            solution = mu_sgd(drawn, penalty.l2, start, seed=how.seed, progress=how.progress)
        else:
            for loss in smoothings:
                start = minimise(self.factored_risk(rows, loss), penalty, start, tolerance=ROUGH).theta
            risk = self.factored_risk(rows, last)
            solution = minimise(risk, penalty, start, tolerance=tolerance, progress=how.progress)
        return replace(solution, warnings=solution.warnings + _attainability(solution, self.loss, penalty))


class BackwardCorrection(TwoStep, RowObjective):
    """The same objective row by row, with each row's target in place of its label, so that any model can minimise it.

    That needs targets that are unbiased whatever the row's features. They have negative entries, so the loss has no
    lower bound and a flexible model must stop early. Source: Patrini, Rozza, Menon, Nock and Qu, CVPR 2017.
    """

    def row_loss_and_gradient(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
        assert self.targets is not None
        (even, gradient), odd = self.factored.even(scores, batch), self.factored.odd(self.targets(batch))
        return even + np.einsum("ik,ik->i", scores, odd), gradient + odd

    def row_hessian(self, scores: Floats, batch: Batch) -> Floats:
        return self.factored.hessian(scores, batch)

    def row_curvature(self, scores: Floats, batch: Batch) -> Curvature:
        return self.factored.curvature(scores, batch)


@np.errstate(over="ignore")
def _solve_linear(linear: Floats, penalty: Penalty) -> Solution:
    """With a constant even part the rows drop out, and the intercept needs the l2 penalty too."""
    theta = np.vstack([soft_threshold(-linear[:-1], penalty.l1), -linear[-1]]) / penalty.l2
    objective = linear.shape[1] - penalty.l2 / 2 * float(np.vdot(theta, theta))
    return conclude(theta, [objective], 0, 0.0, converged=True)


def _attainability(solution: Solution, loss: Loss, penalty: Penalty) -> tuple[Notice, ...]:
    """Under any real labels the risk is at least the loss's floor, so one below it shows that none give this μ."""
    risk = solution.convergence.objective - penalty.of(solution.theta)
    if risk >= loss.floor * solution.theta.shape[1] - 1e-9:
        return ()
    detail = (
        f"No labelling of these rows gives the estimated μ: the unpenalised risk is {risk:.3g}, which is below the "
        f"least possible {loss.name} loss. The model leans on its penalty and may be overconfident. Raise `l2`."
    )
    return (Notice(code="unattainable_mu", detail=detail),)
