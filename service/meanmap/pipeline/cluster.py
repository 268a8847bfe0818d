"""Rows spread over a Dask cluster. Each worker reads and encodes its own parts, and only sums come back.

A task costs milliseconds, so the parts are joined into about one shard per thread. Shards are results of tasks, never
scattered data, which lets the scheduler make again those that a dead worker held.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
from distributed import Client, Future, KilledWorker
from distributed.comm.core import CommClosedError

from meanmap.core.batch import Batch
from meanmap.core.cpus import single_threaded_blas
from meanmap.core.problems import Problem, Unavailable
from meanmap.core.rows import Rows, Total, add
from meanmap.pipeline.disk_rows import Source

Item = TypeVar("Item")

_WAIT_SECONDS = 30
_LOOK_SECONDS = 1  # for workers, while waiting for results
_MOST_PARTS_PER_SHARD = 16  # small enough for a worker that is short of memory to spill some and keep others
_SECONDS_BETWEEN_REBALANCING = 5.0


class Cluster:
    def __init__(self, address: str, wait_seconds: float = _WAIT_SECONDS) -> None:
        self.wait_seconds = wait_seconds
        self._gathering = ThreadPoolExecutor()
        try:
            self.client: Any = Client(address, timeout=wait_seconds, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            detail = "The Dask scheduler did not answer. Start it, or correct or unset MEANMAP_DASK_SCHEDULER."
            raise Unavailable("cluster_unavailable", detail) from error

    def threads(self) -> list[str]:
        """Each worker's address once for each of its threads, with the workers taking turns."""
        deadline = time.monotonic() + self.wait_seconds
        while not (counts := self._thread_counts()):
            if time.monotonic() > deadline:
                detail = "The Dask cluster has no workers. Start some, or unset MEANMAP_DASK_SCHEDULER."
                raise Unavailable("cluster_unavailable", detail)
            time.sleep(0.1)
        return [worker for turn in range(max(counts.values())) for worker in sorted(counts) if turn < counts[worker]]

    def map(self, function: Callable[[Item], Total], items: Iterable[Item]) -> Iterator[Total]:
        """In order, running only a little ahead of the reader."""
        packed, ahead = cloudpickle.dumps(function), 2 * len(self.threads())
        pending: deque[Future[Any]] = deque()
        for item in items:
            with self.connected():
                pending.append(self.client.submit(_call, packed, item, pure=False))
            if len(pending) > ahead:
                yield from self.gather([pending.popleft()])
        yield from self.gather(list(pending))

    def rows(self, sources: Sequence[Source]) -> Rows:
        return _LoadedRows(self, sources)

    def gather(self, futures: "list[Future[Any]]") -> list[Any]:
        """The scheduler would hold the tasks for ever if it lost every worker, so this keeps looking for some."""
        results = self._gathering.submit(self.client.gather, futures)
        try:
            with self.connected():
                while not wait([results], _LOOK_SECONDS).done:
                    self.threads()
                return list(results.result())
        except Unavailable:
            for future in futures:
                future.release()  # type: ignore[no-untyped-call]  # which frees the thread
            raise
        except KilledWorker as error:
            detail = "Dask workers keep dying on this job. Give them more memory, or add workers."
            raise Problem("cluster_workers_died", detail) from error

    @contextmanager
    def connected(self) -> Iterator[None]:
        """A client that has lost its scheduler cancels its futures, and then raises errors of many kinds."""
        try:
            yield
        except Exception as error:
            if isinstance(error, CancelledError | CommClosedError) or self.client.status != "running":
                raise _scheduler_lost() from error
            raise

    def _thread_counts(self) -> dict[str, int]:
        with self.connected():
            try:
                return dict(self.client.nthreads(callback_timeout=self.wait_seconds))
            except OSError as error:
                raise _scheduler_lost() from error


def _scheduler_lost() -> Unavailable:
    detail = "The Dask scheduler stopped answering. Restart it, or unset MEANMAP_DASK_SCHEDULER."
    return Unavailable("cluster_unavailable", detail)


@dataclass(frozen=True)
class _Shard:
    batches: list[Batch]

    def __sizeof__(self) -> int:
        """Dask reads this to see that a shard is dear to move, and when to spill."""
        return sum(batch.nbytes for batch in self.batches)


class _ClusterRows(Rows):
    def __init__(self, cluster: Cluster, shards: "list[Future[_Shard]]") -> None:
        self.cluster, self.shards = cluster, shards
        sizes = self.sum(lambda batch: (len(batch), batch.weight, batch.x.entries, [batch.x.width]))
        self.count, self.weight, self.entries, widths = sizes
        self.width = widths[0]

    def sum(self, function: Callable[[Batch], Total]) -> Total:
        total: Total = reduce(add, self.cluster.gather(self._on_shards(_sum, function)))
        return total

    def keep(self, function: Callable[[Batch], Batch]) -> Rows:
        return _ClusterRows(self.cluster, self._on_shards(_derive, function))

    def _on_shards(self, task: Callable[..., Any], function: Callable[[Batch], Any]) -> "list[Future[Any]]":
        # Not as a keyword: Dask makes one of over 100 kB a task named after it, which then clashes with the next.
        packed = [cloudpickle.dumps(function)] * len(self.shards)
        with self.cluster.connected():
            return list(self.cluster.client.map(task, self.shards, packed, pure=False))


class _LoadedRows(_ClusterRows):
    """Rows that come straight from storage, so a worker that joins can take over a share by reading it."""

    def __init__(self, cluster: Cluster, sources: Sequence[Source]) -> None:
        self.cluster, threads = cluster, cluster.threads()
        rounds = -(-len(sources) // (len(threads) * _MOST_PARTS_PER_SHARD))
        runs = np.array_split(np.arange(len(sources)), min(len(sources), rounds * len(threads)))
        self.recipes = [cloudpickle.dumps([sources[number] for number in run]) for run in runs]
        self.workers, self.checked = set(threads), time.monotonic()
        super().__init__(cluster, [self._load(number, threads[number % len(threads)]) for number in range(len(runs))])

    def _load(self, number: int, worker: str) -> Any:
        submit = self.cluster.client.submit
        with self.cluster.connected():
            return submit(_load, self.recipes[number], workers=[worker], allow_other_workers=True, pure=False)

    def _on_shards(self, task: Callable[..., Any], function: Callable[[Batch], Any]) -> "list[Future[Any]]":
        if time.monotonic() - self.checked >= _SECONDS_BETWEEN_REBALANCING:
            self.checked = time.monotonic()
            self._rebalance()
        return super()._on_shards(task, function)

    def _rebalance(self) -> None:
        """A dead worker's shards stay with the survivors even once it is replaced, so hand the surplus on."""
        threads = self.cluster.threads()
        if set(threads) == self.workers:
            return
        with self.cluster.connected():
            self.workers, holders = set(threads), self.cluster.client.who_has(self.shards)
        places = Counter(threads[number % len(threads)] for number in range(len(self.shards)))
        surplus = []
        for number, shard in enumerate(self.shards):
            if holder := next((worker for worker in holders.get(shard.key, ()) if places[worker]), None):
                places[holder] -= 1
            else:
                surplus.append(number)
        for number, worker in zip(surplus, places.elements(), strict=True):
            self.shards[number] = self._load(number, worker)


# What follows runs on the workers. Functions arrive already pickled, so that Dask does not search them for futures.


def _call(packed: bytes, item: Any) -> Any:
    with single_threaded_blas():
        return cloudpickle.loads(packed)(item)


def _load(recipe: bytes) -> _Shard:
    return _Shard([batch for source in cloudpickle.loads(recipe) for batch in source()])


def _sum(shard: _Shard, packed: bytes) -> Any:
    with single_threaded_blas():
        return reduce(add, map(cloudpickle.loads(packed), shard.batches))


def _derive(shard: _Shard, packed: bytes) -> _Shard:
    with single_threaded_blas():
        return _Shard(list(map(cloudpickle.loads(packed), shard.batches)))
