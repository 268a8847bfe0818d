"""A real Dask scheduler and worker, each killed while a task runs."""

import os
import signal
import sys
import time
from contextlib import closing

import pytest

from harness.processes import free_port, running
from meanmap.core.problems import Unavailable
from meanmap.pipeline.cluster import Cluster

pytestmark = [pytest.mark.faults, pytest.mark.timeout(90)]


@pytest.mark.parametrize(("victim", "said"), [("worker", "has no workers"), ("scheduler", "scheduler stopped")])
def test_losing_the_cluster_is_an_outage(tmp_path, victim, said):
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    one_process = ["--no-nanny", "--nthreads=1", f"--local-directory={tmp_path}"]
    with (
        running([*dask, "scheduler", f"--port={port}", *loopback], tmp_path / "scheduler.log") as scheduler,
        running([*dask, "worker", address, *loopback, *one_process], tmp_path / "worker.log") as worker,
        closing((cluster := Cluster(address)).client),
    ):
        assert list(cluster.map(abs, [-1])) == [1]
        cluster.wait_seconds = 1

        def kill(process_id):
            os.kill(process_id, signal.SIGKILL)
            time.sleep(60)

        for _ in range(2):  # during a task, and then before one
            with pytest.raises(Unavailable, match=said) as raised:
                list(cluster.map(kill, [{"worker": worker, "scheduler": scheduler}[victim].pid]))
            assert raised.value.code == "cluster_unavailable"
        worker.kill()
