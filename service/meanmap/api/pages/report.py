"""What a model's report shows. A part that this model lacks is None, and the page leaves it out."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy.orm import Session

from meanmap.api.pages import charts
from meanmap.api.pages.effects import effect_curves
from meanmap.api.routes.models import Model
from meanmap.app.learning import models
from meanmap.app.learning.statistics import read_annotators
from meanmap.app.serving.aliases import resolve
from meanmap.app.storage import resources
from meanmap.app.storage.kinds import Kind
from meanmap.core.classes import class_key
from meanmap.features.curves import curved_numbers
from meanmap.features.typical_changes import typical_changes
from meanmap.supervision.registry import DESCRIPTORS

_PARTS = ("classes", "outline", "theta", "forest", "effects", "bag_fit", "scatters", "heat_map", "curve", "sources")
_SOURCES_SHOWN = 20


def gather_report(session: Session, reference: str) -> Mapping[str, Any]:
    model = Model.of(resources.find_outline(session, Kind.MODEL, resolve(session, reference)))
    report: dict[str, Any] = dict.fromkeys(_PARTS)
    report |= {"model": model, "alias": None if reference == model.id else reference}
    if model.status != "succeeded":
        return report

    _, stored = models.open_model(session, model.id)
    classes = report["classes"] = [class_key(value) for value in stored.classes]
    report["outline"] = stored.predictor.outline()
    if (coefficients := stored.predictor.coefficients) is not None:
        theta = report["theta"] = models.read_theta(session, model.id)
        curved = curved_numbers(stored.encoder)
        drawn = [feature for each in curved for feature in (each.line, *each.splines)]
        report["forest"] = charts.largest_coefficients(theta, typical_changes(stored.encoder), classes, drawn)
        report["effects"] = effect_curves(curved, coefficients, classes) if curved else None
    if bag_fit := models.read_exhibit(session, model.id, "bag_fit"):
        report |= {"bag_fit": bag_fit, "scatters": charts.bag_scatters(bag_fit, classes)}
    diagnostics = model.diagnostics or {}
    if model.statistic and "sources" in diagnostics:
        sources = report["sources"] = read_annotators(session, model.statistic, _SOURCES_SHOWN, None)
        for source in sources["data"]:
            source["heat_map"] = source["matrix"] and charts.heat_map(source["matrix"])
    if model.transition_matrix and model.supervision and diagnostics.get("noise_identified", True):
        report["heat_map"] = charts.heat_map(model.transition_matrix)
        report["matrix_caption"] = DESCRIPTORS[model.supervision["kind"]].matrix_caption
    if model.convergence:
        report["curve"] = charts.convergence_curve(model.convergence.history, model.convergence.iterations)
    return report
