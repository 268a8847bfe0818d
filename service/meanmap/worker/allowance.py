"""One job's share of the machine."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow as pa
from threadpoolctl import threadpool_limits

from meanmap.core.cpus import available_cpus
from meanmap.core.limits import MIB
from meanmap.core.problems import Problem
from meanmap.settings import Settings

_CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


@dataclass(frozen=True)
class Allowance:
    threads: int
    memory_bytes: int
    seconds: float

    @classmethod
    def of(cls, settings: Settings) -> "Allowance":
        jobs = settings.worker_jobs
        memory = settings.job_memory_bytes or int(0.75 * _machine_memory() / jobs)
        return cls(max(1, available_cpus() // jobs), memory, settings.job_seconds)

    def limit_threads(self) -> None:
        os.environ["OMP_NUM_THREADS"] = str(self.threads)
        threadpool_limits(self.threads)
        pa.set_cpu_count(self.threads)

    def breach(self, process_id: int, seconds: float) -> Problem | None:
        if seconds > self.seconds:
            detail = (
                f"The job passed its time limit of {self.seconds:g} s. Raise MEANMAP_JOB_SECONDS, or use fewer rows."
            )
            return Problem("time_limit", detail)
        return self.out_of_memory() if private_memory(process_id) > self.memory_bytes else None

    def out_of_memory(self) -> Problem:
        return Problem(
            "memory_limit",
            f"The job passed its memory limit of {self.memory_bytes / MIB:,.0f} MiB. "
            "Raise MEANMAP_JOB_MEMORY_BYTES, or use fewer features.",
        )


def private_memory(process_id: int) -> int:
    """Mapped files are left out, since the system can drop those pages at any time."""
    try:
        memory = psutil.Process(process_id).memory_info()
    except psutil.Error:
        return 0
    return int(memory.rss - getattr(memory, "shared", 0))


def _machine_memory() -> int:
    limits = [psutil.virtual_memory().total]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            limits.append(int(path.read_text()))
    return min(limits)
