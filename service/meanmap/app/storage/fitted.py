"""Opening the models and statistics that are stored."""

from functools import partial

from sqlalchemy.orm import Session

from meanmap.app.storage.resources import document
from meanmap.pipeline import Earlier, Model
from meanmap.pipeline.model_format import read_model
from meanmap.pipeline.statistic_format import read_statistic


def load_model(session: Session, model_id: str) -> Model:
    return read_model(partial(document, session, model_id), model_id)


def load_statistic(session: Session, statistic_id: str) -> Earlier:
    return read_statistic(partial(document, session, statistic_id), statistic_id)
