"""How many cores this process may use, and one pool of threads that uses them.

Work is split by blocks of rows, a thread a block, with BLAS held to one thread meanwhile. The two kinds of threads
therefore never multiply, and a sum does not depend on how many cores there are.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from meanmap.core.cgroups import cpu_quota

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_NAME = "meanmap-cpu"


def available_cpus() -> int:
    """The least of the CPU affinity, the container's quota and `OMP_NUM_THREADS`."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    limits = [visible, cpu_quota(), int(asked) if asked.isdecimal() else None]
    return min(limit for limit in limits if limit)


class _Blas:
    """BLAS's thread count belongs to the process, so the first user to come lowers it and the last restores it."""

    def __init__(self) -> None:
        self.lock, self.users, self.limit = threading.Lock(), 0, ExitStack()
        self.libraries = ThreadpoolController().select(user_api="blas")

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        with self.lock:
            if not self.users:
                self.limit.enter_context(self.libraries.limit(limits=1))
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.limit.close()


_blas = cache(_Blas)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    with _blas().single_threaded():
        yield


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, _THREAD_NAME)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on every available core. It runs only a little ahead of its reader, so few results are held at once."""
    threads = available_cpus()
    with single_threaded_blas():
        if threads == 1 or threading.current_thread().name.startswith(_THREAD_NAME):
            yield from map(function, items)
            return
        pending: deque[Future[Result]] = deque()
        try:
            for item in items:
                pending.append(_pool(threads).submit(function, item))
                if len(pending) > threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
