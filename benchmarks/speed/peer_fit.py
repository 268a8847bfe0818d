"""Time one peer on a saved problem. Runs in the peers' environment, and prints a line of JSON for each result.

A solver is given ever tighter tolerances until it reaches the objective asked for, and only that last fit counts, so it
is timed at its best setting. An alarm ends the process once a fit has lasted longer than the fastest peer's.
"""

import argparse
import json
import signal
import time
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.speed.problems import Problem


def scikit_learn(**options: Any) -> Callable[[Problem, float], Any]:
    return lambda problem, tolerance: LogisticRegression(tol=tolerance, max_iter=10_000, **options)


def glum(problem: Problem, tolerance: float) -> Any:
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(family="binomial", alpha=problem.l2, l1_ratio=0, gradient_tol=tolerance)


# Each with its package, the memory order that it reads without a copy, and the loosest tolerance worth trying.
SOLVERS = {
    "lbfgs": (scikit_learn(solver="lbfgs"), "scikit-learn", "C", 1e-4),
    "newton-cholesky": (scikit_learn(solver="newton-cholesky"), "scikit-learn", "C", 1e-3),
    "newton-cg": (scikit_learn(solver="newton-cg"), "scikit-learn", "C", 1e-4),
    "liblinear": (scikit_learn(solver="liblinear"), "scikit-learn", "C", 1e-4),
    "liblinear-dual": (scikit_learn(solver="liblinear", dual=True), "scikit-learn", "C", 1.0),
    "saga": (scikit_learn(solver="saga"), "scikit-learn", "C", 1e-2),
    "glum": (glum, "glum", "F", 1e-2),
}


def timed_fit(model: Any, x: Any, y: Any, limit: float) -> float:
    signal.setitimer(signal.ITIMER_REAL, limit)
    start = time.perf_counter()
    model.fit(x, y)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return time.perf_counter() - start


def solve(problem: Problem, solver: str, objective: float, limit: float) -> None:
    make, package, order, loosest = SOLVERS[solver]
    x = np.asarray(problem.x, order=order) if isinstance(problem.x, np.ndarray) else problem.x
    for tolerance in loosest / np.sqrt(10) ** np.arange(12):
        model = make(problem, tolerance)
        seconds = timed_fit(model, x, problem.y, limit)
        weights = np.vstack([np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_)])
        if (reached := problem.objective(weights)) <= objective:
            name = f"{package} {version(package)} {solver}".removesuffix(" glum")
            print(json.dumps({"name": name, "seconds": seconds, "objective": reached}), flush=True)
            if 2 * seconds < limit:  # once more, warm
                seconds = timed_fit(make(problem, tolerance), x, problem.y, limit)
                print(json.dumps({"name": name, "seconds": seconds, "objective": reached}))
            return


def clean(problem: Problem, limit: float) -> None:
    from cleanlab.classification import CleanLearning

    x, name = np.ascontiguousarray(problem.x), f"cleanlab {version('cleanlab')} CleanLearning"
    for solver in ("lbfgs", "newton-cholesky"):
        model = CleanLearning(LogisticRegression(solver=solver), seed=0, find_label_issues_kwargs={"n_jobs": 1})
        seconds = timed_fit(model, x, problem.y, limit)
        weights = np.vstack([model.clf.coef_.T, model.clf.intercept_]).tolist()
        print(json.dumps({"name": f"{name} ({solver})", "seconds": seconds, "weights": weights}), flush=True)
        limit = seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("solver", choices=[*SOLVERS, "cleanlab"])
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--objective", type=float)
    parser.add_argument("--limit", type=float, default=0, help="seconds a fit; 0 is no limit")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    problem = Problem.load(arguments.folder)
    # With both pools at full size, OpenMP's and BLAS's waiting threads slow each other several times over.
    busy, idle = ("openmp", "blas") if arguments.solver == "glum" else ("blas", "openmp")
    with threadpool_limits(arguments.threads, busy), threadpool_limits(1, idle):
        if arguments.solver == "cleanlab":
            clean(problem, arguments.limit)
        else:
            solve(problem, arguments.solver, arguments.objective, arguments.limit)


if __name__ == "__main__":
    main()
