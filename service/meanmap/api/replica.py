"""What one API process holds while it runs."""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import Annotated, TypeVar, TypeVarTuple

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from meanmap.api.holdings import Holdings, holdings
from meanmap.api.metrics import Metrics
from meanmap.app.serving.budget import Budget, busy
from meanmap.app.serving.catalog import Catalog, Served, Snapshot
from meanmap.app.serving.children import Children
from meanmap.app.workspace import Workspace
from meanmap.core.limits import MIB
from meanmap.core.problems import Busy, Unavailable

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

_THREADS_TO_SCORE = 4
_THREADS_FOR_UNKNOWN_KEYS = 32
_MOST_CHILDREN = 16  # each has a connection to the database
_BYTES_TO_SCORE = 64 * MIB  # the most that a prediction takes within the light limits of `row_limit`
_SHARE_FOR_BODIES = 1 / 16  # of the budget


class Replica:
    def __init__(self, workspace: Workspace, *, beside_worker: bool = False, parents: Snapshot | None = None) -> None:
        """In a child process, it is given the keys and aliases that its parent knows."""
        self.workspace = workspace
        self.settings = workspace.settings
        self.is_child = parents is not None
        self.budget = Budget(self.settings, beside_worker=beside_worker)
        self.catalog = Catalog(workspace, self.budget, parents)
        self.metrics = Metrics(workspace, self.catalog, self.budget)
        self.draining = threading.Event()
        self._children = Children(self.budget, "meanmap.api.child", self.draining)
        self._uploads = self._body_bytes = 0  # for the event loop's thread alone
        # Apart from the common pool, whose threads may all be reading uploads or waiting for the database.
        self._scoring, self._checking = CapacityLimiter(_THREADS_TO_SCORE), CapacityLimiter(_THREADS_FOR_UNKNOWN_KEYS)
        most_children = max(_MOST_CHILDREN, 2 * self.settings.max_concurrent_uploads)
        self._watching, self._turns = CapacityLimiter(most_children), asyncio.Semaphore(most_children)

    def require_ready(self) -> None:
        if self.draining.is_set():
            raise Unavailable("draining", "This replica is stopping. Use another.")
        self.catalog.require_current()

    async def served(self, reference: str) -> Served:
        return self.catalog.cached(reference) or await run_in_threadpool(self.catalog.load, reference)

    async def score_aside(self, score: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """Run a prediction that is too large for the event loop."""
        deadline = time.monotonic() + self.budget.wait_seconds

        def within_budget() -> Result:
            with self.budget.reserve("thread", _BYTES_TO_SCORE, deadline):
                return score(*arguments)

        return await to_thread.run_sync(within_budget, limiter=self._scoring)

    async def run_in_child(self, work: Callable[[], Result], memory_bytes: int) -> Result:
        deadline = time.monotonic() + self.budget.wait_seconds
        try:
            await asyncio.wait_for(self._turns.acquire(), self.budget.wait_seconds)
        except TimeoutError:
            raise busy() from None
        try:
            return await to_thread.run_sync(self._children.run, work, memory_bytes, deadline, limiter=self._watching)
        finally:
            self._turns.release()

    async def catch_up(self) -> None:
        await to_thread.run_sync(self.catalog.catch_up, limiter=self._checking)

    def take_upload_slot(self, request: Request) -> None:
        """Until the request's answer starts."""

        def release() -> None:
            self._uploads -= 1

        if self._uploads >= self.settings.max_concurrent_uploads:
            raise Busy("too_many_uploads", f"{self._uploads} uploads are already under way. Try again shortly.")
        self._uploads += 1
        holdings(request.scope).releases += (release,)

    def has_room_for_body(self, held: Holdings, size: int) -> bool:
        """If so, the room is the request's. It never waits, so slow callers can only send other bodies to disk."""

        def release() -> None:
            self._body_bytes -= size

        if self._body_bytes + size > _SHARE_FOR_BODIES * self.budget.total:
            return False
        self._body_bytes += size
        held.releases += (release,)
        return True


def replica_of(request: Request) -> Replica:
    replica: Replica = request.scope["meanmap.replica"]
    return replica


async def _replica(request: Request) -> Replica:  # async, or FastAPI would spend a thread on it
    return replica_of(request)


Here = Annotated[Replica, Depends(_replica)]
