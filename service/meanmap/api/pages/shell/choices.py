"""Datasets and models, as the options of a form."""

from sqlalchemy.orm import Session

from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.summaries import Filter, Summary, list_summaries, summaries_of

_NEWEST = 200


def choices(session: Session, kind: Kind, *chosen: str | None) -> list[tuple[str, str]]:
    """Pairs of an id and a label: the newest that can be used, and those that are chosen, however old."""
    newest, _ = list_summaries(session, kind, Filter(status="succeeded", limit=_NEWEST))
    found = {each.id: each for each in newest if each.origin != "output"} | summaries_of(session, filter(None, chosen))
    return [(each.id, _label(each)) for each in found.values() if each.kind == kind]


def _label(summary: Summary) -> str:
    """Names repeat, so it ends with the end of the id."""
    about = (summary.architecture or {}).get("name") or f"{summary.rows or 0:,} rows"
    about = "imported" if summary.origin == "imported" else about
    return f"{summary.title} ({about}, {summary.created_at:%Y-%m-%d}, …{summary.id[-6:]})"
