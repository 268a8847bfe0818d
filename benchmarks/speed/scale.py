"""How a job's time and memory grow, and a fit to rows that do not fit its memory limit."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil

from benchmarks.service import temporary_service
from benchmarks.speed import problems
from benchmarks.speed.figures import Figure
from benchmarks.speed.jobs import bagged
from benchmarks.speed.uploads import LABELS, served_weights, timed_model, upload
from harness.service import Api
from meanmap.core.limits import MIB
from meanmap.core.matrix import Floats
from meanmap.processes import private_memory

_FEATURES = 20


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    weights: Floats

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_bytes / MIB:,.0f} MiB"


@contextmanager
def watching_memory(api: Api) -> Iterator[list[int]]:
    """That of each job's own process, interpreter included, read every 10 ms as its limit reads it."""
    service, peaks, ended = psutil.Process(api.process.pid), [0], threading.Event()
    lasting = set(service.children(recursive=True))

    def watch() -> None:
        while not ended.wait(0.01):
            with suppress(psutil.Error):
                peaks.extend(private_memory(job.pid) for job in set(service.children(recursive=True)) - lasting)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        ended.set()
        watcher.join()


def _run(api: Api, **request: Any) -> Run:
    api.create("models", **request)  # so that every process but the job's has been started
    seconds, model = timed_model(api, 1, **request)
    with watching_memory(api) as peaks:
        api.create("models", **request)  # apart from the timed run, which watching would slow
    return Run(seconds, max(peaks), served_weights(api, model))


def _growth(work: str, large: Run, beside: str, small: Run) -> Iterator[Figure]:
    yield Figure(work, str(large), f"{beside}, {small}", large.seconds / small.seconds, "times the time", at_most=12)
    yield Figure(
        work, str(large), f"{beside}, {small}", large.peak_bytes / small.peak_bytes, "times the memory", at_most=12
    )


def rows() -> Iterator[Figure]:
    problem = problems.dense(10_000_000, _FEATURES)
    matrix_bytes, limit = problem.x.nbytes, problem.x.nbytes // 4
    with temporary_service() as api:
        small = _run(api, dataset=upload(api, problem.x[:1_000_000], y=problem.y[:1_000_000]), supervision=LABELS)
        request = {"dataset": upload(api, problem.x, y=problem.y), "supervision": LABELS}
        large = _run(api, **request)
        with temporary_service(data_dir=_handed_over(api), job_memory_bytes=limit) as limited:
            streamed = _run(limited, **request)

    work = f"whole job, 10,000,000 × {_FEATURES}"
    yield from _growth(work, large, "1,000,000 rows", small)
    beside = f"the encoded matrix, {matrix_bytes / MIB:,.0f} MiB"
    yield Figure(work, str(large), beside, large.peak_bytes / matrix_bytes, "times the memory", at_most=1.5)
    work, gap = f"the same from disk, limited to {limit / MIB:,.0f} MiB", np.abs(streamed.weights - large.weights).max()
    yield Figure(work, str(streamed), f"in memory, {large}", gap, "largest change in θ", at_most=1e-6)


def _handed_over(api: Api) -> str:
    """Stop a service, so that its worker takes no more jobs, and give its data folder."""
    api.process.terminate()
    api.process.wait()
    return str(api.settings["data_dir"])


def bag_count() -> Iterator[Figure]:
    runs = []
    with temporary_service() as api:
        for count in (200_000, 2_000_000):
            problem = problems.dense(count, _FEATURES)
            keys, counted = bagged(problem.y)
            runs.append(_run(api, dataset=upload(api, problem.x, bag=keys), supervision=counted))
    yield from _growth(
        f"whole job, 200,000 bags, 2,000,000 × {_FEATURES}", runs[1], "20,000 bags of that size", runs[0]
    )
