"""Evidence as it is stored and served. A model's verdict is in its result, and the rest in documents beside it."""

import orjson
from sqlalchemy.orm import Session

from meanmap.app.model_format import Model
from meanmap.app.storage.resources import optional_document
from meanmap.core.matrix import Floats
from meanmap.learn.evidence.intervals import CONFIDENCE, Intervals
from meanmap.learn.evidence.mu_error import MuError
from meanmap.learn.evidence.verdict import Assessment
from meanmap.learn.evidence.withholding import Withheld
from meanmap.store.records import Json


def per_class(values: Floats) -> list[float] | list[list[float]] | float:
    """An array whose last axis is k, as it is served: without that axis for two classes, else with it first."""
    served: list[float] = (values[..., 0] if values.shape[-1] == 1 else values.T).tolist()
    return served


def served_mu_error(error: MuError | Withheld) -> Json:
    if isinstance(error, Withheld):
        return {"standard_error": None, "standard_error_note": str(error)}
    return {"standard_error": per_class(error.standard_errors), "standard_error_note": error.assumption}


def evidence_documents(assessment: Assessment, model: Model) -> dict[str, bytes]:
    documents = {"intervals": orjson.dumps(_served(assessment.intervals, model))}
    if assessment.bag_fit is not None:
        documents["bag_fit"] = orjson.dumps(assessment.bag_fit)
    return documents


def read_intervals(session: Session, model_id: str) -> Json:
    stored = optional_document(session, model_id, "intervals")
    return _without("An imported model comes without its rows.") if stored is None else orjson.loads(stored)


def read_bag_fit(session: Session, model_id: str) -> Json | None:
    """`bags`, and for a sample of them `keys`, `sizes`, and `reported` and `predicted` with a share for each class."""
    stored = optional_document(session, model_id, "bag_fit")
    return None if stored is None else orjson.loads(stored)


def _served(intervals: Intervals | Withheld, model: Model) -> Json:
    if isinstance(intervals, Withheld):
        return _without(str(intervals))
    weights = model.encoder.units.uploaded_weights(model.predictor.layers[0])
    errors, margins = intervals.standard_errors, intervals.reach * intervals.standard_errors
    parts = {"low": weights - margins, "high": weights + margins, "standard_error": errors}
    served = {
        "confidence": CONFIDENCE,
        "method": intervals.method,
        "assumes": intervals.assumption,
        "theta": {name: per_class(values[:-1]) for name, values in parts.items()},
        "intercept": {name: per_class(values[-1]) for name, values in parts.items()},
    }
    return {"intervals": served, "no_intervals_because": None}


def _without(reason: str) -> Json:
    return {"intervals": None, "no_intervals_because": reason}
