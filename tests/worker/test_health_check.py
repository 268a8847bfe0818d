import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness.processes import MEANMAP, environment, eventually, free_port, running
from tests.support.stores import migrated_workspace

pytestmark = pytest.mark.faults

DOCKERFILE = (Path(__file__).parents[2] / "Dockerfile").read_text()


def test_the_images_health_check_passes_for_as_long_as_a_worker_runs(tmp_path):
    migrated_workspace(data_dir=tmp_path)
    variables, closed_port = environment(data_dir=tmp_path), str(free_port())
    check = json.loads(re.search(r"^HEALTHCHECK .*\n +CMD (.+)", DOCKERFILE, re.MULTILINE)[1])

    def status():
        command = [sys.executable, *(word.replace("8000", closed_port) for word in check[1:])]
        return subprocess.run(command, env=variables, capture_output=True).returncode

    with running([*MEANMAP, "worker"], tmp_path / "worker.log", env=variables):
        (pulse,) = eventually(lambda: list(tmp_path.glob("*.pulse")))
        os.utime(pulse, (0, 0))
        eventually(lambda: status() == 0, 20)
    assert status() == 1
    pulse.touch()
    os.utime(pulse, (0, 0))  # as a killed or frozen worker leaves it
    assert status() == 1
