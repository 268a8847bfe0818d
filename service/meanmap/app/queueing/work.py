"""What a kind of background work provides: a quick plan when it is asked for, and a run on a worker."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Notice
from meanmap.core.spec import Spec
from meanmap.pipeline.runtime import MemoryLimit, Runtime
from meanmap.store.queue import GENERAL, live_workers

Request = TypeVar("Request", bound=Spec)


@dataclass(frozen=True)
class Plan(Generic[Request]):
    request: Request  # with every default that can be settled yet
    uses: Collection[str]
    warnings: Sequence[Notice] = ()
    queue: str = GENERAL


@dataclass(frozen=True, kw_only=True)
class Attempt(Runtime):
    """One run of a job, in a process of its own. It may be killed or repeated, so it only returns its results."""

    workspace: Workspace


@dataclass(frozen=True)
class Work(Generic[Request]):
    kind: Kind
    request: type[Request]
    plan: Callable[[Workspace, Request], Plan[Request]]  # raises for whatever can be judged at once
    run: Callable[[Attempt, Request], Contents]
    keeps_inputs: bool = False  # whether what it used stays undeletable once it has succeeded


def workers_memory(workspace: Workspace) -> MemoryLimit | None:
    """The most that a live worker gives a job. None if there is no worker, or one that does not say."""
    with workspace.transaction() as session:
        limits = [worker.job_memory_bytes for worker in live_workers(session)]
    return MemoryLimit.of_jobs(max(filter(None, limits))) if limits and all(limits) else None
