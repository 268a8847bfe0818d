"""μSGD: stochastic gradient descent that sees no labels.

    θ ← θ − η·(mean over a minibatch of e′(θ·x)·x + a·μ + l2·θ)

The paper draws a sign σ for each row and takes σ·ℓ′(σθ·x), whose mean over σ is e′(θ·x); using that mean only removes
noise. It misprints the term a·μ as a·μ/2, which is biased. Source: Patrini, Nielsen, Nock and Carioni, ICML 2016.

Each round takes twice the steps of the last and averages its iterates, until a round no longer improves the objective.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.cpus import single_threaded_blas
from meanmap.core.matrix import Floats, Ints
from meanmap.core.progress import Progress, no_progress
from meanmap.optim.factored import FactoredLoss, FactoredRisk
from meanmap.optim.solvers.penalised import PenalisedRisk
from meanmap.optim.solvers.solution import Penalty, Solution, conclude

_MINIBATCH = 64
_FIRST_STEPS, _ROUNDS = 250, 7
_TOLERANCE = 5e-4
_POOL_ENTRIES = 2**24  # rows are drawn from a pool of at most this size, itself drawn afresh each round


def mu_sgd(risk: FactoredRisk, l2: float, start: Floats, *, seed: int, progress: Progress = no_progress) -> Solution:
    rows, objective, random = risk.rows, PenalisedRisk(risk, Penalty(l2)), np.random.default_rng(seed)
    pool_size = max(_MINIBATCH, _POOL_ENTRIES * rows.count // max(rows.entries, 1))
    with single_threaded_blas(), np.errstate(all="ignore"):
        pool = rows.sample(pool_size, seed)
        rate = 1 / (_steepest(risk.loss) * _largest_eigenvalue(pool, random) + l2)
        best = objective.at(start)
        history, steps, converged = [best.value], 0, False
        for number in range(_ROUNDS):
            if number and pool_size < rows.count:
                pool = rows.sample(pool_size, seed + number)
            length = _FIRST_STEPS * 2**number
            point = objective.at(_round(risk, pool, l2, best.theta, rate, length, random))
            gain, steps = (best.value - point.value) / max(1.0, abs(best.value)), steps + length
            best = point if gain > 0 or not number else best
            history.append(best.value)
            if not np.isfinite(best.value):
                break
            if converged := number > 0 and abs(gain) <= _TOLERANCE:
                break
            # With little gained, the noise of the steps is what is left.
            rate /= 4 if gain < 0 else 1.4
            progress(2.0 ** (number + 1 - _ROUNDS), "solving")
    return conclude(best.theta, history, steps, objective.gradient_norm(best), converged=converged)


def _round(
    risk: FactoredRisk, pool: Batch, l2: float, start: Floats, rate: float, steps: int, random: np.random.Generator
) -> Floats:
    """The mean of the later half of the iterates."""
    theta, total, drift = start.copy(), np.zeros_like(start), rate * risk.linear
    for step, batch in enumerate(_minibatches(pool, steps, random)):
        gradient = risk.loss.even(batch.x @ theta, batch)[1]
        theta[:-1] *= 1 - rate * l2
        theta -= rate / len(batch) * batch.x.weighted_sum(gradient) + drift
        if step >= steps // 2:
            total += theta
    return total / (steps - steps // 2)


def _minibatches(pool: Batch, steps: int, random: np.random.Generator) -> Iterator[Batch]:
    count = max(1, len(pool) // _MINIBATCH)
    epochs = -(-steps // count)
    if pool.weights is not None:
        drawn = (rows for _ in range(epochs) for rows in np.array_split(_by_weight(pool.weights, random), count))
        return (pool[rows] for rows in islice(drawn, steps))
    shuffled = pool[random.permutation(len(pool))]
    batches = [shuffled[number::count] for number in range(min(count, steps))]
    order = np.concatenate([random.permutation(len(batches)) for _ in range(epochs)])
    return (batches[number] for number in order[:steps])


def _by_weight(weights: Floats, random: np.random.Generator) -> Ints:
    """An epoch in which rows come up in proportion to their weights. A systematic sample is the least noisy."""
    points = (np.arange(len(weights)) + random.random()) * weights.mean()
    return random.permutation(np.searchsorted(np.cumsum(weights[:-1]), points, side="right"))


def _steepest(factored: FactoredLoss) -> float:
    """A bound on e″ that is fit for choosing a step size; a narrow rounding counts as a wide one."""
    return 0.5 if factored.multinomial else float(factored.loss.smoothings()[0].second_derivative(np.zeros(1))[0])


def _largest_eigenvalue(pool: Batch, random: np.random.Generator) -> float:
    """Of mean(x xᵀ), by power iteration, plus what a minibatch adds to it."""
    x, direction = pool.x, random.normal(size=pool.x.width)
    for _ in range(10):
        direction = x.weighted_sum(pool.weighted(x @ (direction / np.linalg.norm(direction)))) / pool.weight
    return float(np.linalg.norm(direction)) + x.entries / len(x) / _MINIBATCH
