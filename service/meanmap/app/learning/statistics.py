"""Step 1 as a job: estimate μ, and keep it in the units of the uploaded columns."""

from typing import Annotated

import orjson
from pydantic import Field
from sqlalchemy.orm import Session

from meanmap import pipeline
from meanmap.app.data.frames import default_supervision, stored_datasets
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents, document, find_succeeded, optional_document
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Conflict, Refusal, pointer
from meanmap.features.features import Features
from meanmap.models.registry import Recipe
from meanmap.pipeline import Sources, results
from meanmap.pipeline.sources import Asked
from meanmap.pipeline.statistic_format import statistic_documents
from meanmap.store.records import Json


class StatisticRequest(Sources):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    bag_means: bool | None = None
    """Whether to keep each bag's class means for `/mu?bag_means=true`. By default they are kept if they are few."""


def with_defaults(workspace: Workspace, request: Asked) -> Asked:
    supervision = request.supervision or (default_supervision(workspace, request.dataset) if request.dataset else None)
    return request.model_copy(update={"supervision": supervision, "features": request.features or Features()})


def _plan(workspace: Workspace, request: StatisticRequest) -> Plan[StatisticRequest]:
    request = with_defaults(workspace, request)
    supervision, warnings = pipeline.check(stored_datasets(workspace), request)
    if request.bag_means and supervision and not supervision.has_bags:
        raise Refusal("no_bags", "This kind of supervision has no bags. Leave out `bag_means`.", pointer("bag_means"))
    return Plan(request, request.named_datasets(), warnings)


def _run(attempt: Attempt, request: StatisticRequest) -> Contents:
    statistic = pipeline.estimate(stored_datasets(attempt.workspace), request, Recipe(seed=request.seed), attempt)
    return statistic_contents(attempt, statistic, request.bag_means)


STATISTICS = Work(Kind.STATISTIC, StatisticRequest, _plan, _run, keeps_inputs=True)


def statistic_contents(attempt: Attempt, statistic: pipeline.Statistic, bag_means: bool | None = None) -> Contents:
    with attempt.timing("estimate"):
        documents = statistic_documents(statistic.encoder, statistic.study.estimate)
        if bag_means is not False and (by_bag := results.bag_mean_fields(statistic, wanted=bool(bag_means))):
            documents["bag_means"] = orjson.dumps(by_bag)
    with attempt.timing("evidence"):
        documents["mu"] = orjson.dumps(results.mu_fields(statistic))
    return Contents(result=results.statistic_fields(statistic), warnings=statistic.warnings, documents=documents)


def read_mu(session: Session, statistic_id: str, with_bag_means: bool) -> Json:
    find_succeeded(session, Kind.STATISTIC, statistic_id)
    answer: Json = orjson.loads(document(session, statistic_id, "mu"))
    if with_bag_means:
        if (kept := optional_document(session, statistic_id, "bag_means")) is None:
            detail = 'This statistic has no bags, or too many to keep unasked. Make one with "bag_means": true.'
            raise Conflict("no_bag_means", detail)
        answer["bag_means"] = orjson.Fragment(kept)
    return answer
