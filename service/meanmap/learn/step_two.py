"""Step 2: minimise J(θ) = mean_i e(θ·x_i) + a·θ·μ + (l2/2)‖θ‖² + l1‖θ‖₁, from the rows and μ alone.

`factored` gives the forms for more than two classes. Source: Patrini, Nielsen, Nock and Carioni, ICML 2016.
"""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.learn.estimate import Estimate
from meanmap.learn.factored import FactoredRisk
from meanmap.learn.losses import Loss
from meanmap.learn.losses.unhinged import Unhinged
from meanmap.learn.rows import Rows
from meanmap.learn.solvers.lbfgs import Progress, minimise
from meanmap.learn.solvers.mu_sgd import mu_sgd
from meanmap.learn.solvers.objective import soft_threshold
from meanmap.learn.solvers.solution import Penalty, Solution, conclude

Solver: TypeAlias = Literal["lbfgs", "mu_sgd", "proximal"]

_ROUGH = 1e-5  # the tolerance for a smoothing that is only the start of the next


def choose_solver(loss: Loss, solver: Solver | Literal["auto"], l1: float) -> Solver:
    """Resolve `auto`, and refuse a solver that cannot work. Every solver takes every loss, as kinks are rounded."""
    if solver == "auto":
        return "proximal" if l1 else "lbfgs"
    if l1 and solver != "proximal":
        raise Refusal(
            "incompatible_solver",
            f"The solver {quote(solver)} cannot reach the exact zeros of an l1 penalty on the {loss.name} loss. "
            "Use 'proximal' or 'auto', or leave out `l1`.",
            pointer("solver"),
        )
    return solver


def check_penalty(loss: Loss, l2: float) -> None:
    """Refuse a penalty under which the loss has no minimum, whatever the data."""
    if isinstance(loss, Unhinged) and not l2:
        raise Refusal(
            "l2_required",
            "The unhinged loss is linear, so it has no minimum when `l2` is 0. Give a positive `l2`, or 'auto'.",
            pointer("l2"),
        )


def solve(
    rows: Rows,
    estimate: Estimate,
    loss: Loss,
    penalty: Penalty,
    *,
    solver: Solver | Literal["auto"] = "auto",
    start: Floats | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    progress: Progress | None = None,
) -> Solution:
    """The weights, (d, k). `tolerance` is on the objective, as in `minimise`."""
    solver = choose_solver(loss, solver, penalty.l1)
    check_penalty(loss, penalty.l2)
    *rough, risk = (FactoredRisk(each, estimate.operator, estimate.targets) for each in loss.smoothings())
    if isinstance(loss, Unhinged):
        return _solve_linear(risk.linear, penalty)

    start = np.zeros_like(risk.linear) if start is None else start
    if solver == "mu_sgd":
        solution = mu_sgd(risk, rows, penalty.l2, start, seed=seed, tolerance=tolerance, progress=progress)
    else:
        for each in rough:
            start = minimise(each, rows, penalty, start, tolerance=_ROUGH).weights
        solution = minimise(risk, rows, penalty, start, tolerance=tolerance, progress=progress)
    return replace(solution, warnings=solution.warnings + _attainability(solution, loss, penalty))


@np.errstate(over="ignore")
def _solve_linear(linear: Floats, penalty: Penalty) -> Solution:
    """With a constant even part the rows drop out, and the intercept needs the l2 penalty too."""
    weights = np.vstack([soft_threshold(-linear[:-1], penalty.l1), -linear[-1]]) / penalty.l2
    objective = linear.shape[1] - penalty.l2 / 2 * float(np.vdot(weights, weights))
    return conclude(weights, [objective], 0, 0.0, converged=True)


def _attainability(solution: Solution, loss: Loss, penalty: Penalty) -> tuple[Notice, ...]:
    """Under any real labels the risk is at least the loss's floor, so one below it shows that none give this μ."""
    risk = solution.convergence.objective - penalty.of(solution.weights)
    if risk >= loss.floor * solution.weights.shape[1] - 1e-9:
        return ()
    detail = (
        f"No labelling of these rows gives the estimated μ: the unpenalised risk is {risk:.3g}, which is below the "
        f"least possible {loss.name} loss. The model leans on its penalty and may be overconfident. Raise `l2`."
    )
    return (Notice(code="unattainable_mu", detail=detail),)
