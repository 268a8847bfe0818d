"""A fit that cannot fit in memory is refused before it starts, and no other is. The rows are made up."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import meanmap
from harness.arrays import Arrays, frame_of, runtime
from harness.service import ok, refused
from meanmap import pipeline
from meanmap.core.limits import GIB, MIB, Limits
from meanmap.exchange.errors import MeanmapError
from meanmap.pipeline.bound_table import BoundTable
from meanmap.pipeline.footprint import Footprint
from meanmap.pipeline.sources import FitRequest, open_table
from meanmap.store.queue import GENERAL, beat
from meanmap.tables.datasets import Datasets
from tests.support.in_process import in_process

LABELS = {"kind": "labels", "column": "y"}


def shops(levels, classes):
    numbers = np.arange(2 * levels) // 2
    return pd.DataFrame({"shop": [f"s{number}" for number in numbers], "y": numbers % classes})


@pytest.mark.parametrize("options", [{"l2": 1e4}, {}], ids=str)
def test_the_estimate_is_below_the_peak_and_near_it(options):
    request = FitRequest(dataset="rows", supervision=LABELS, **options)
    frame = frame_of({"x": np.random.default_rng(0).normal(size=(120, 600)), "y": np.arange(120) % 30})
    datasets = Datasets(lambda name, place: frame, Limits())
    tracemalloc.start()
    try:
        outcome = pipeline.fit(datasets, request, request.recipe, runtime())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    bound = BoundTable.of(*open_table(datasets, request))
    assert peak / 6 < Footprint.of(bound, request.recipe, outcome.statistic.encoder).working_bytes < peak


def test_a_replica_refuses_what_no_live_worker_has_room_for(tmp_path):
    with in_process(tmp_path) as api:

        def answer_beside(worker, limit):
            with api.workspace.transaction() as session:
                beat(session, worker, [GENERAL], 30, limit)
            return api.post("/v1/models", json={"dataset": dataset})

        dataset = api.upload(shops(1500, 500), LABELS)
        problem = refused(answer_beside("small", 150 * MIB))
        assert problem["code"] == "memory_limit"
        for fact in ("1,500 features and 500 classes", "252 MiB", "limit is 150 MiB", "MEANMAP_JOB_MEMORY_BYTES"):
            assert fact in problem["detail"]
        assert ok(answer_beside("other", GIB))["status"] == "queued"
        assert ok(answer_beside("other", None))["status"] == "queued"  # as a worker of the first release


def test_a_job_refuses_what_only_its_encoder_shows(tmp_path, monkeypatch):
    monkeypatch.delattr("meanmap.pipeline.steps.load_rows")
    with in_process(tmp_path, job_memory_bytes=150 * MIB) as api:
        model = api.ended("models", ok(api.post("/v1/models", json={"dataset": api.upload(shops(3000, 500), LABELS)})))
    assert model["error"]["code"] == "memory_limit" and "3,000 features" in model["error"]["detail"]


def test_a_local_fit_is_held_to_the_machine(monkeypatch):
    monkeypatch.setattr("meanmap.local.inputs.memory_limit", lambda: 150 * MIB)
    with pytest.raises(MeanmapError, match=r"limit is 150 MiB.*machine with more memory"):
        meanmap.fit(shops(1500, 500), LABELS)


def test_many_classes_make_shorter_batches(monkeypatch):
    monkeypatch.setattr("meanmap.pipeline.loading._MOST_SCORES", 2000)
    rows = Arrays(np.ones((1000, 3)), LABELS, y=np.arange(1000) % 20).load().rows
    assert rows.sum(lambda batch: [len(batch)]) == [100] * 10
