"""What a model's report shows. A part that this model lacks is None, and the page leaves it out."""

from typing import Any

from sqlalchemy.orm import Session

from meanmap.api.pages import charts
from meanmap.api.pages.effects import effect_curves
from meanmap.api.routes.models import Model
from meanmap.app.learning import models
from meanmap.app.learning.statistics import read_annotators
from meanmap.app.storage.fitted import load_statistic
from meanmap.core.classes import class_key
from meanmap.features.curves import curved_numbers
from meanmap.features.typical_changes import typical_changes
from meanmap.pipeline.results import NO_INTERVALS_IF_IMPORTED
from meanmap.store.records import Json
from meanmap.supervision.registry import DESCRIPTORS

_PARTS = ("classes", "outline", "theta", "forest", "effects", "bag_fit", "scatters", "heat_map", "curve", "sources")
_SOURCES_SHOWN = 10


def gather_report(session: Session, model: Model) -> dict[str, Any]:
    """`model` may be an outline, without its large members."""
    report: dict[str, Any] = dict.fromkeys(_PARTS) | {"model": model}
    if model.status != "succeeded":
        return report

    _, stored = models.open_model(session, model.id)
    classes = report["classes"] = [class_key(value) for value in stored.classes]
    report["outline"] = stored.predictor.outline()
    if (coefficients := stored.predictor.coefficients) is not None:
        units, curved = stored.encoder.units, curved_numbers(stored.encoder)
        # As `/theta` serves it, but as an array: there may be millions.
        theta = report["theta"] = {"features": units.names, "theta": units.uploaded_theta(coefficients)[:-1].T}
        theta |= models.read_exhibit(session, model.id, "intervals") or NO_INTERVALS_IF_IMPORTED
        drawn = [feature for each in curved for feature in (each.line, *each.splines)]
        report["forest"] = charts.largest_coefficients(theta, typical_changes(stored.encoder), classes, drawn)
        report["effects"] = effect_curves(curved, coefficients, classes) if curved else None
    if bag_fit := models.read_exhibit(session, model.id, "bag_fit"):
        report |= {"bag_fit": bag_fit, "scatters": charts.bag_scatters(bag_fit, classes)}
    diagnostics = model.diagnostics or {}
    if model.statistic and "sources" in diagnostics:
        report["sources"] = gather_sources(session, model.statistic, _SOURCES_SHOWN)
    if model.supervision and diagnostics.get("noise_identified", True):
        report["heat_map"] = _heat_map(session, model, classes)
        report["matrix_caption"] = DESCRIPTORS[model.supervision["kind"]].matrix_caption
    if model.convergence:
        report["curve"] = charts.convergence_curve(model.convergence.history, model.convergence.iterations)
    return report


def gather_sources(session: Session, statistic: str, limit: int, after: str | None = None, search: str = "") -> Json:
    sources = read_annotators(session, statistic, limit, after, search)
    for source in sources["data"]:
        source["heat_map"] = source["matrix"] and charts.HeatMap.of_json(source["matrix"])
    return sources


def _heat_map(session: Session, model: Model, classes: list[str]) -> charts.HeatMap | None:
    """An outline leaves out the matrix of many classes. The statistic has it as an array, a tenth the size."""
    if model.transition_matrix:
        return charts.HeatMap.of_json(model.transition_matrix)
    has_labels = model.supervision and DESCRIPTORS[model.supervision["kind"]].tells == "labels"
    if not (has_labels and model.statistic and len(classes) > charts.MOST_MATRIX_CLASSES):
        return None
    estimate = load_statistic(session, model.statistic).estimate
    return None if estimate is None or estimate.transition is None else charts.HeatMap.of(classes, estimate.transition)
