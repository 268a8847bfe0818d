"""What row weights cost. It should follow the rows that are stored, and not the people that they stand for.

The fits run in this process, so that no fixed cost of a job brings the ratio nearer to 1.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.speed import problems
from benchmarks.speed.figures import Figure, best_of
from benchmarks.speed.jobs import bagged
from benchmarks.speed.uploads import LABELS
from harness.arrays import Arrays, runtime
from meanmap import pipeline
from meanmap.core.matrix import Floats
from meanmap.models.registry import Recipe

_ROWS, _FEATURES, _MEAN_WEIGHT = 100_000, 20, 100
_WEIGHTED = {"weight_column": "people"}


def weighted_rows() -> Iterator[Figure]:
    problem = problems.dense(_ROWS, _FEATURES)
    x, y = problem.x, problem.y
    people = np.random.default_rng(2).poisson(_MEAN_WEIGHT, len(y))
    (keys, of_rows), (_, of_people) = bagged(y), bagged(y * people)
    for name, plain, weighted, columns in (
        ("clean labels", LABELS, LABELS, {"y": y}),
        (f"{keys.max() + 1:,} bags", of_rows, of_people, {"bag": keys}),
    ):
        beside, _ = _whole_fit(x, plain, **columns)
        seconds, counted = _whole_fit(x, weighted | _WEIGHTED, people=people, **columns)
        work = f"whole fit, {name}, {len(y):,} × {_FEATURES} weighted as {counted:,.0f} people"
        yield Figure(work, f"{seconds:.2f} s", f"no weights, {beside:.2f} s", seconds / beside, "times the time")


def _whole_fit(x: Floats, supervision: dict[str, Any], **columns: Any) -> tuple[float, float]:
    """The seconds from a stored table to the verdict, the encoder's fit included, and the weight that was counted."""
    arrays = Arrays(x, supervision, **columns)
    seconds, outcome = best_of(3, lambda: pipeline.fit(arrays.datasets, arrays.sources, Recipe(), runtime()))
    return seconds, outcome.statistic.study.rows.weight
