"""Preconditioned L-BFGS, proximal when there is an l1 term.

Passes over the rows are what cost, so a large problem is first solved on a sample. That solution is the start and the
sample's Hessian the preconditioner, after which each pass gains about two digits of the objective. A line search keeps
every step downhill when the sample misleads or the risk is not convex.
"""

import math
from itertools import pairwise

import numpy as np

from meanmap.core.cpus import single_threaded_blas
from meanmap.core.matrix import Floats
from meanmap.core.progress import Progress, no_progress
from meanmap.optim.solvers.line_search import line_search
from meanmap.optim.solvers.penalised import PenalisedRisk, Point
from meanmap.optim.solvers.quasi_newton import QuasiNewton
from meanmap.optim.solvers.risk import Risk, Strategy
from meanmap.optim.solvers.solution import Penalty, Solution, conclude

EXACT = 1e-16  # θ right to about seven digits
AMPLE = 1e-8  # on many rows: still a thousandth or less of the objective's own sampling error
_SAMPLE_TOLERANCE, _SAMPLE_ITERATIONS = 1e-4, 50
_SETTLED = 1e-6  # with a gap below this the curvature has stopped changing
_STALLED = 1e-8  # a gap this small that no step can close is rounding, not failure
_CRAWL, _CRAWL_GAIN = 30, 1e-11  # so many steps that gain so little are crossing a valley that is all but flat
_CAUTION, _LEAST_LEFT = 4, 0.01  # in foreseeing what the last step leaves, which saves a pass
_RUNAWAY = 1e12  # coefficients this large mean that the objective has no minimum


def minimise(
    risk: Risk,
    penalty: Penalty,
    start: Floats,
    *,
    tolerance: float | None = None,
    max_iterations: int = 1000,
    progress: Progress = no_progress,
) -> Solution:
    """Descend from `start`, (d, k), until the objective seems within `tolerance` of a local minimum.

    The tolerance is relative where the objective exceeds 1. By default it is `EXACT`, or `AMPLE` on many rows.
    """
    with single_threaded_blas(), np.errstate(all="ignore"):  # the line search backs away from an overflow
        strategy, start = risk.strategy(start.shape[1]), np.array(start, dtype=float, order="C")
        if tolerance is None:
            tolerance = AMPLE if strategy.large else EXACT
        if strategy.smaller is not None and not start.any():
            start = _start_from_sample(*strategy.smaller, penalty, start)
        return _descend(PenalisedRisk(risk, penalty), strategy, start, tolerance, max_iterations, progress)


def _start_from_sample(risk: Risk, least_l2: float, penalty: Penalty, zero: Floats) -> Floats:
    penalty = Penalty(max(penalty.l2, least_l2), penalty.l1)
    solution = minimise(risk, penalty, zero, tolerance=_SAMPLE_TOLERANCE, max_iterations=_SAMPLE_ITERATIONS)
    return solution.theta if solution.convergence.converged else zero


def _descend(
    objective: PenalisedRisk,
    strategy: Strategy,
    start: Floats,
    tolerance: float,
    max_iterations: int,
    progress: Progress,
) -> Solution:
    point = objective.at(start)
    centred = _ignores_shared_scores(objective, point)
    if centred and np.abs(start.mean(axis=1)).max() > 1e-12:
        point = objective.at(start - start.mean(axis=1, keepdims=True))

    history, gaps, done, converged = [point.value], list[float](), 0.0, False
    model, age, patience = None, 0, strategy.patience
    while len(history) <= max_iterations and np.abs(point.theta).max() < _RUNAWAY:
        if model is None:
            model, age = QuasiNewton(strategy.precondition(point.theta, objective.penalty.l2), centred=centred), 0
        step = model.step(point, objective.penalty.l1)
        slope = objective.slope(point, step)
        gap = abs(slope) / 2 / max(1.0, abs(point.value))  # what the model expects the step to gain
        gaps.append(gap)
        if gap * (_share_left(gaps) if strategy.large else 1) <= tolerance:
            # So short a step needs no pass to check it, and it lands a proximal solution exactly on its zeros.
            point, converged = Point(point.theta + step, point.value + slope / 2, point.gradient), True
            history.append(point.value)
            break

        reached = line_search(objective, point, step, slope) if slope < 0 else None
        if reached is None and not age:
            converged = gap <= _STALLED
            break
        if reached is None:
            model = None
            continue
        model.learn(point, reached)
        point, age = reached, age + 1
        history.append(point.value)
        if len(history) > _CRAWL and history[-_CRAWL] - point.value < _CRAWL_GAIN * max(1.0, abs(point.value)):
            tolerance = max(tolerance, _STALLED)
        if age >= patience and gap > _SETTLED:
            model, patience = None, math.ceil(1.3 * patience)
        done = max(done, _share_done(gaps[0], gap, tolerance))
        progress(done, "solving")
    return conclude(point.theta, history, len(history) - 1, objective.gradient_norm(point), converged=converged)


def _share_left(gaps: list[float]) -> float:
    """Of the last gap, once its step is taken. It is 1 unless every step so far has closed most of its gap."""
    if len(gaps) < 3:
        return 1.0
    return min(1.0, max(_LEAST_LEFT, *(_CAUTION * after / before for before, after in pairwise(gaps))))


def _share_done(first_gap: float, gap: float, tolerance: float) -> float:
    """Of the digits that were to be gained."""
    wanted = math.log(first_gap / max(tolerance, EXACT))
    return min(max(math.log(first_gap / gap) / wanted, 0), 1) if 0 < wanted < math.inf else 1.0


def _ignores_shared_scores(objective: PenalisedRisk, point: Point) -> bool:
    """Whether adding one vector to every class's θ changes only the l2 term, as under a softmax.

    The minimum then has coefficients that sum to 0 over the classes, and leaving that subspace only slows the descent.
    """
    if point.theta.shape[1] == 1 or objective.penalty.l1:
        return False
    shared = point.gradient.sum(axis=1)
    shared[:-1] -= objective.penalty.l2 * point.theta[:-1].sum(axis=1)
    return bool(np.abs(shared).max() < min(1e-10, 1e-6 * np.abs(point.gradient).max()))
