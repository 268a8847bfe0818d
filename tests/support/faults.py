"""Real fits that pause, crash or hoard memory on cue, so that no test has to win a race or burn a core."""

import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from harness.processes import eventually
from harness.service import ok


class Faults:
    def __init__(self, folder):
        self.folder, self._seeds = folder / "faults", count(1000)
        script = Path(__file__).with_name("faulty_meanmap.py")
        self.program = ["env", f"FAULTS_FOLDER={self.folder}", sys.executable, "-P", str(script)]

    def fit(self, api, dataset, fault="hold"):
        """Start a fit that will `hold` until it is released, `crash` every time, or `hoard` a gibibyte."""
        seed = next(self._seeds)
        trap = self.folder / str(seed)
        trap.mkdir(parents=True)
        (trap / fault).touch()
        return TrappedFit(api, ok(api.post("/v1/models", json={"dataset": dataset, "seed": seed})), trap)


class TrappedFit:
    def __init__(self, api, model, trap):
        self.api, self.id, self.job, self._trap = api, model["id"], model["job"], trap

    def arrivals(self):
        """The ids of the processes that have got as far as the trap, in order."""
        return [int(path.name.rpartition("-")[2]) for path in sorted(self._trap.glob("arrived-*"))]

    def process(self, attempt=1, seconds=120):
        eventually(lambda: len(self.arrivals()) >= attempt, seconds, f"the start of attempt {attempt}")
        return psutil.Process(self.arrivals()[attempt - 1])

    def swell(self):
        """Have it take a quarter of a gibibyte more while it is held."""
        (self._trap / "swell").touch()

    def release(self):
        (self._trap / "hold").unlink(missing_ok=True)

    def ended(self):
        """Its job, once that has ended."""
        return self.api.ended("jobs", {"id": self.job, "status": "queued"})


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
