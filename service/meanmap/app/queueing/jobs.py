"""A job's life: queued, claimed by one attempt after another, and ended exactly once.

Every change is a conditional UPDATE. An attempt may write only while it is the latest and the job is running, so a
cancelled job, or a worker that wakes after a takeover, changes nothing.
"""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, and_, case, delete, func, select, update
from sqlalchemy.orm import Session, contains_eager, joinedload

from meanmap.app.storage.idempotency import Idempotency, earlier_answer, store_once
from meanmap.app.storage.kinds import Kind, is_id
from meanmap.app.storage.naming import Naming
from meanmap.app.storage.paging import matching, naming_id, newest_first
from meanmap.app.storage.resources import Contents, Draft, complete
from meanmap.app.workspace import Workspace
from meanmap.core.names import quote
from meanmap.core.problems import Busy, Conflict, Failure, NotFound, Problem
from meanmap.store.pieces import in_full
from meanmap.store.queue import GENERAL, SMALL
from meanmap.store.records import UNFINISHED, Job, Json, Listing, Resource, Status, Use, new_id

if TYPE_CHECKING:  # it brings in the maths, which a worker's own process does without
    from meanmap.app.queueing.work import Request, Work


def submit(workspace: Workspace, work: "Work[Request]", request: "Request", idempotency: Idempotency | None) -> str:
    """Check a request, then store its resource and queue its job in one transaction. Gives the resource's id."""
    if earlier := earlier_answer(workspace, idempotency):
        return earlier
    plan = work.plan(workspace, request)
    resolved = plan.request.model_dump(mode="json", exclude_none=True)
    naming = {field: resolved.pop(field, None) for field in Naming.model_fields}  # which the job never sees
    draft = Draft(kind=work.kind, request=resolved, uses=plan.uses, warnings=plan.warnings, **naming)

    def enqueue(session: Session) -> None:
        queued = session.scalar(select(func.count()).where(Job.status == "queued")) or 0
        if queued >= workspace.settings.max_queued_jobs:
            raise Busy("queue_full", f"{queued:,} jobs are already waiting. Try again later, or start more workers.")
        job = Job(id=new_id("job"), resource_id=draft.id, kind=work.kind)
        session.add(job)
        is_small = plan.queue == GENERAL and _cells(session, plan.uses) < workspace.settings.small_job_cells
        workspace.queue.enqueue(session, job.id, SMALL if is_small else plan.queue)

    return store_once(workspace, draft, idempotency, enqueue)


def _cells(session: Session, inputs: Collection[str]) -> int:
    """Of the datasets that a job reads, or else of the rows that its model was fitted to."""
    tables = [each for each in inputs if each.startswith(f"{Kind.DATASET.prefix}_")] or inputs
    listed = session.scalars(select(Listing.facts).where(Listing.resource_id.in_(tables)))
    return sum(facts.get("rows", 0) * facts.get("column_count", 0) for facts in listed)


def find_job(session: Session, job_id: str) -> Job:
    if is_id(job_id) and (
        found := session.scalar(select(Job).options(joinedload(Job.listing)).where(Job.id == job_id))
    ):
        return found
    raise NotFound("not_found", f"There is no job {quote(job_id)}. Check the id, which begins with `job_`.")


def list_jobs(
    session: Session,
    status: Status | tuple[Status, ...] | None,
    limit: int,
    starting_after: str | None = None,
    *,
    q: str = "",
    kind: Kind | None = None,
    dataset: str | None = None,
    model: str | None = None,
) -> tuple[list[Job], bool]:
    filters = [
        matching(q, Job.id, Job.resource_id),
        naming_id(Listing.dataset_id, dataset),
        naming_id(Listing.model_id, model),
    ]
    if status:
        filters.append(Job.status.in_([status] if isinstance(status, str) else status))
    if kind:
        filters.append(Job.kind == kind)
    query = select(Job).outerjoin(Job.listing).options(contains_eager(Job.listing))
    return newest_first(session, query, Job, limit, starting_after, *filters)


def is_unfinished(session: Session, job_or_resource_id: str) -> bool:
    column = Job.id if job_or_resource_id.startswith("job_") else Job.resource_id
    query = select(Job.status).where(column == job_or_resource_id)
    return is_id(job_or_resource_id) and session.scalar(query) in UNFINISHED


def cancel(session: Session, job_id: str) -> Job:
    """The worker notices within a fraction of a second, and kills the job's process."""
    if is_id(job_id):
        _end(session, and_(Job.id == job_id, Job.status.in_(UNFINISHED)), "cancelled")
    job = find_job(session, job_id)
    if job.status != "cancelled":
        raise Conflict("already_ended", f"This job has already {job.status}, so there is nothing to cancel.")
    return job


@dataclass(frozen=True)
class Claim:
    """The right of one attempt to write to its job."""

    job_id: str
    attempt: int
    interruptions: int

    @classmethod
    def take(cls, session: Session, job_id: str) -> "Claim | None":
        """None if the job has ended. To find it still running means that the attempt before was cut off."""
        taken = session.execute(
            update(Job)
            .where(Job.id == job_id, Job.status.in_(UNFINISHED))
            .values(
                status="running",
                attempt=Job.attempt + 1,
                interruptions=Job.interruptions + case((Job.status == "running", 1), else_=0),
                progress=0,
                stage=None,
                started_at=time.time(),
            )
            .returning(Job.attempt, Job.interruptions)
        ).one_or_none()
        return cls(job_id, *taken) if taken else None

    @property
    def _held(self) -> ColumnElement[bool]:
        return and_(Job.id == self.job_id, Job.attempt == self.attempt, Job.status == "running")

    def is_held(self, session: Session) -> bool:
        return session.scalar(select(Job.id).where(self._held)) is not None

    def resource(self, session: Session) -> Resource | None:
        found = session.scalar(select(Resource).where(Resource.id.in_(select(Job.resource_id).where(self._held))))
        return found and in_full(session, found)

    def report(self, session: Session, share: float, stage: str) -> None:
        session.execute(update(Job).where(self._held).values(progress=round(share, 3), stage=stage))

    def hand_back(self, session: Session) -> None:
        """For a worker that is stopping, or needs the room: it does not count against the job."""
        session.execute(update(Job).where(self._held).values(status="queued", progress=0, stage=None))

    def fail(self, session: Session, problem: Problem) -> None:
        failure = Failure(title="Job failed", code=problem.code, detail=problem.detail, errors=list(problem.places))
        _end(session, self._held, "failed", error=failure.model_dump(mode="json"))

    def succeed(self, session: Session, contents: Contents, timings: Json, keep_inputs: bool) -> bool:
        """Publish everything in one step. False if the claim was lost, and then nothing is written."""
        resource_id = _end(session, self._held, "succeeded", keep_inputs, progress=1, timings=timings)
        if resource_id is not None:
            complete(session, resource_id, contents)
        return resource_id is not None


def _end(
    session: Session, which: ColumnElement[bool], status: Status, keep_inputs: bool = False, **values: Any
) -> str | None:
    ending = update(Job).where(which).values(status=status, stage=None, finished_at=time.time(), **values)
    resource_id = session.scalar(ending.returning(Job.resource_id))
    if resource_id is not None and not keep_inputs:
        session.execute(delete(Use).where(Use.user_id == resource_id))
    return resource_id
