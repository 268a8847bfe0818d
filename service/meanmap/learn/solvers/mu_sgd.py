"""μSGD: stochastic gradient descent that sees no labels.

    θ ← θ − η·(mean over a minibatch of e′(θ·x)·x + a·μ + l2·θ)

The paper draws a sign σ for each row and takes σ·ℓ′(σθ·x), whose mean over σ is e′(θ·x); using that mean only removes
noise. It misprints the term a·μ as a·μ/2, which is biased. Source: Patrini, Nielsen, Nock and Carioni, ICML 2016.

Each round takes twice the steps of the last and averages its iterates, until a round no longer improves the objective.
"""

import numpy as np

from meanmap.core.cpus import single_threaded_blas
from meanmap.core.matrix import Floats, Matrix
from meanmap.learn.factored import FactoredRisk
from meanmap.learn.rows import Block, Rows
from meanmap.learn.solvers.lbfgs import Progress
from meanmap.learn.solvers.objective import Objective
from meanmap.learn.solvers.solution import Penalty, Solution, conclude

_BATCH = 64
_FIRST_STEPS, _ROUNDS = 250, 7
_TOLERANCE = 5e-4
_POOL_ENTRIES = 2**24  # rows are drawn from a pool of at most this size, itself drawn afresh each round


def mu_sgd(
    risk: FactoredRisk,
    rows: Rows,
    l2: float,
    start: Floats,
    *,
    seed: int,
    tolerance: float | None = None,
    progress: Progress | None = None,
) -> Solution:
    objective, random = Objective(risk, rows, Penalty(l2)), np.random.default_rng(seed)
    pool_size = max(_BATCH, _POOL_ENTRIES * rows.count // max(rows.entries, 1))
    with single_threaded_blas(), np.errstate(all="ignore"):
        pool = rows.sample(pool_size, seed)
        rate = 1 / (risk.stiffness * _largest_eigenvalue(pool.x, random) + l2)
        best = objective.at(start)
        history, steps, converged = [best.value], 0, False
        for number in range(_ROUNDS):
            if number and pool_size < rows.count:
                pool = rows.sample(pool_size, seed + number)
            length = _FIRST_STEPS * 2**number
            point = objective.at(_round(risk, pool, l2, best.weights, rate, length, random))
            gain, steps = (best.value - point.value) / max(1.0, abs(best.value)), steps + length
            best = point if gain > 0 or not number else best
            history.append(best.value)
            if not np.isfinite(best.value):
                break
            if converged := number > 0 and abs(gain) <= (tolerance or _TOLERANCE):
                break
            # With little gained, the noise of the steps is what is left.
            rate /= 4 if gain < 0 else 1.4
            if progress is not None:
                progress(2.0 ** (number + 1 - _ROUNDS), "solving")
    return conclude(best.weights, history, steps, objective.gradient_norm(best), converged=converged)


def _round(
    risk: FactoredRisk, pool: Block, l2: float, start: Floats, rate: float, steps: int, random: np.random.Generator
) -> Floats:
    """The mean of the later half of the iterates."""
    shuffled = pool[random.permutation(len(pool))]
    count = max(1, len(pool) // _BATCH)
    batches = [shuffled[number::count] for number in range(min(count, steps))]
    order = np.concatenate([random.permutation(len(batches)) for _ in range(-(-steps // len(batches)))])[:steps]
    weights, total, drift = start.copy(), np.zeros_like(start), rate * risk.linear
    for step, number in enumerate(order):
        batch = batches[number]
        slopes = risk.even.terms(batch.x @ weights, batch.groups)[1]
        weights[:-1] *= 1 - rate * l2
        weights -= rate / len(batch) * batch.x.weighted_sum(slopes) + drift
        if step >= steps // 2:
            total += weights
    return total / (steps - steps // 2)


def _largest_eigenvalue(x: Matrix, random: np.random.Generator) -> float:
    """Of mean(x xᵀ), by power iteration, plus what a minibatch adds to it."""
    direction = random.normal(size=x.width)
    for _ in range(10):
        direction = x.weighted_sum(x @ (direction / np.linalg.norm(direction))) / len(x)
    return float(np.linalg.norm(direction)) + x.entries / len(x) / _BATCH
