"""Boosted trees: a whole job beside LightGBM's own cross-validation, and one row served beside a linear model."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import lightgbm
import numpy as np
import pandas as pd

from benchmarks.service import temporary_service
from benchmarks.speed.figures import Figure, best_of
from benchmarks.speed.problems import Problem
from benchmarks.speed.serving import KEY, best_speeds, rows_call
from benchmarks.speed.uploads import LABELS, timed_model, upload
from meanmap.core.cpus import available_cpus

_FOLDS = 3


def curved(rows: int, features: int) -> Problem:
    """Ten of the Gaussian features act through a sine, and ten more in pairs."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, features))
    scores = np.sin(2 * x[:, :10]).sum(axis=1) + (x[:, 10:15] * x[:, 15:20]).sum(axis=1) / 2
    return Problem(x, (scores + random.logistic(size=rows) > 0).astype(np.int64))


def boosted_trees() -> Iterator[Figure]:
    problem = curved(100_000, 50)
    with TemporaryDirectory() as folder, temporary_service(api_key=KEY) as api:
        request = {"dataset": upload(api, problem.x, y=problem.y), "supervision": LABELS}
        seconds, trees = timed_model(api, 1, **request, architecture={"name": "trees"})
        row = pd.DataFrame(problem.x[:1]).add_prefix("x")
        calls = [rows_call(api.url, row, model["id"]) for model in (trees, api.create("models", **request))]
        ours, linear = best_speeds(Path(folder), calls)

    rounds = next(each["rounds"] for each in trees["selection"] if each["chosen"])
    parameters = {"objective": "binary", "num_threads": available_cpus(), "verbosity": -1}
    theirs, _ = best_of(
        1, lambda: lightgbm.cv(parameters, lightgbm.Dataset(problem.x, problem.y), rounds, nfold=_FOLDS)
    )
    beside = f"LightGBM, {_FOLDS} folds of {rounds:,} trees, {theirs:.1f} s"
    yield Figure(
        "`trees`, whole job, 100,000 × 50", f"{seconds:.1f} s", beside, seconds / theirs, "times slower", at_most=5
    )
    ratio = ours.per_second / linear.per_second
    yield Figure("`trees`, predict one row", str(ours), f"linear, {linear}", ratio, "times the requests", at_least=0.5)
