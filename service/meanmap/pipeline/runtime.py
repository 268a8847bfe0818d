"""What one run may use, and how it reports."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import psutil

from meanmap.core.cpus import parallel_map
from meanmap.core.problems import Unavailable
from meanmap.core.progress import Progress, no_progress
from meanmap.pipeline.assets import Assets
from meanmap.tables.frame import Frame

if TYPE_CHECKING:
    from meanmap.pipeline.cluster import Cluster

_SHARE_FOR_ROWS = 0.6


@dataclass(frozen=True)
class MemoryLimit:
    bytes: int
    remedy: str  # how to get more, as a sentence

    @classmethod
    def of_jobs(cls, limit: int) -> Self:
        return cls(limit, "Or raise MEANMAP_JOB_MEMORY_BYTES on the workers.")


@dataclass(frozen=True, kw_only=True)
class Runtime:
    folder: Path  # for scratch files
    memory_bytes: int  # for the whole process
    memory_limit: MemoryLimit | None = None  # past which it would be stopped
    dask_scheduler: str | None = None
    assets: Assets = field(default_factory=Assets)
    progress: Progress = no_progress
    timings: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[f"{name}_seconds"] = self.timings.get(f"{name}_seconds", 0) + time.perf_counter() - start

    def room_for_rows(self) -> int:
        """The bytes that encoded rows may take, leaving the rest for the work on them."""
        used = psutil.Process().memory_info()
        return int(_SHARE_FOR_ROWS * (self.memory_bytes - used.rss + getattr(used, "shared", 0)))

    def cluster_for(self, frame: Frame) -> "Cluster | None":
        """A dataset of one part has nothing to spread."""
        return _connect(self.dask_scheduler) if self.dask_scheduler and len(frame.parts) > 1 else None

    def part_mapper(self, frame: Frame) -> Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]:
        """A `map` for work on the frame's parts: over the cluster if there is one, else over this machine's cores."""
        cluster = self.cluster_for(frame)
        return parallel_map if cluster is None else cluster.map


@cache
def _connect(address: str) -> "Cluster":
    """The connection lasts as long as the job's process, and the scheduler drops the job's rows when it ends."""
    try:
        from meanmap.pipeline.cluster import Cluster
    except ImportError as error:
        detail = "MEANMAP_DASK_SCHEDULER is set, but Dask is not installed. Install meanmap[dask] on the workers."
        raise Unavailable("cluster_unavailable", detail) from error
    return Cluster(address)
