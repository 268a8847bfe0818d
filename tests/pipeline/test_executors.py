"""Memory, disk and a real Dask cluster run the same maths to the same answer."""

import gc
import os
import signal
import socket
import sys
import time
from functools import partial
from itertools import count

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import meanmap
from harness.dask import loopback_cluster
from meanmap.core.batch import Batch
from meanmap.core.matrix import Matrix
from meanmap.core.problems import Refusal, Unavailable
from meanmap.core.rows import MemoryRows
from meanmap.pipeline import cluster as cluster_module
from meanmap.pipeline.cluster import Cluster
from meanmap.pipeline.disk_rows import DiskRows, hold
from tests.support.embedding import reviews, write_model
from tests.support.in_process import in_process
from tests.support.reference import made_up, rows_of
from tests.support.steps import supervised, trained

X, Y = made_up(900)
BAGS = np.random.default_rng(0).integers(60, size=len(Y))  # every bag spans the batches
COUNTS = {str(bag): int(Y[bag == BAGS].sum()) for bag in range(60)}
BAGGED = {"kind": "proportions", "bag_column": "bag", "counts": COUNTS}
WEIGHTS = np.random.default_rng(1).integers(4, size=len(Y))
WEIGHTED_COUNTS = {str(bag): int(total) for bag, total in enumerate(np.bincount(BAGS, WEIGHTS * Y))}
CASES = {
    "weighted labels": ({"kind": "labels", "column": "y", "weight_column": "n"}, {}),
    "weighted bags": (BAGGED | {"counts": WEIGHTED_COUNTS, "weight_column": "n"}, {}),
    "labels": ({"kind": "labels", "column": "y"}, {"l1": 0.01}),
    "forward": ({"kind": "noise_rates", "column": "y", "rates": {"0": 0.1, "1": 0.2}}, {"method": "likelihood"}),
    "laplacian": (BAGGED | {"estimator": {"name": "laplacian_mean_map"}}, {"method": "two_step"}),
    "bag likelihood": (BAGGED, {"method": "likelihood"}),
}


@pytest.fixture(scope="module")
def dask():
    with loopback_cluster() as local:
        yield local


@pytest.fixture
def cluster(dask):
    cluster = Cluster(dask.scheduler_address)
    cluster.client.wait_for_workers(2, timeout=60)
    yield cluster
    cluster.client.close()


@pytest.fixture(params=["disk", pytest.param("cluster", marks=pytest.mark.faults)])
def elsewhere(request, tmp_path):
    if request.param == "disk":
        return lambda rows: DiskRows(sources_of(rows), 0, tmp_path)
    cluster = request.getfixturevalue("cluster")
    return lambda rows: cluster.rows(sources_of(rows))


def sources_of(rows):
    return [partial(list, [batch]) for batch in rows.batches]


def fit(case, move=lambda rows: rows):
    supervision, options = CASES[case]
    bound, rows, context = supervised(X, supervision, batches=5, y=Y, bag=BAGS.astype(str), n=WEIGHTS)
    return trained(bound, move(rows), context, l2=0.01, **options).predictor.coefficients


@pytest.mark.parametrize("case", CASES)
def test_gives_the_theta_of_a_fit_in_memory(elsewhere, case):
    assert_allclose(fit(case, elsewhere), fit(case), atol=1e-6)


@pytest.mark.parametrize("sparse", [0, 2, 4])
def test_batches_come_back_as_they_were_and_in_order(elsewhere, sparse):
    batches = rows_of(X, Y, sparse=sparse).batches
    rows = elsewhere(MemoryRows([batches[0][:0], *batches]))
    assert (rows.count, rows.width) == (900, 5)
    whole = rows.sample(900, seed=0)
    assert_array_equal(whole.x.to_array()[:, :-1], X)
    assert_array_equal(whole.groups, Y)
    odd = rows.where(lambda batch: batch.ids % 2 == 1).scores(lambda x: x @ np.ones((5, 1)))
    assert_allclose(odd.sample(900, seed=0).x.dense[:, 0], X[1::2].sum(axis=1) + 1)


def test_weights_and_named_arrays_travel_with_their_rows(elsewhere):
    whole = Batch(Matrix(X), Y, np.arange(900), 1.0 + WEIGHTS, {"a/b": BAGS, "pairs": X[:, :2]})
    rows = elsewhere(MemoryRows(list(whole.slices(400))))
    odd = rows.gather(lambda batch: batch.ids % 2 == 1)
    assert rows.weight == 900 + WEIGHTS.sum()
    assert_array_equal(odd.weights, 1 + WEIGHTS[1::2])
    assert_array_equal(odd.arrays["a/b"], BAGS[1::2])
    assert_array_equal(odd.arrays["pairs"], X[1::2, :2])


def test_only_what_does_not_fit_goes_to_disk_and_only_while_in_use(tmp_path):
    sources = sources_of(MemoryRows.of(Batch(Matrix(X, csr_array(X)), Y, np.arange(900))))
    assert isinstance(hold(sources, 100, 100, tmp_path), MemoryRows)
    rows = hold(sources, 101, 100, tmp_path)
    scores = rows.scores(lambda x: x @ np.ones((9, 1)))
    assert len(list(tmp_path.iterdir())) == 2
    del rows, scores
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_a_pass_over_the_disk_parses_no_source(tmp_path, monkeypatch):
    """Before CPython 3.11.8, `ast` raises SystemError if a collection lets a second thread into it."""
    rows = DiskRows(sources_of(rows_of(X, Y, sparse=2)), 0, tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr("ast.parse")
        count = rows.sum(len)
    assert count == len(Y)


def test_each_dask_worker_holds_a_share(cluster):
    processes = cluster.rows(sources_of(rows_of(X, Y, batches=6))).sum(lambda batch: [os.getpid()])
    assert sorted(processes) == sorted(3 * list(cluster.client.run(os.getpid).values()))


def test_functions_that_hold_large_tables_are_kept_apart(cluster):
    ones, twos = np.ones(50_000), np.full(50_000, 2.0)
    rows = cluster.rows(sources_of(rows_of(X, Y, batches=2))).keep(lambda batch: batch.with_x(ones[batch.ids, None]))
    assert rows.sum(lambda batch: twos[batch.ids] @ batch.x.dense[:, 0]) == 2 * len(Y)


def test_a_map_keeps_its_order_and_passes_a_refusal_on(cluster):
    def refuse(number):
        raise Refusal("too_odd", f"{number} is odd.")

    assert list(cluster.map(lambda number: -number, range(9))) == [-number for number in range(9)]
    with pytest.raises(Refusal, match="1 is odd"):
        list(cluster.map(refuse, [1]))


@pytest.mark.faults
def test_a_worker_killed_mid_fit_changes_nothing_and_its_successor_takes_a_share(cluster, monkeypatch):
    victim, moved, passes, gather = min(cluster.client.run(os.getpid).values()), [], count(), cluster.gather

    def spread(rows):
        moved.append(cluster.rows(sources_of(rows)))
        return moved[0]

    def gather_or_kill(futures):
        if next(passes) == 7:
            os.kill(victim, signal.SIGKILL)
        return gather(futures)

    monkeypatch.setattr(cluster, "gather", gather_or_kill)
    assert_allclose(fit("bag likelihood", spread), fit("bag likelihood"), atol=1e-6)
    assert next(passes) > 8

    monkeypatch.setattr(cluster_module, "_SECONDS_BETWEEN_REBALANCING", 0)
    deadline = time.monotonic() + 60
    while len(processes := set(moved[0].sum(lambda batch: [os.getpid()]))) < 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(processes - {victim}) == 2


def test_a_scheduler_that_is_down_is_reported():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match="MEANMAP_DASK_SCHEDULER"):
            Cluster(f"tcp://127.0.0.1:{closed.getsockname()[1]}", wait_seconds=0.2)


@pytest.mark.faults
def test_texts_are_counted_and_embedded_on_the_cluster(cluster, dask, tmp_path, monkeypatch):
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 2000)
    monkeypatch.setattr("meanmap.tables.formats.text.BLOCK_BYTES", 2000)
    monkeypatch.setattr("meanmap.pipeline.runtime._connect", lambda address: cluster)
    monkeypatch.setenv("MEANMAP_EMBEDDING_MODEL", folder := str(write_model(tmp_path / "tiny")))
    rows, labels = reviews(150), {"kind": "labels", "column": "happy"}
    request = {"features": {"embed": ["review"]}, "l2": 0.01}
    with in_process(tmp_path, embedding_model=folder, dask_scheduler=dask.scheduler_address) as api:
        scores = api.predict(api.fit(rows, labels, **request)["id"], rows)["scores"]
    assert any(cluster.client.run(lambda: len(sys.modules["meanmap.features.pretrained"]._open.cache)).values())
    assert_allclose(scores, meanmap.fit(rows, labels, **request).predict(rows).scores, atol=1e-6)
