"""The memory for which a fit is refused, beside the peak of its job. A ratio above 1 would refuse a fit that works."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.service import temporary_service
from benchmarks.speed.figures import Figure
from benchmarks.speed.growth import numbers, texts, watched
from benchmarks.speed.jobs import bagged
from benchmarks.speed.uploads import LABELS, upload
from harness.arrays import frame_of, runtime
from meanmap import pipeline
from meanmap.core.limits import MIB, Limits
from meanmap.core.problems import Refusal
from meanmap.pipeline.runtime import MemoryLimit
from meanmap.pipeline.sources import FitRequest
from meanmap.tables.datasets import Datasets


def _shops(levels: int, classes: int) -> pd.DataFrame:
    """Two rows for each level, with its class."""
    shops = np.arange(2 * levels) // 2
    return pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "y": shops % classes})


def _cases() -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    given, random = {"supervision": LABELS, "l2": 1}, np.random.default_rng(0)
    yield "dense 300 × 5,000, 100 classes", numbers(300, 5000, 100), given
    yield "200,000 levels, 2 classes", _shops(200_000, 2), given
    yield "20,000 levels, 50 classes", _shops(20_000, 50), given
    yield "4,500 texts, 20 classes, choosing l2", texts(20), {"supervision": LABELS}
    rows = numbers(200_000, 100, 2)
    bags, counted = bagged(rows.y.to_numpy())
    yield "20,000 bags, 200,000 × 100", rows.drop(columns="y").assign(bag=bags), {"supervision": counted, "l2": 1}
    rows = _shops(10_000, 20)
    votes = {name: np.where(random.random(len(rows)) < 0.8, rows.y, 0) for name in "abc"}
    voting = {"supervision": {"kind": "annotators", "columns": list(votes)}, "l2": 1}
    yield "3 annotators, 10,000 levels, 20 classes", rows.drop(columns="y").assign(**votes), voting
    yield "`trees`, 10,000 levels, 20 classes", rows, given | {"architecture": {"name": "trees", "rounds": 2}}
    network = {"supervision": LABELS, "architecture": {"name": "mlp", "hidden": [1024], "epochs": 1}}
    yield "`mlp` of 1,024 units, 10,000 levels", _shops(10_000, 2), network


def _estimate(rows: pd.DataFrame, request: dict[str, Any]) -> int:
    """In bytes, as the refusal states it."""
    frame, asked = frame_of({name: rows[name].to_numpy() for name in rows}), FitRequest(dataset="rows", **request)
    no_memory = replace(runtime(), memory_limit=MemoryLimit.of_jobs(0))
    try:
        pipeline.fit(Datasets(lambda name, place: frame, Limits()), asked, asked.recipe, no_memory)
    except Refusal as refusal:
        return MIB * int(re.findall(r"([\d,]+) MiB", refusal.detail)[0].replace(",", ""))
    raise RuntimeError("A fit was given no memory, and was not refused.")


def estimates() -> Iterator[Figure]:
    with temporary_service() as api:
        api.fit(numbers(100, 2, 2), LABELS)  # so that every lasting process has been started
        for work, rows, request in _cases():
            dataset = upload(api, np.empty((len(rows), 0)), **{name: rows[name].to_numpy() for name in rows})
            job, _ = watched(api, partial(api.create, "models", dataset=dataset, **request))
            least = _estimate(rows, request)
            told = f"least memory, {work}", f"{least / MIB:,.0f} MiB", f"the job, {job}"
            yield Figure(*told, least / job.peak_bytes, "times the memory", at_most=1)
