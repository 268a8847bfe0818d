"""What one API process holds while it runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar, TypeVarTuple

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from meanmap.api.metrics import Metrics
from meanmap.app.serving.catalog import Catalog, Served
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Busy, Unavailable

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_THREADS_TO_SCORE = 4
_THREADS_FOR_UNKNOWN_KEYS = 32


class Replica:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.settings = workspace.settings
        self.catalog = Catalog(workspace)
        self.metrics = Metrics(workspace, self.catalog)
        self.draining = threading.Event()
        self._uploads = 0
        # Apart from the common pool, whose threads may all be reading uploads or waiting for the database.
        self._scoring, self._checking = CapacityLimiter(_THREADS_TO_SCORE), CapacityLimiter(_THREADS_FOR_UNKNOWN_KEYS)

    def require_ready(self) -> None:
        if self.draining.is_set():
            raise Unavailable("draining", "This replica is stopping. Use another.")
        self.catalog.require_current()

    async def served(self, reference: str) -> Served:
        return self.catalog.cached(reference) or await run_in_threadpool(self.catalog.load, reference)

    async def score_aside(self, score: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """Run a prediction that is too large for the event loop."""
        return await to_thread.run_sync(score, *arguments, limiter=self._scoring)

    async def catch_up(self) -> None:
        await to_thread.run_sync(self.catalog.catch_up, limiter=self._checking)

    @contextmanager
    def upload_slot(self) -> Iterator[None]:
        """For the event loop's thread alone."""
        if self._uploads >= self.settings.max_concurrent_uploads:
            raise Busy("too_many_uploads", f"{self._uploads} uploads are already under way. Try again shortly.")
        self._uploads += 1
        try:
            yield
        finally:
            self._uploads -= 1


def replica_of(request: Request) -> Replica:
    replica: Replica = request.scope["meanmap.replica"]
    return replica


async def _replica(request: Request) -> Replica:  # async, or FastAPI would spend a thread on it
    return replica_of(request)


Here = Annotated[Replica, Depends(_replica)]
