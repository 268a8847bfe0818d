"""Preconditioned L-BFGS, proximal when there is an l1 term.

Passes over the rows are what cost, so a large problem is first solved on a sample. That solution is the start and the
sample's Hessian the preconditioner, after which each pass gains about two digits of the objective. A line search keeps
every step downhill when the sample misleads or the risk is not convex.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from meanmap.core.cpus import single_threaded_blas
from meanmap.core.matrix import Floats
from meanmap.learn.risk import Risk
from meanmap.learn.rows import Rows
from meanmap.learn.solvers.line_search import search
from meanmap.learn.solvers.objective import Objective, Point
from meanmap.learn.solvers.plan import Plan
from meanmap.learn.solvers.quasi_newton import QuasiNewton
from meanmap.learn.solvers.solution import Penalty, Solution, conclude

Progress: TypeAlias = Callable[[float, str], None]

EXACT = 1e-16  # weights right to about seven digits
AMPLE = 1e-8  # on many rows: still a thousandth or less of the objective's own sampling error
_MANY_ROWS, _MANY_ENTRIES = 100_000, 10_000_000
_SAMPLE_TOLERANCE, _SAMPLE_ITERATIONS = 1e-4, 50
_SETTLED = 1e-6  # with a gap below this the curvature has stopped changing
_STALLED = 1e-8  # a gap this small that no step can close is rounding, not failure
_CRAWL, _CRAWL_GAIN = 30, 1e-11  # so many steps that gain so little are crossing a valley that is all but flat
_RUNAWAY = 1e12  # weights this large mean that the objective has no minimum


def minimise(
    risk: Risk,
    rows: Rows,
    penalty: Penalty,
    start: Floats,
    *,
    tolerance: float | None = None,
    max_iterations: int = 1000,
    progress: Progress | None = None,
) -> Solution:
    """Descend from `start`, (d, k), until the objective seems within `tolerance` of a local minimum.

    The tolerance is relative where the objective exceeds 1. By default it is `EXACT`, or `AMPLE` on many rows.
    """
    if tolerance is None:
        tolerance = AMPLE if rows.count >= _MANY_ROWS and rows.entries * start.shape[1] >= _MANY_ENTRIES else EXACT
    with single_threaded_blas(), np.errstate(all="ignore"):  # the line search backs away from an overflow
        objective, plan = Objective(risk, rows, penalty), Plan.of(rows, start.shape[1])
        start = np.array(start, dtype=float, order="C")
        if not start.any() and plan.sample is not None and plan.sample is not rows:
            start = _start_from_sample(objective, plan.sample, start)
        return _descend(objective, plan, start, tolerance, max_iterations, progress)


def _start_from_sample(objective: Objective, sample: Rows, zero: Floats) -> Floats:
    risk = objective.risk.on_sample(sample)
    if risk is None:
        return zero
    # A sample overfits where all the rows would not, and its own μ may be unattainable, so it is penalised more.
    penalty = Penalty(max(objective.penalty.l2, 1 / sample.count), objective.penalty.l1)
    solution = minimise(risk, sample, penalty, zero, tolerance=_SAMPLE_TOLERANCE, max_iterations=_SAMPLE_ITERATIONS)
    return solution.weights if solution.convergence.converged else zero


def _descend(
    objective: Objective, plan: Plan, start: Floats, tolerance: float, max_iterations: int, progress: Progress | None
) -> Solution:
    point = objective.at(start)
    centred = _ignores_shared_scores(objective, point)
    if centred and np.abs(start.mean(axis=1)).max() > 1e-12:
        point = objective.at(start - start.mean(axis=1, keepdims=True))

    history, first_gap, done, converged = [point.value], 0.0, 0.0, False
    model, age, patience = None, 0, plan.patience
    while len(history) <= max_iterations and np.abs(point.weights).max() < _RUNAWAY:
        if model is None:
            model, age = QuasiNewton(plan.preconditioner(objective, point.weights), centred=centred), 0
        step = model.step(point, objective.penalty.l1)
        slope = objective.slope(point, step)
        gap = abs(slope) / 2 / max(1.0, abs(point.value))  # what the model expects the step to gain
        if gap <= tolerance:
            # So short a step needs no pass to check it, and it lands a proximal solution exactly on its zeros.
            point, converged = Point(point.weights + step, point.value + slope / 2, point.gradient), True
            history.append(point.value)
            break

        reached = search(objective, point, step, slope) if slope < 0 else None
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
        if progress is not None:
            first_gap = first_gap or gap
            done = max(done, _share_done(first_gap, gap, tolerance))
            progress(done, "solving")
    return conclude(point.weights, history, len(history) - 1, objective.gradient_norm(point), converged=converged)


def _share_done(first_gap: float, gap: float, tolerance: float) -> float:
    """Of the digits that were to be gained."""
    wanted = np.log(first_gap / max(tolerance, EXACT))
    return float(np.clip(np.log(first_gap / gap) / wanted, 0, 1)) if 0 < wanted < math.inf else 1.0


def _ignores_shared_scores(objective: Objective, point: Point) -> bool:
    """Whether adding one vector to every class's weights changes only the l2 term, as under a softmax.

    The minimum then has weights that sum to 0 over the classes, and leaving that subspace only slows the descent.
    """
    if point.weights.shape[1] == 1 or objective.penalty.l1:
        return False
    shared = point.gradient.sum(axis=1)
    shared[:-1] -= objective.penalty.l2 * point.weights[:-1].sum(axis=1)
    return bool(np.abs(shared).max() < min(1e-10, 1e-6 * np.abs(point.gradient).max()))
