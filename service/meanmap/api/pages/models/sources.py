"""The quality of each person, rule or model that voted."""

from fastapi import Response

from meanmap.api.pages.models.results import csv_download
from meanmap.api.pages.models.subject import Subject
from meanmap.api.pages.report import gather_sources
from meanmap.api.pages.shell.listing import PAGE_SIZE, Listing
from meanmap.api.pages.shell.visits import Visiting, console_router
from meanmap.app.learning.models import read_exhibit
from meanmap.pipeline.source_quality import LISTING
from meanmap.tables.export import csv_of

router = console_router("/models/{ref}/sources")

_COLUMNS = ["name", "votes", "accuracy", "audited_votes", "audited_right"]


@router.get("")
def show_sources(visit: Visiting, ref: str) -> Response:
    subject, query = Subject.of(visit, ref, "sources"), visit.query
    with visit.transaction() as session:
        statistic = str(subject.model.statistic)
        sources = gather_sources(session, statistic, PAGE_SIZE, query.text("after") or None, query.text("q"))
    listing = Listing(sources["data"], query, sources["data"][-1]["name"] if sources["has_more"] else None)
    return visit.page("models/sources.html", subject=subject, sources=sources, listing=listing)


@router.get("/download")
def download_sources(visit: Visiting, ref: str) -> Response:
    model = Subject.of(visit, ref, "sources").model
    with visit.transaction() as session:
        listing = read_exhibit(session, str(model.statistic), LISTING)  # without their matrices
    sources = listing["data"] if listing else []
    table = csv_of(_COLUMNS, [[source[name] for source in sources] for name in _COLUMNS])
    return csv_download(table, model.dataset_name, "sources")
