"""The worker that `meanmap serve` keeps beside its API."""

import logging
import multiprocessing
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess

from meanmap.logs import facts
from meanmap.processes import collect_less_garbage
from meanmap.settings import Settings

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 2  # someone who pressed Ctrl-C is waiting, and a job that is handed back runs at the next start


@contextmanager
def worker_alongside(settings: Settings) -> Iterator[None]:
    """Run a worker for the length of the block, and start another whenever it dies."""
    hurried = settings.model_copy(update={"drain_seconds": min(settings.drain_seconds, _DRAIN_SECONDS)})
    stopping = threading.Event()

    def start() -> BaseProcess:
        process = multiprocessing.get_context("spawn").Process(target=_work, args=(hurried,), name="worker")
        process.start()
        return process

    def keep() -> None:
        process = start()
        while not stopping.wait(0.1):
            if process.exitcode == 0:  # told to stop, as by Ctrl-C, which reaches us too
                stopping.wait(settings.drain_seconds)
            if process.exitcode is not None and not stopping.wait(1):
                log.warning("the worker died; starting another", extra=facts(exit_code=process.exitcode))
                process = start()
        process.terminate()
        process.join(hurried.drain_seconds + 15)
        process.kill()

    keeper = threading.Thread(target=keep, name="worker-keeper")
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def _work(settings: Settings) -> None:
    collect_less_garbage()
    from meanmap.worker.main import run_worker  # only the child needs it

    run_worker(settings)
