"""What a run found, as the JSON that the service stores and serves and that `meanmap.fit` gives."""

from typing import Any, TypeAlias

import numpy as np

from meanmap.core.classes import class_key
from meanmap.core.matrix import Floats
from meanmap.core.problems import Conflict
from meanmap.core.withholding import Withheld, or_withheld
from meanmap.diagnostics.intervals import CONFIDENCE
from meanmap.features.typical_changes import typical_changes
from meanmap.pipeline.model import Model
from meanmap.pipeline.steps import Outcome, Statistic
from meanmap.supervision.evidence import BagMeans

Fields: TypeAlias = dict[str, Any]

NO_INTERVALS_IF_IMPORTED: Fields = {
    "intervals": None,
    "no_intervals_because": "An imported model comes without its rows.",
}


def statistic_fields(statistic: Statistic) -> Fields:
    supervision, estimate = statistic.study.supervision, statistic.study.estimate
    keys, transition = [class_key(value) for value in supervision.classes], estimate.transition

    def by_class(values: Floats) -> dict[str, float]:
        return dict(zip(keys, values.tolist(), strict=True))

    return {
        "rows": round(supervision.population(statistic.study.rows)),
        "classes": supervision.classes,
        "class_prior": by_class(estimate.class_prior),
        "transition_matrix": None if transition is None else dict(zip(keys, map(by_class, transition), strict=True)),
        "estimator": estimate.estimator,
        "diagnostics": estimate.diagnostics,
    }


def model_fields(outcome: Outcome) -> Fields:
    importance = outcome.importance
    return {
        **statistic_fields(outcome.statistic),
        **outcome.model.describe(),
        **outcome.fit.recipe.model_dump(mode="json"),
        "convergence": outcome.fit.convergence.model_dump(mode="json"),
        "selection": (outcome.fit.contest or outcome.fit).selection,
        "importance": None if isinstance(importance, Withheld) else [each.model_dump() for each in importance],
        "verdict": outcome.assessment.verdict.model_dump(mode="json"),
    }


def mu_fields(statistic: Statistic) -> Fields:
    """μ and its standard errors, in the units of the uploaded columns."""
    study, units = statistic.study, statistic.encoder.units
    mu, error = units.uploaded_means(study.estimate.mu), or_withheld(lambda: study.evidence.mu_error())
    return {
        "features": list(units.names),
        "classes": study.supervision.classes,
        "mu": _per_class(mu[:-1]),
        "label_mean": _per_class(mu[-1]),
        "standard_error": None if isinstance(error, Withheld) else _per_class(error.standard_errors),
        "standard_error_note": str(error) if isinstance(error, Withheld) else error.assumption,
    }


def bag_mean_fields(statistic: Statistic, means: BagMeans) -> Fields:
    keys = [class_key(value) for value in statistic.study.supervision.classes]
    return {bag: dict(zip(keys, own.tolist(), strict=True)) for bag, own in means.by_bag.items()}


def theta_fields(model: Model) -> Fields:
    """θ in the units of the uploaded columns."""
    theta = _uploaded_theta(model)
    return {
        "features": list(model.encoder.units.names),
        "classes": model.classes,
        "theta": _per_class(theta[:-1]),
        "intercept": _per_class(theta[-1]),
    }


def interval_fields(outcome: Outcome) -> Fields:
    if isinstance(intervals := outcome.assessment.intervals, Withheld):
        return {"intervals": None, "no_intervals_because": str(intervals)}
    theta, errors = _uploaded_theta(outcome.model), intervals.standard_errors
    margins = intervals.half_width * errors
    parts = {"low": theta - margins, "high": theta + margins, "standard_error": errors}
    served = {
        "confidence": CONFIDENCE,
        "method": intervals.method,
        "assumes": intervals.assumption,
        "theta": {name: _per_class(values[:-1]) for name, values in parts.items()},
        "intercept": {name: _per_class(values[-1]) for name, values in parts.items()},
    }
    return {"intervals": served, "no_intervals_because": None}


def _uploaded_theta(model: Model) -> Floats:
    if (theta := model.predictor.coefficients) is None:
        raise Conflict("not_linear", "This model is not linear, so it has no θ. Its export holds all of it.")
    return model.encoder.units.uploaded_theta(theta)


def _per_class(values: Floats) -> list[float] | list[list[float]] | float:
    """An array whose last axis is k, as it is served: without that axis for two classes, else with it first."""
    served: list[float] = (values[..., 0] if values.shape[-1] == 1 else values.T).tolist()
    return served


def largest_effects(fields: Fields, model: Model, count: int) -> Fields:
    """θ and its intervals for only the features that typically move a score most, largest first."""
    effects = np.abs(_uploaded_theta(model)[:-1]).max(axis=1) * typical_changes(model.encoder)
    chosen = np.argsort(-effects, kind="stable")[:count]

    def of_chosen(values: list[Any]) -> Any:
        return np.array(values, object)[..., chosen].tolist()

    if intervals := fields["intervals"]:
        intervals = intervals | {"theta": {name: of_chosen(values) for name, values in intervals["theta"].items()}}
    return fields | {name: of_chosen(fields[name]) for name in ("features", "theta")} | {"intervals": intervals}
