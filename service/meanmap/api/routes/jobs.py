from typing import Annotated, Self

from fastapi import APIRouter, Query
from starlette.concurrency import run_in_threadpool

from meanmap.api.conventions import Wait, until_ended
from meanmap.api.lists import ListQuery, model_filter
from meanmap.api.replica import Here
from meanmap.api.views import JobState, Moment, Page, job_state
from meanmap.app.queueing import jobs
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.ownership import CONFINED
from meanmap.app.storage.summaries import listed_fields
from meanmap.store import records

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


class Job(JobState):
    id: str
    kind: Kind
    resource: str
    """The id of the resource that the job creates."""
    name: str | None = None
    """The name of the model that the job creates."""
    dataset: str | None = None
    dataset_name: str | None = None
    model: str | None = None
    """The model that the job applies."""
    model_name: str | None = None
    output: str | None = None
    """The dataset that it made, if any."""
    attempts: int
    created_at: Moment
    started_at: Moment | None
    finished_at: Moment | None

    @classmethod
    def of(cls, job: records.Job) -> Self:
        purpose = {} if CONFINED.get() else listed_fields(job.listing)  # any key with `write` may cancel any job
        own = {"resource": job.resource_id, "attempts": job.attempt}
        return cls.model_validate(purpose | vars(job) | job_state(job) | own)


class JobFilter(ListQuery):
    status: records.Status | None = None
    kind: Kind | None = None
    dataset: str | None = None
    model: str | None = None


@router.get("")
def list_jobs(replica: Here, asked: Annotated[JobFilter, Query()]) -> Page[Job]:
    """Newest first. A job stays until what it was to make is deleted."""
    with replica.workspace.transaction() as session:
        found, has_more = jobs.list_jobs(
            session,
            asked.status,
            asked.limit,
            asked.starting_after,
            q=asked.q,
            kind=asked.kind,
            dataset=asked.dataset,
            model=model_filter(session, asked.model),
        )
    return Page(data=[Job.of(job) for job in found], has_more=has_more)


@router.get("/{id}")
async def get_job(replica: Here, id: str, wait: Wait) -> Job:
    def show() -> Job:
        with replica.workspace.transaction() as session:
            return Job.of(jobs.find_job(session, id))

    await until_ended(replica, id, wait)
    return await run_in_threadpool(show)


@router.post("/{id}/cancel")
def cancel_job(replica: Here, id: str) -> Job:
    """Stop a queued or running job. One that has succeeded or failed gives 409."""
    with replica.workspace.transaction() as session:
        return Job.of(jobs.cancel(session, id))
