"""`meanmap serve` on SQLite: stopping, crashing, and the limits on jobs."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import pytest

from harness.processes import eventually
from harness.service import WAIT, ok, refused, service
from meanmap.core.limits import MIB
from tests.support.deployment import log_lines
from tests.support.faults import Faults, is_gone
from tests.support.people import LABELS, customers

pytestmark = pytest.mark.faults


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path)


def test_ctrl_c_stops_everything_cleanly_and_no_stop_or_crash_loses_the_job(tmp_path, faults):
    with service(tmp_path, program=faults.program, heartbeat_timeout_seconds=3600) as api, ThreadPoolExecutor() as pool:
        fit = faults.fit(api, api.upload(customers(), LABELS))
        fit.process()
        waiting = pool.submit(api.get, f"/v1/jobs/{fit.job}", headers=WAIT)
        family = psutil.Process(api.process.pid).children(recursive=True)
        assert not wait([waiting], 2).done
        os.killpg(api.process.pid, signal.SIGINT)  # as a terminal does
        assert api.process.wait(30) == 0
        assert ok(waiting.result())["status"] == "running"
        eventually(lambda: all(map(is_gone, family)), 10, "the end of every process")
        assert {line["level"] for line in log_lines(api.log)} == {"info"}

    with service(tmp_path, program=faults.program, heartbeat_timeout_seconds=2) as api:
        fit.process(attempt=2)  # it was handed back, so the hour-long heartbeat does not have to expire
        family = psutil.Process(api.process.pid).children(recursive=True)
        os.killpg(api.process.pid, signal.SIGKILL)
        eventually(lambda: all(map(is_gone, family)))

    fit.release()
    with service(tmp_path, program=faults.program) as fit.api:
        assert [fit.ended()[field] for field in ("status", "attempts")] == ["succeeded", 3]
        assert len(fit.api.predict(fit.id, customers(2))["labels"]) == 2


def test_a_dead_worker_is_replaced_and_a_dead_api_takes_its_worker_along(tmp_path):
    with service(tmp_path, heartbeat_timeout_seconds=2) as api:
        parent = psutil.Process(api.process.pid)
        dataset = api.upload(customers(), LABELS)
        api.create("models", dataset=dataset)
        (worker,) = [child for child in parent.children() if "spawn_main" in " ".join(child.cmdline())]
        worker.kill()
        api.create("models", dataset=dataset)
        family = parent.children(recursive=True)
        parent.kill()
        eventually(lambda: all(map(is_gone, family)), what="the end of every process")


def test_a_job_that_passes_a_limit_fails_alone_and_says_so(tmp_path, faults):
    with service(tmp_path, program=faults.program, worker_jobs=3, job_seconds=15, job_memory_bytes=700 * MIB) as api:
        dataset = api.upload(customers(), LABELS)
        slow, greedy = faults.fit(api, dataset), faults.fit(api, dataset, "hoard")
        api.create("models", dataset=dataset)
        for fit, code, setting in ((greedy, "memory_limit", "JOB_MEMORY_BYTES"), (slow, "time_limit", "JOB_SECONDS")):
            job = fit.ended()
            assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 1, code)
            assert f"MEANMAP_{setting}" in job["error"]["detail"]
            assert not psutil.pid_exists(fit.arrivals()[0])
        api.create("models", dataset=dataset)


def test_a_full_queue_asks_the_caller_to_come_back(tmp_path, faults):
    with service(tmp_path, program=faults.program, max_queued_jobs=2, small_job_cells=0) as api:
        dataset = api.upload(customers(), LABELS)
        (running := faults.fit(api, dataset)).process()
        cancelled, kept = faults.fit(api, dataset), faults.fit(api, dataset)
        reply = api.post("/v1/models", json={"dataset": dataset})
        assert refused(reply, 429)["code"] == "queue_full" and int(reply.headers["retry-after"]) > 0
        assert len(ok(api.get("/v1/models"))["data"]) == 3

        ok(api.post(f"/v1/jobs/{cancelled.job}/cancel"))
        running.release()
        kept.release()
        api.create("models", dataset=dataset)
        assert [fit.ended()["status"] for fit in (running, cancelled, kept)] == ["succeeded", "cancelled", "succeeded"]
        assert cancelled.arrivals() == []
        assert refused(api.post(f"/v1/jobs/{kept.job}/cancel"), 409)["code"] == "already_ended"
