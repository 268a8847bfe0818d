"""Whatever happens to workers and the database, each accepted job ends exactly once."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.processes import eventually
from harness.service import ok, refused
from tests.support.deployment import deployment, log_lines
from tests.support.faults import is_gone
from tests.support.people import LABELS, customers

pytestmark = pytest.mark.faults

HEARTBEAT_TIMEOUT = 5


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    settings = {"heartbeat_timeout_seconds": HEARTBEAT_TIMEOUT, "small_job_cells": 0}  # so that no two share a worker
    with deployment(tmp_path_factory.mktemp("site"), **settings) as running:
        yield running


@pytest.fixture(autouse=True)
def nothing_is_lost(site):
    while len(site.workers) < 2:
        site.start_worker()
    yield
    site.check_nothing_is_lost_or_half_written()


@pytest.fixture(scope="module")
def dataset(site):
    return site.front.upload(customers(), LABELS)


def test_others_take_over_from_a_killed_worker_and_a_frozen_one_that_wakes(site, dataset):
    """One test, so that the two heartbeats expire side by side."""
    orphaned, stalled = site.faults.fit(site.front, dataset), site.faults.fit(site.front, dataset)
    dying, sleeping = orphaned.process(), stalled.process()
    killed, frozen = site.worker_of(dying), site.worker_of(sleeping)
    killed.kill()
    os.killpg(frozen.pid, signal.SIGSTOP)
    eventually(lambda: is_gone(dying), what="the end of a dead worker's job")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: site.start_worker(), range(2)))
    orphaned.process(attempt=2, seconds=60)
    successor = stalled.process(attempt=2, seconds=60)

    orphaned.release()
    assert [orphaned.ended()[field] for field in ("status", "attempts")] == ["succeeded", 2]

    # The old attempt wakes before its worker can kill it, and finishes its fit while the new one is still paused.
    successor.suspend()
    stalled.release()
    sleeping.resume()
    eventually(lambda: is_gone(sleeping), what="the end of the old attempt")
    os.killpg(frozen.pid, signal.SIGCONT)
    eventually(lambda: "no longer owned" in frozen.log.read_text(), what="DBOS's refusal of the old outcome")
    assert ok(site.front.get(f"/v1/models/{stalled.id}"))["status"] == "running"
    assert site.sql("SELECT status FROM dbos.workflow_status WHERE workflow_uuid = %s", stalled.job) == [("PENDING",)]
    successor.resume()
    assert [stalled.ended()[field] for field in ("status", "attempts")] == ["succeeded", 2]


def test_a_worker_takes_back_a_claim_that_a_stale_one_took(site, dataset):
    fit = site.faults.fit(site.front, dataset)
    fit.process()
    site.sql("UPDATE jobs SET attempt = attempt + 1 WHERE id = %s", fit.job)  # as one that claims late, then dies
    fit.process(attempt=2)
    fit.release()
    assert fit.ended()["status"] == "succeeded"


def test_a_job_that_always_kills_its_process_fails_alone(site, dataset):
    workers = site.workers
    fit = site.faults.fit(site.front, dataset, "crash")
    job = fit.ended()
    assert (job["status"], job["error"]["code"], len(fit.arrivals())) == ("failed", "crashed", 5)
    site.front.create("models", dataset=dataset)
    assert site.workers == workers


def test_cancelling_kills_a_running_fit(site, dataset):
    """The fit is never released, so only its worker can end it."""
    fit = site.faults.fit(site.front, dataset)
    process = fit.process()
    assert ok(site.front.post(f"/v1/jobs/{fit.job}/cancel"))["status"] == "cancelled"
    eventually(lambda: is_gone(process), what="the end of the fit's process")
    assert refused(site.front.post(f"/v1/models/{fit.id}/predict", json={"rows": []}), 409)["code"] == "not_succeeded"


def test_a_stopping_worker_hands_back_a_job_that_outlasts_its_drain(site, dataset):
    fit = site.faults.fit(site.front, dataset)
    worker = site.worker_of(fit.process())
    os.killpg(worker.pid, signal.SIGTERM)  # the whole group, as systemd does
    assert worker.wait(60) == 0
    (worker_id,) = {line["worker"] for line in log_lines(worker.log) if "worker" in line}
    assert site.sql("SELECT * FROM heartbeats WHERE worker_id = %s", worker_id) == []  # none has to expire
    fit.process(attempt=2)
    fit.release()
    assert fit.ended()["status"] == "succeeded"
    assert site.sql("SELECT attempt, interruptions FROM jobs WHERE id = %s", fit.job) == [(2, 0)]
    assert [line for line in log_lines(worker.log) if line["level"] == "error"] == []


def test_jobs_and_predictions_go_on_through_a_restart_of_postgresql(site, dataset):
    model = site.front.create("models", dataset=dataset)["id"]
    ok(site.front.put("/v1/aliases/steady", json={"model": model}))
    expected = [replica.predict("steady", customers(3)) for replica in site.replicas]
    early, late = site.faults.fit(site.front, dataset), site.faults.fit(site.front, dataset)
    for fit in (early, late):
        fit.process()
    waiting = ok(site.front.post("/v1/models", json={"dataset": dataset}))

    site.postgres.stop()
    try:
        early.release()  # it finishes with nowhere to publish
        for replica in site.replicas:
            eventually(lambda: ok(replica.get("/readyz"))["database"] == "down")  # noqa: B023
        assert [replica.predict("steady", customers(3)) for replica in site.replicas] == expected
        assert refused(site.front.post("/v1/models", json={"dataset": dataset}), 503)["code"] == "database_unavailable"
        time.sleep(HEARTBEAT_TIMEOUT)  # every heartbeat expires, and still no job may change hands
    finally:
        site.postgres.start()

    late.release()
    assert [(job["status"], job["attempts"]) for job in (early.ended(), late.ended())] == [("succeeded", 1)] * 2
    assert site.front.ended("models", waiting)["status"] == "succeeded"
