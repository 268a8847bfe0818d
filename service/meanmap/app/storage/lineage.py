"""Which datasets hold the same rows. Corrections change labels alone, so a model has seen every corrected copy."""

from contextlib import suppress

from sqlalchemy.orm import Session

from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.ownership import whoever_made_it
from meanmap.app.storage.resources import find_outline
from meanmap.core.problems import NotFound
from meanmap.store.records import Json


def corrections_of(session: Session, dataset_id: str) -> Json | None:
    """How it was made, if it is a corrected copy and is still there."""
    with whoever_made_it(), suppress(NotFound):
        return find_outline(session, Kind.DATASET, dataset_id).request.get("corrections")
    return None


def original_of(session: Session, dataset_id: str) -> str:
    """The dataset before any round of corrections. It may have been deleted since."""
    corrections = corrections_of(session, dataset_id)
    return str(corrections["original"]) if corrections else dataset_id


def was_fitted_to(session: Session, model_id: str, dataset_id: str) -> bool:
    with whoever_made_it():
        own = find_outline(session, Kind.MODEL, model_id).request.get("dataset")
    return own is not None and original_of(session, own) == original_of(session, dataset_id)
