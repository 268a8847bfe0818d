"""Step 1 as a job: estimate μ, and keep it in the units of the uploaded columns."""

from typing import Annotated

import numpy as np
import orjson
from pydantic import Field
from sqlalchemy.orm import Session

from meanmap.app.estimate_format import estimate_documents
from meanmap.app.evidence import per_class, served_mu_error
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents, document, find_succeeded, optional_document
from meanmap.app.study import Sources, Study, check_study, load_study
from meanmap.app.workspace import Workspace
from meanmap.core.classes import class_key
from meanmap.core.matrix import Floats
from meanmap.core.problems import Conflict, Refusal, TooLarge, pointer
from meanmap.learn.estimate import Estimate
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.mu_error import mu_error
from meanmap.learn.evidence.withholding import or_withheld
from meanmap.learn.supervision.base import Context
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.store.records import Json

_BAG_MEANS_KEPT_UNASKED = 250_000  # numbers: bags × classes × features
_MOST_BAG_MEANS = 25_000_000


class StatisticRequest(Sources):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    bag_means: bool | None = None
    """Whether to keep each bag's class means for `/mu?bag_means=true`. By default they are kept if they are few."""


def _plan(workspace: Workspace, request: StatisticRequest) -> Plan[StatisticRequest]:
    request, signal = check_study(workspace, request)
    if request.bag_means and signal and not isinstance(signal, BagSignal):
        raise Refusal("no_bags", "Only `proportions` has bags. Leave out `bag_means`.", pointer("bag_means"))
    return Plan(request, request.named_datasets(), (*signal.tally.warnings, *signal.warnings) if signal else ())


def _run(attempt: Attempt, request: StatisticRequest) -> Contents:
    return step_one(attempt, load_study(attempt, request), request)[1]


STATISTICS = Work(Kind.STATISTIC, StatisticRequest, _plan, _run, keeps_inputs=True)


def step_one(attempt: Attempt, study: Study, request: StatisticRequest) -> tuple[Case, Contents]:
    attempt.progress(0.1, "estimating μ")
    context = Context(study.encoder.units, request.seed)
    with attempt.timing("estimate"):
        estimate = study.signal.estimate(study.rows, context)
        documents = estimate_documents(study.encoder, estimate)
        if bag_means := _bag_means(study, context, estimate, request.bag_means):
            documents["bag_means"] = orjson.dumps(bag_means)
    case = Case(study.rows, study.signal, estimate, context)
    with attempt.timing("evidence"):
        error = served_mu_error(or_withheld(lambda: mu_error(case)))
    documents["mu"] = orjson.dumps(_mu(study, estimate) | error)
    warnings = (*study.warnings, *estimate.warnings)
    return case, Contents(result=summarise(study, estimate), warnings=warnings, documents=documents)


def summarise(study: Study, estimate: Estimate) -> Json:
    keys = [class_key(value) for value in study.signal.classes]

    def by_class(values: Floats) -> dict[str, float]:
        return dict(zip(keys, values.tolist(), strict=True))

    transition = estimate.transition
    return {
        "rows": study.rows.count,
        "classes": study.signal.classes,
        "class_prior": by_class(estimate.class_prior),
        "transition_matrix": None if transition is None else dict(zip(keys, map(by_class, transition), strict=True)),
        "estimator": estimate.estimator,
        "diagnostics": estimate.diagnostics,
    }


def read_mu(session: Session, statistic_id: str, with_bag_means: bool) -> Json:
    find_succeeded(session, Kind.STATISTIC, statistic_id)
    answer: Json = orjson.loads(document(session, statistic_id, "mu"))
    if with_bag_means:
        if (kept := optional_document(session, statistic_id, "bag_means")) is None:
            detail = 'This statistic has no bags, or too many to keep unasked. Make one with "bag_means": true.'
            raise Conflict("no_bag_means", detail)
        answer["bag_means"] = orjson.Fragment(kept)
    return answer


def _mu(study: Study, estimate: Estimate) -> Json:
    units = study.encoder.units
    mu = units.uploaded_means(estimate.mu)
    return {
        "features": list(units.names),
        "classes": study.signal.classes,
        "mu": per_class(mu[:-1]),
        "label_mean": per_class(mu[-1]),
    }


def _bag_means(study: Study, context: Context, estimate: Estimate, wanted: bool | None) -> Json | None:
    signal, units = study.signal, context.units
    if not isinstance(signal, BagSignal) or wanted is False:
        return None
    size = len(signal.keys) * len(signal.classes) * study.rows.width
    if wanted is None and size > _BAG_MEANS_KEPT_UNASKED:
        return None
    if size > _MOST_BAG_MEANS:
        detail = (
            f"The bags' class means would be {size:,} numbers; {_MOST_BAG_MEANS:,} is the most. Use fewer features."
        )
        raise TooLarge("too_many_bag_means", detail, pointer("bag_means"))
    means = np.asarray(signal.class_means(study.rows, context, estimate))[..., :-1] * units.scales + units.centres
    keys = [class_key(value) for value in signal.classes]
    return {bag: dict(zip(keys, lists, strict=True)) for bag, lists in zip(signal.keys, means.tolist(), strict=True)}
