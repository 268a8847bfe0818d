"""The page that waits for a job."""

from contextlib import suppress

from fastapi import Response
from sqlalchemy import select

from meanmap.api.pages.shell.addresses import address_of
from meanmap.api.pages.shell.visits import Visiting, console_router
from meanmap.api.routes.jobs import Job
from meanmap.app.queueing import jobs
from meanmap.app.storage.kinds import Kind, is_id
from meanmap.core.problems import Conflict
from meanmap.store import records
from meanmap.store.queue import live_workers

router = console_router("/jobs")


@router.get("/{id}")
def show_job(visit: Visiting, id: str) -> Response:
    """`id` is the job's, or that of what it makes. Once the job has succeeded, this leads to its result."""
    with visit.transaction() as session:
        of_resource = session.scalar(select(records.Job.id).where(records.Job.resource_id == id)) if is_id(id) else None
        job = Job.of(jobs.find_job(session, of_resource or id))
        has_workers = bool(live_workers(session))
    if job.status == "succeeded" and job.kind != Kind.STATISTIC:
        return visit.redirect(address_of(job.resource))
    return visit.page("job.html", job=job, has_workers=has_workers)


@router.post("/{id}/cancel")
def cancel_job(visit: Visiting, id: str) -> Response:
    with suppress(Conflict), visit.transaction() as session:  # if it has just ended, its page says how
        jobs.cancel(session, id)
    return visit.redirect(address_of(id))
