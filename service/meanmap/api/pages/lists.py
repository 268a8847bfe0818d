"""The front page, and the lists of datasets, models and jobs."""

from fastapi import APIRouter, Response

from meanmap.api.pages.data.examples import EXAMPLES
from meanmap.api.pages.shell.addresses import with_query
from meanmap.api.pages.shell.forms import Form
from meanmap.api.pages.shell.listing import PAGE_SIZE, Listing
from meanmap.api.pages.shell.visits import Visit, Visiting
from meanmap.api.paths import route_path
from meanmap.api.routes.jobs import Job
from meanmap.app.queueing import jobs
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.summaries import Filter, list_summaries, summaries_of
from meanmap.core.problems import Refusal
from meanmap.core.validation_errors import validated
from meanmap.store.queue import live_workers
from meanmap.store.records import UNFINISHED

router = APIRouter(include_in_schema=False)

_ON_THE_FRONT = 6


@router.get("/")
def show_front(visit: Visiting) -> Response:
    newest = Filter(limit=_ON_THE_FRONT)
    with visit.transaction() as session:
        models, _ = list_summaries(session, Kind.MODEL, newest)
        datasets, _ = list_summaries(session, Kind.DATASET, newest)
        under_way, _ = jobs.list_jobs(session, UNFINISHED, _ON_THE_FRONT)
        has_workers = bool(live_workers(session))
    return visit.page(
        "front.html",
        form=Form(),
        models=models,
        datasets=datasets,
        jobs=[Job.of(job) for job in under_way],
        has_workers=has_workers,
        examples=EXAMPLES,
        most=visit.replica.settings.max_upload_bytes,
    )


@router.get("/console")
@router.get("/console/")
def go_to_front(visit: Visiting) -> Response:
    return visit.redirect("/")


@router.get("/console/datasets")
def list_datasets(visit: Visiting) -> Response:
    return _list(visit, Kind.DATASET)


@router.get("/console/models")
def list_models(visit: Visiting) -> Response:
    return _list(visit, Kind.MODEL)


@router.get("/console/jobs")
def list_jobs(visit: Visiting) -> Response:
    asked = _asked(visit.query)
    try:
        with visit.transaction() as session:
            found, has_more = jobs.list_jobs(session, asked.status, asked.limit, asked.starting_after, q=asked.q)
            has_workers = bool(live_workers(session))
    except Refusal:
        return _from_the_start(visit)
    listing = Listing([Job.of(job) for job in found], visit.query, found[-1].id if has_more else None)
    return visit.page("jobs.html", listing=listing, has_workers=has_workers)


def _list(visit: Visit, kind: Kind) -> Response:
    asked = _asked(visit.query)
    try:
        with visit.transaction() as session:
            found, has_more = list_summaries(session, kind, asked)
            of_dataset = summaries_of(session, [asked.dataset or ""]).get(asked.dataset or "")
    except Refusal:
        return _from_the_start(visit)
    listing = Listing(found, visit.query, found[-1].id if has_more else None)
    return visit.page(f"{kind}s.html", listing=listing, of_dataset=of_dataset)


def _asked(query: Form) -> Filter:
    named = {name: query.text(name) for name in ("q", "status", "dataset", "verdict", "origin") if query.text(name)}
    return validated(Filter, named | {"limit": PAGE_SIZE, "starting_after": query.text("after") or None})


def _from_the_start(visit: Visit) -> Response:
    """The last item of the page before has been deleted."""
    return visit.redirect(with_query(route_path(visit.request.scope), **{**visit.query.values, "after": None}))
