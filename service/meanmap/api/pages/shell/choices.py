"""Datasets and models, as the options of a form."""

from sqlalchemy.orm import Session

from meanmap.api.pages.shell.addresses import tail_of
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.summaries import Filter, Summary, list_summaries, summaries_of
from meanmap.supervision.registry import DESCRIPTORS

_NEWEST = 200


def choices(session: Session, kind: Kind, *chosen: str | None) -> list[tuple[str, str]]:
    """Pairs of an id and a label: the newest that can be used, and those that are chosen, however old."""
    newest, _ = list_summaries(session, kind, Filter(status="succeeded", limit=_NEWEST))
    found = {each.id: each for each in newest if each.origin != "output"} | summaries_of(session, filter(None, chosen))
    return [(each.id, _label(each)) for each in found.values() if each.kind == kind]


def _label(summary: Summary) -> str:
    """Names repeat, so it says what sets this one apart."""
    if summary.origin == "imported":
        about = "imported"
    elif summary.architecture and summary.supervision:
        about = f"{summary.architecture['name']}, from {DESCRIPTORS[summary.supervision['kind']].in_words}"
    else:
        about = f"{summary.rows or 0:,} rows"
    return f"{summary.title} ({tail_of(summary.id)}, {about}, {summary.created_at:%Y-%m-%d})"
