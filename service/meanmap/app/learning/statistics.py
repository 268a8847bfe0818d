"""Step 1 as a job: estimate μ, and keep it in the units of the uploaded columns."""

from typing import Annotated

import orjson
from pydantic import Field
from pydantic_core import to_json
from sqlalchemy.orm import Session

from meanmap import pipeline
from meanmap.app.data.frames import default_supervision, open_frame, stored_datasets
from meanmap.app.queueing.work import Attempt, Plan, Work, workers_memory
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.lineage import corrections_of
from meanmap.app.storage.resources import Contents, document, optional_document, succeeded_id
from meanmap.app.workspace import Workspace
from meanmap.core.names import match, quote
from meanmap.core.problems import Conflict, Notice, Refusal, pointer
from meanmap.features.features import Features, choose_columns
from meanmap.models.registry import Recipe
from meanmap.pipeline import Sources, results, source_quality
from meanmap.pipeline.sources import Asked
from meanmap.pipeline.statistic_format import statistic_documents
from meanmap.store.records import Json
from meanmap.supervision.base import Supervision
from meanmap.supervision.descriptor import DatasetDescriptor

_WEIGHTS_FREED = (
    "The dataset's own supervision has {} as its `weight_column`, and this one does not, so that column is now a "
    "feature. Name it as `weight_column` again, or list it in `features.exclude`."
)
_CORRECTIONS_FREED = (
    "The dataset's corrections are in {}, which this supervision does not name, so that column is now a feature. "
    "Leave out `supervision` to use them, or list the column in `features.exclude`."
)


class StatisticRequest(Sources):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    bag_means: bool | None = None
    """Whether to keep each bag's class means for `/mu?bag_means=true`. By default they are kept if they are few."""


def with_defaults(workspace: Workspace, request: Asked) -> Asked:
    supervision = request.supervision or (default_supervision(workspace, request.dataset) if request.dataset else None)
    return request.model_copy(update={"supervision": supervision, "features": request.features or Features()})


def of_freed_columns(workspace: Workspace, request: Sources, supervision: Supervision | None) -> tuple[Notice, ...]:
    """A request's supervision replaces the dataset's whole, which frees the columns that only that one names."""
    ours, features = request.supervision, request.features or Features()
    if request.dataset is None or not isinstance(ours, DatasetDescriptor) or ours.stacking() is not None:
        return ()
    theirs = default_supervision(workspace, request.dataset)
    if not isinstance(theirs, DatasetDescriptor) or theirs == ours:
        return ()
    with workspace.transaction() as session:
        checked = (corrections_of(session, request.dataset) or {}).get("column")
    if not (theirs.weight_column or checked):
        return ()
    profile = open_frame(workspace, request.dataset).profile
    named = [ours.weight_column, ours.checked_column(random=True), ours.checked_column(random=False)]
    reserved = [reading.column for reading in supervision.tally.readings] if supervision else []
    chosen = choose_columns(profile, features, [*reserved, *filter(None, named)])

    def if_freed(column: str | None, code: str, detail: str) -> list[Notice]:
        name = column and profile.column(column).name
        freed = name and name in chosen and not match([name], [*(features.include or ()), *features.types])
        return [Notice(code=code, detail=detail.format(quote(name)))] if freed else []

    return (
        *if_freed(theirs.weight_column, "weights_as_feature", _WEIGHTS_FREED),
        *if_freed(checked, "corrections_as_feature", _CORRECTIONS_FREED),
    )


def _plan(workspace: Workspace, request: StatisticRequest) -> Plan[StatisticRequest]:
    request = with_defaults(workspace, request)
    supervision, warnings = pipeline.check(stored_datasets(workspace), request, None, workers_memory(workspace))
    if request.bag_means and supervision and not supervision.has_bags:
        raise Refusal("no_bags", "This kind of supervision has no bags. Leave out `bag_means`.", pointer("bag_means"))
    return Plan(request, request.named_datasets(), (*warnings, *of_freed_columns(workspace, request, supervision)))


def _run(attempt: Attempt, request: StatisticRequest) -> Contents:
    statistic = pipeline.estimate(stored_datasets(attempt.workspace), request, Recipe(seed=request.seed), attempt)
    return statistic_contents(attempt, statistic, request.bag_means)


STATISTICS = Work(Kind.STATISTIC, StatisticRequest, _plan, _run, keeps_inputs=True)


def statistic_contents(attempt: Attempt, statistic: pipeline.Statistic, bag_means: bool | None = None) -> Contents:
    warnings = statistic.warnings
    with attempt.timing("estimate"):
        documents = statistic_documents(statistic.encoder, statistic.study.estimate)
        if bag_means is not False and (means := statistic.study.evidence.class_means_by_bag(wanted=bool(bag_means))):
            documents["bag_means"] = orjson.dumps(results.bag_mean_fields(statistic, means))
            documents["bag_means_warnings"] = to_json(means.warnings)
            warnings += means.warnings if bag_means else ()
    with attempt.timing("evidence"):
        documents["mu"] = orjson.dumps(results.mu_fields(statistic))
        if quality := statistic.study.evidence.sources():
            documents |= source_quality.source_documents(quality, statistic.study.supervision.classes)
    return Contents(result=results.statistic_fields(statistic), warnings=warnings, documents=documents)


def read_mu(session: Session, statistic_id: str, with_bag_means: bool) -> Json:
    succeeded_id(session, Kind.STATISTIC, statistic_id)
    answer: Json = orjson.loads(document(session, statistic_id, "mu"))
    if with_bag_means:
        if (kept := optional_document(session, statistic_id, "bag_means")) is None:
            detail = 'This statistic has no bags, or too many to keep by default. Make one with "bag_means": true.'
            raise Conflict("no_bag_means", detail)
        answer["bag_means"] = orjson.Fragment(kept)
        answer["warnings"] = orjson.Fragment(optional_document(session, statistic_id, "bag_means_warnings") or b"[]")
    return answer


def read_annotators(session: Session, statistic_id: str, limit: int, starting_after: str | None, q: str = "") -> Json:
    succeeded_id(session, Kind.STATISTIC, statistic_id)
    if (listing := optional_document(session, statistic_id, source_quality.LISTING)) is None:
        detail = "This statistic did not come from the votes of several sources. Name one of the kind `annotators`."
        raise Conflict("no_annotators", detail)
    matrices = document(session, statistic_id, source_quality.MATRICES)
    documents = {source_quality.LISTING: listing, source_quality.MATRICES: matrices}
    return source_quality.source_page(documents, limit, starting_after, q)
