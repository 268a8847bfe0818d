"""SIGTERM lets the work in hand finish."""

import socket
import time

import pytest

from harness.processes import environment, eventually, running
from harness.service import ok, service
from tests.support.faults import Faults
from tests.support.people import LABELS, customers
from tests.support.stores import migrated_workspace

pytestmark = pytest.mark.faults


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_a_worker_finishes_its_job_and_takes_no_other_and_a_replica_finishes_its_upload(tmp_path):
    faults, settings = Faults(tmp_path), {"data_dir": tmp_path / "data", "drain_seconds": 100, "small_job_cells": 0}
    migrated_workspace(**settings)
    with (
        running([*faults.program, "worker"], tmp_path / "worker.log", env=environment(**settings)) as worker,
        service(tmp_path, "api", **settings) as api,
    ):
        dataset = api.upload(customers(), LABELS)
        begun, waiting = faults.fit(api, dataset), faults.fit(api, dataset)
        begun.process()
        worker.terminate()
        eventually(lambda: "worker draining" in (tmp_path / "worker.log").read_text())
        time.sleep(1)
        begun.release()
        assert worker.wait(60) == 0
        jobs = [ok(api.get(f"/v1/jobs/{fit.job}")) for fit in (begun, waiting)]
        assert [(job["status"], job["attempts"]) for job in jobs] == [("succeeded", 1), ("queued", 0)]

        def interrupted_body():
            yield b"a,b\n1,2\n"
            eventually(lambda: list((tmp_path / "data/scratch").iterdir()))
            api.process.terminate()
            eventually(lambda: refuses_connections(api.base_url.port))
            yield b"3,4\n"

        assert ok(api.post("/v1/datasets", content=interrupted_body()))["rows"] == 2
        assert api.process.wait(60) == 0
