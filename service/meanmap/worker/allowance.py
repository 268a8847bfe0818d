"""One job's share of the machine."""

import os
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from meanmap.core.cgroups import memory_limit
from meanmap.core.cpus import available_cpus
from meanmap.core.limits import MIB
from meanmap.core.problems import Problem
from meanmap.processes import private_memory
from meanmap.settings import Settings


@dataclass(frozen=True)
class Allowance:
    threads: int
    memory_bytes: int
    seconds: float

    @classmethod
    def of(cls, settings: Settings) -> "Allowance":
        jobs = settings.worker_jobs
        memory = settings.job_memory_bytes or int(0.75 * memory_limit() / jobs)
        return cls(max(1, available_cpus() // jobs), memory, settings.job_seconds)

    def limit_threads(self) -> None:
        import pyarrow as pa  # only in a job's process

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
