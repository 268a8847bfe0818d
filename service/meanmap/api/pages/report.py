"""What a model's report shows. A part that this model lacks is None, and the page leaves it out."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy.orm import Session

from meanmap.api.pages import charts
from meanmap.api.routes.models import Model
from meanmap.app.evidence import read_bag_fit
from meanmap.app.learning import models
from meanmap.app.serving.aliases import resolve
from meanmap.app.storage import resources
from meanmap.app.storage.kinds import Kind
from meanmap.core.classes import class_key

_PARTS = ("classes", "widths", "theta", "forest", "bag_fit", "scatters", "heat_map", "curve")


def gather_report(session: Session, reference: str) -> Mapping[str, Any]:
    model = Model.of(resources.find(session, Kind.MODEL, resolve(session, reference)))
    report: dict[str, Any] = dict.fromkeys(_PARTS)
    report |= {"model": model, "alias": None if reference == model.id else reference}
    if model.status != "succeeded":
        return report

    _, stored = models.open_model(session, model.id)
    classes = report["classes"] = [class_key(value) for value in stored.classes]
    if len(layers := stored.predictor.layers) > 1:
        report["widths"] = [len(layers[0]) - 1, *(layer.shape[1] for layer in layers)]
    else:
        theta = report["theta"] = models.read_theta(session, model.id)
        report["forest"] = charts.largest_coefficients(theta, stored.encoder.units.scales, classes)
    if bag_fit := read_bag_fit(session, model.id):
        report |= {"bag_fit": bag_fit, "scatters": charts.bag_scatters(bag_fit, classes)}
    if model.transition_matrix and (model.supervision or {}).get("kind") != "labels":
        report["heat_map"] = charts.heat_map(model.transition_matrix)
    if model.convergence:
        report["curve"] = charts.convergence_curve(model.convergence.history, model.convergence.iterations)
    return report
