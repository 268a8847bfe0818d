"""A million made-up votes from 5,000 sources. Time should follow the votes, and memory stay within 2 GiB."""

import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

import meanmap
from benchmarks.speed.figures import Figure
from harness.labels import blobs

_VOTES, _SOURCES, _VOTES_PER_ITEM, _CLASSES, _FEATURES = 1_000_000, 5000, 5, 5, 20


def many_votes() -> Iterator[Figure]:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        (fewer, _), (seconds, peak) = processes.map(_fit, (_VOTES // 4, _VOTES))
    work = f"whole fit, {_VOTES:,} votes from {_SOURCES:,} sources"
    beside = f"a quarter of the votes, {fewer:.1f} s"
    yield Figure(work, f"{seconds:.1f} s", beside, seconds / fewer, "times the time", at_most=4)
    yield Figure(
        "its peak memory, with the caller's tables", f"{peak:.2f} GiB", "2 GiB", peak / 2, "of that", at_most=1
    )


def _fit(count: int) -> tuple[float, float]:
    """The seconds and the peak GiB, in a process of its own."""
    x, y = blobs(count // _VOTES_PER_ITEM, _CLASSES, distance=2, width=_FEATURES)
    random, items = np.random.default_rng(1), np.arange(len(y)).repeat(_VOTES_PER_ITEM)
    sources = random.integers(_SOURCES, size=count)
    careful = random.random(count) < random.beta(4, 2, _SOURCES)[sources]
    labels = np.where(careful, y[items], random.integers(_CLASSES, size=count))
    votes = {"dataset": pd.DataFrame({"id": items, "worker": sources, "label": labels})}
    votes |= {"key": "id", "annotator": "worker", "label": "label"}
    start = time.perf_counter()
    meanmap.fit(pd.DataFrame(x).add_prefix("x").assign(id=range(len(y))), {"kind": "annotators", "votes": votes})
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
