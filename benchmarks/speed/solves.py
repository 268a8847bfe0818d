"""Rows in memory to weights (μ, then step 2) at the default settings, beside the fastest peer."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from benchmarks.speed import problems
from benchmarks.speed.figures import Figure, best_of
from benchmarks.speed.peers import Peer, fastest_solver
from benchmarks.speed.problems import Problem
from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.rows import MemoryRows, Rows
from meanmap.optim.estimate import Estimate, Targets
from meanmap.optim.losses import loss_named
from meanmap.optim.objective import Solving
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.two_step import TwoStep

_PART_ROWS = 50_000


def as_rows(problem: Problem) -> MemoryRows:
    """In batches of the size and layout that the encoder gives."""
    batches = []
    for start in range(0, len(problem.y), _PART_ROWS):
        x, y = problem.x[start : start + _PART_ROWS], problem.y[start : start + _PART_ROWS]
        matrix = Matrix(np.asfortranarray(x)) if isinstance(x, np.ndarray) else Matrix(np.empty((len(y), 0)), x)
        batches.append(Batch(matrix, y, start + np.arange(len(y))))
    return MemoryRows(batches)


def fit(rows: Rows, classes: int) -> Floats:
    targets = Targets(np.eye(classes))
    estimate = Estimate(targets.operator(rows), targets, suggested_l2=1 / rows.count)
    return TwoStep.of(estimate, loss_named("logistic")).solve(rows, Penalty(estimate.suggested_l2), Solving()).theta


def _compare(work: str, problem: Problem, solvers: Sequence[str], target: float) -> tuple[Figure, Peer, float]:
    rows = as_rows(problem)
    seconds, weights = best_of(3, lambda: fit(rows, problem.y.max() + 1))
    one_pass, _ = best_of(5, lambda: rows.sum(lambda batch: (batch.x @ weights[:, 0])[0]))
    objective = problem.objective(weights)
    peer = fastest_solver(problem, solvers, objective)
    ours = f"{seconds:.2f} s, or {seconds / one_pass:.0f} bare passes"
    meaning = "times faster" if peer.finished else "times faster, at least"
    return Figure(work, ours, str(peer), peer.seconds / seconds, meaning, target), peer, objective


@cache
def dense_comparison() -> tuple[Figure, Peer, float]:
    """With the fastest peer and our objective, which the whole job is measured against too."""
    problem = problems.dense(1_000_000, 100)
    return _compare("solve, dense 1,000,000 × 100", problem, ["newton-cholesky", "glum", "lbfgs"], 15)


def dense() -> Iterator[Figure]:
    yield dense_comparison()[0]


def sparse() -> Iterator[Figure]:
    problem, solvers = problems.sparse(1_000_000, 100_000, 30), ["newton-cg", "liblinear-dual", "lbfgs", "saga"]
    yield _compare("solve, sparse 1,000,000 × 100,000, 30 entries a row", problem, solvers, 2)[0]


def softmax() -> Iterator[Figure]:
    problem, solvers = problems.dense(200_000, 100, classes=10), ["lbfgs", "newton-cg", "newton-cholesky"]
    yield _compare("solve, softmax 200,000 × 100, 10 classes", problem, solvers, 3)[0]
