"""Which datasets hold the same rows. Corrections change labels alone, so a model has seen every corrected copy."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from meanmap.app.storage.kinds import Kind, is_id
from meanmap.app.storage.ownership import whoever_made_it
from meanmap.app.storage.resources import find
from meanmap.store.records import Json, Resource


def corrections_of(session: Session, dataset_id: str) -> Json | None:
    """How it was made, if it is a corrected copy and is still there."""
    request = session.scalar(select(Resource.request).where(Resource.id == dataset_id)) if is_id(dataset_id) else None
    return (request or {}).get("corrections")


def original_of(session: Session, dataset_id: str) -> str:
    """The dataset before any round of corrections. It may have been deleted since."""
    corrections = corrections_of(session, dataset_id)
    return str(corrections["original"]) if corrections else dataset_id


def was_fitted_to(session: Session, model_id: str, dataset_id: str) -> bool:
    with whoever_made_it():
        own = find(session, Kind.MODEL, model_id).request.get("dataset")
    return own is not None and original_of(session, own) == original_of(session, dataset_id)
