"""What Dask costs. Two workers on one machine can show no speed-up, only the overhead and the bytes of a pass."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import psutil

from benchmarks.service import temporary_service
from benchmarks.speed import problems
from benchmarks.speed.figures import Figure, best_of
from benchmarks.speed.solves import as_rows
from benchmarks.speed.uploads import LABELS, served_weights, timed_model, upload
from harness.dask import loopback_cluster
from meanmap.core.batch import Batch
from meanmap.core.rows import MemoryRows, Rows
from meanmap.optim.factored import FactoredLoss, FactoredRisk
from meanmap.optim.losses import loss_named
from meanmap.pipeline.cluster import Cluster

_PASSES = 30


def _made_up_part(rows: int, seed: int) -> list[Batch]:
    return list(as_rows(problems.dense(rows, 100, seed=seed)).batches)


def _one_pass(rows: Rows) -> tuple[float, float]:
    """Seconds, and bytes over loopback with every protocol's headers."""
    risk = FactoredRisk(rows, FactoredLoss(loss_named("logistic"), classes=2), np.zeros((101, 2)))
    theta = np.full((101, 1), 0.01)
    passes = []
    for _ in range(_PASSES):
        before = psutil.net_io_counters().bytes_sent
        seconds, _ = best_of(1, lambda: risk.evaluate(theta))
        passes.append((seconds, psutil.net_io_counters().bytes_sent - before))
    return min(seconds for seconds, _ in passes), min(sent for _, sent in passes)  # the counter is the machine's


def dask() -> Iterator[Figure]:
    with loopback_cluster() as local:
        yield _passes(local.scheduler_address)
        problem, runs = problems.dense(400_000, 100), []
        for settings in ({"dask_scheduler": local.scheduler_address}, {}):
            with temporary_service(**settings) as api:
                seconds, model = timed_model(api, 2, dataset=upload(api, problem.x, y=problem.y), supervision=LABELS)
                runs.append((f"{seconds:.2f} s", served_weights(api, model)))
    (spread, theirs), (alone, ours) = runs
    gap = np.abs(theirs - ours).max()
    yield Figure(
        "whole job on Dask, 400,000 × 100", spread, f"in one process, {alone}", gap, "largest change in θ", at_most=1e-6
    )


def _passes(address: str) -> Figure:
    cluster, sources = Cluster(address), [partial(_made_up_part, 50_000, seed) for seed in range(20)]
    with cluster.client:
        overhead, _ = _one_pass(cluster.rows([partial(_made_up_part, 10, seed) for seed in range(2)]))
        spread, sent = _one_pass(cluster.rows(sources))
    alone, _ = _one_pass(MemoryRows([batch for source in sources for batch in source()]))
    ours = f"{spread * 1e3:.0f} ms and {sent / 1e3:.0f} kB; {overhead * 1e3:.0f} ms on 20 rows"
    work = "one pass on 2 Dask workers, 1,000,000 × 100"
    return Figure(work, ours, f"2 threads, {alone * 1e3:.0f} ms", spread / alone, "times the time")
