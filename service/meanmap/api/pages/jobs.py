"""The page that waits for a job, and says why if it fails."""

from contextlib import suppress

from fastapi import Response

from meanmap.api.pages.fitting.code import code_of_model
from meanmap.api.pages.shell.addresses import address_of
from meanmap.api.pages.shell.visits import Visiting, console_router
from meanmap.api.routes.jobs import Job
from meanmap.app.queueing import jobs
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.summaries import summaries_of
from meanmap.core.problems import Conflict
from meanmap.store.queue import live_workers

router = console_router("/jobs/{id}")


@router.get("")
def show_job(visit: Visiting, id: str) -> Response:
    """`id` is the job's, or that of what it makes. Once the job has succeeded, this leads to its result."""
    with visit.transaction() as session:
        made = summaries_of(session, [id]).get(id)
        job = Job.of(jobs.find_job(session, (made and made.job) or id))
        has_workers = bool(live_workers(session))
    if job.status == "succeeded" and job.kind != Kind.STATISTIC:
        return visit.redirect(address_of(job.resource))
    code = code_of_model(visit, job.resource) if job.kind == Kind.MODEL else None
    return visit.page("job.html", job=job, has_workers=has_workers, code=code)


@router.post("/cancel")
def cancel_job(visit: Visiting, id: str) -> Response:
    with suppress(Conflict), visit.transaction() as session:  # if it has just ended, its page says how
        jobs.cancel(session, id)
    return visit.redirect(address_of(id))
