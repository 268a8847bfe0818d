"""A replica's memory, shared among the work in flight.

Estimates decide when work may start. Measurements decide when it must stop, so a wrong estimate costs only time.
Each lane is a queue of its own, and always lets one piece of work run, so no kind of work starves behind another.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, TypeAlias

import psutil
from cachetools import TTLCache, cached

from meanmap.app.serving.heap import trim_heap
from meanmap.core.cgroups import memory_limit
from meanmap.core.limits import MIB
from meanmap.core.problems import Busy, Problem, TooLarge
from meanmap.processes import private_memory
from meanmap.settings import Settings

Lane: TypeAlias = Literal["thread", "model", "download", "child"]

_SHARE = 0.75  # of the container, as for jobs. The rest covers what a child takes between two measurements.
_LEAST_SHARE_BESIDE_JOBS = 0.2  # what jobs leave at their own default, less an idle worker
_KEPT_FOR_THREADS = 1 / 8  # of the budget, which other lanes leave free
_LOOK_SECONDS = 0.1  # memory may come free with no release, as when a job ends


@dataclass(eq=False)
class Reservation:
    lane: Lane
    size: int
    used: int = 0  # as last measured, for a child process


class Budget:
    def __init__(self, settings: Settings, *, beside_worker: bool = False) -> None:
        """Beside a worker, the default share is what its jobs leave of it."""
        self.total = settings.api_memory_bytes or int(_SHARE * memory_limit())
        self.wait_seconds = settings.api_wait_seconds
        self.fork_server_bytes = 0
        self._yields_to_jobs = beside_worker and settings.api_memory_bytes is None
        self._held, self._waiting = list[Reservation](), list[Reservation]()
        self._changed = threading.Condition()

    @property
    def reserved(self) -> int:
        with self._changed:
            return sum(max(each.size, each.used) for each in self._held)

    @contextmanager
    def reserve(self, lane: Lane, size: int, deadline: float | None = None) -> Iterator[Reservation]:
        """Wait for room until the deadline, by `time.monotonic`. Raises Busy if none comes."""
        reservation = Reservation(lane, size)
        deadline = deadline or time.monotonic() + self.wait_seconds
        with self._changed:
            self._waiting.append(reservation)
            try:
                while not self._admits(reservation):
                    if time.monotonic() >= deadline:
                        raise busy()
                    self._changed.wait(_LOOK_SECONDS)
                self._held.append(reservation)
            finally:
                self._waiting.remove(reservation)
                self._changed.notify_all()
        try:
            yield reservation
        finally:
            if lane != "thread":  # which is too frequent, and leaves little
                trim_heap()
            with self._changed:
                self._held.remove(reservation)
                self._changed.notify_all()

    def check(self, child: Reservation, used: int) -> Problem | None:
        """Note a child's memory, and say why it must stop if it must. That falls to the one furthest over its size."""
        with self._changed:
            child.used = used
            children = [each for each in self._held if each.lane == "child"]
            if sum(each.used for each in children) <= self._room():
                return None
            if child is not max(children, key=lambda each: each.used - each.size):
                return None
            is_crowded = any(each is not child and each.lane != "thread" for each in self._held)
            return busy() if is_crowded or self._taken_by_jobs() else self.out_of_memory()

    def out_of_memory(self) -> TooLarge:
        detail = (
            f"This request needs more memory than the replica's {self.total / MIB:,.0f} MiB allows. Send it in pieces, "
            "send a table as CSV or Parquet, or raise MEANMAP_API_MEMORY_BYTES."
        )
        return TooLarge("out_of_memory", detail)

    def _admits(self, wanted: Reservation) -> bool:
        if wanted is not next(each for each in self._waiting if each.lane == wanted.lane):
            return False
        room = self._room() - (0 if wanted.lane == "thread" else int(_KEPT_FOR_THREADS * self.total))
        if any(each.lane == wanted.lane for each in self._held):
            return self.reserved + wanted.size <= room
        wanted.size = max(0, min(wanted.size, room))
        return True

    def _room(self) -> int:
        """What is left by the process itself, which holds the model cache."""
        return self.total - self._taken_by_jobs() - _own_memory() - self.fork_server_bytes

    def _taken_by_jobs(self) -> int:
        most = int(self.total * (1 - _LEAST_SHARE_BESIDE_JOBS / _SHARE))
        return min(sum(map(private_memory, _job_processes())), most) if self._yields_to_jobs else 0


def busy() -> Busy:
    return Busy("memory_busy", "This replica's memory is taken up by other requests. Try again shortly.")


@cached(TTLCache(1, 0.01), lock=threading.Lock())
def _own_memory() -> int:
    return private_memory(os.getpid())


@cached(TTLCache(1, 0.5), lock=threading.Lock())
def _job_processes() -> list[int]:
    """They descend from this process by way of the worker and its fork server. Our own children are one step nearer."""
    parents = {each.pid: each.info["ppid"] for each in psutil.process_iter(["ppid"])}
    generation = {os.getpid()}
    for _ in range(3):
        generation = {pid for pid, parent in parents.items() if parent in generation}
    return list(generation)
