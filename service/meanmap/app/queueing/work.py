"""What a kind of background work provides: a quick plan when it is asked for, and a run on a worker."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Notice
from meanmap.core.spec import Spec
from meanmap.learn.task import Progress
from meanmap.store.queue import QueueName

Request = TypeVar("Request", bound=Spec)


@dataclass(frozen=True)
class Plan(Generic[Request]):
    request: Request  # with every default that can be settled yet
    uses: Collection[str]
    warnings: Sequence[Notice] = ()
    queue: QueueName = "general"


@dataclass(frozen=True)
class Attempt:
    """One run of a job, in a process of its own. It may be killed or repeated, so it only returns its results."""

    workspace: Workspace
    folder: Path  # for scratch files
    memory_bytes: int
    progress: Progress
    timings: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings[f"{name}_seconds"] = self.timings.get(f"{name}_seconds", 0) + time.perf_counter() - start

    def stretch(self, start: float, end: float) -> Progress:
        """Progress for a step that takes the job from one share to another."""
        return lambda share, stage: self.progress(start + (end - start) * min(max(share, 0), 1), stage)


@dataclass(frozen=True)
class Work(Generic[Request]):
    kind: Kind
    request: type[Request]
    plan: Callable[[Workspace, Request], Plan[Request]]  # raises for whatever can be judged at once
    run: Callable[[Attempt, Request], Contents]
    keeps_inputs: bool = False  # whether what it used stays undeletable once it has succeeded
