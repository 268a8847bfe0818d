"""Making models: both steps as one job, step 2 from a stored statistic, an import, or a new threshold."""

import orjson
from sqlalchemy.orm import Session

from meanmap import pipeline, training
from meanmap.app.data.frames import default_supervision, stored_datasets
from meanmap.app.learning.statistics import StatisticRequest, of_freed_columns, statistic_contents, with_defaults
from meanmap.app.queueing.work import Attempt, Plan, Work, workers_memory
from meanmap.app.serving.aliases import resolve
from meanmap.app.storage.assets import StoredAssets, pinned_assets
from meanmap.app.storage.fitted import load_model, load_statistic
from meanmap.app.storage.idempotency import Idempotency, earlier_answer, store_once
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.naming import Naming
from meanmap.app.storage.ownership import as_for_predicting
from meanmap.app.storage.resources import (
    Contents,
    Draft,
    copy_of,
    find,
    find_succeeded,
    optional_document,
    succeeded_id,
)
from meanmap.app.workspace import Workspace
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.validation_errors import validated
from meanmap.models.registry import Recipe
from meanmap.pipeline import Model, Sources, results
from meanmap.pipeline.embedding import ready_to_predict
from meanmap.pipeline.model import ThresholdRequest
from meanmap.pipeline.model_format import Export, model_documents
from meanmap.pipeline.sources import FitRequest
from meanmap.store.queue import GENERAL, live_workers
from meanmap.store.records import Json
from meanmap.suitability import suits_encoder
from meanmap.supervision.descriptor import Descriptor

_STEP_ONE_REDONE = Notice(
    code="statistic_not_reused",
    detail="This architecture encodes the columns differently from the statistic, so step 1 was done again on the "
    "same data. The model's `statistic` is the new one.",
)


class ModelRequest(Naming, FitRequest):
    """Only `dataset` is needed."""

    statistic: str | None = None
    """Reuse this statistic's step 1, in place of `dataset`, `supervision` and `features`."""
    like: str | None = None
    """A model's id or alias. What this request leaves out is as that model's request had it, but a `dataset` that is
    named here brings its own supervision."""


def _plan(workspace: Workspace, request: ModelRequest) -> Plan[ModelRequest]:
    if request.like is not None:
        request = _like(workspace, request, request.like)
    if request.statistic is not None:
        request = _with_sources_of(workspace, request, request.statistic)
    request = with_defaults(workspace, request)
    supervision, warnings = pipeline.check(
        stored_datasets(workspace), request, request.recipe, workers_memory(workspace)
    )
    warnings += of_freed_columns(workspace, request, supervision)
    if supervision is not None:
        pipeline.check_fit_takes(request.threshold, request.recipe, supervision)
        request = request.model_copy(update=dict(training.resolve(request.recipe, supervision)))
    uses = [*request.named_datasets(), *([request.statistic] if request.statistic else [])]
    return Plan(request, uses, warnings, queue_for(workspace, request))


def queue_for(workspace: Workspace, recipe: Recipe) -> str:
    """An architecture may need a worker that has its extra. With no worker up at all, the job waits like any other."""
    if (extra := recipe.architecture.extra) is None:
        return GENERAL
    with workspace.transaction() as session:
        workers = live_workers(session)
    if workers and not any(extra.name in worker.queues for worker in workers):
        detail = (
            f"No worker has {extra.title}, which the architecture {quote(recipe.architecture.name)} needs. "
            f"On one, run pip install '.[{extra.name}]' and restart it."
        )
        raise Refusal("missing_extra", detail, pointer("architecture"))
    return extra.name


def _like(workspace: Workspace, request: ModelRequest, reference: str) -> ModelRequest:
    """An `auto` penalty or architecture is still `auto` in a stored request, and so is chosen afresh."""
    with workspace.transaction() as session:
        model = find(session, Kind.MODEL, resolve(session, reference, pointer("like")), pointer("like"))
    if model.result.get("imported"):
        detail = "This model was imported, so how it was fitted is not known. Name one that was fitted here."
        raise Refusal("imported_model", detail, pointer("like"))
    sent, taken = {name: getattr(request, name) for name in request.model_fields_set}, set(FitRequest.model_fields)
    if request.statistic is not None:
        taken -= Sources.model_fields.keys()
    elif request.dataset is not None:
        taken.remove("supervision")
    supervision = with_defaults(workspace, request).supervision
    if sent.keys() & {"loss", "l1", "architecture"} or (
        supervision and supervision.kind != model.request["supervision"]["kind"]
    ):
        taken -= {"method", "solver"}  # they were settled to suit what is now changed
    if "loss" in sent:
        taken.remove("rho")
    theirs = {name: value for name, value in model.request.items() if name in taken}
    return validated(ModelRequest, theirs | sent | {"like": model.id})


def _with_sources_of(workspace: Workspace, request: ModelRequest, statistic_id: str) -> ModelRequest:
    for name in Sources.model_fields:
        if getattr(request, name) is not None:
            detail = f"A statistic already settles `{name}`. Send either `statistic` or `{name}`."
            raise Refusal("conflicting_fields", detail, pointer(name))
    with workspace.transaction() as session:
        stored = find_succeeded(session, Kind.STATISTIC, statistic_id, pointer("statistic")).request
    theirs = StatisticRequest.model_validate(stored)
    return request.model_copy(update={name: getattr(theirs, name) for name in Sources.model_fields})


def _run(attempt: Attempt, request: ModelRequest) -> Contents:
    earlier = None
    if request.statistic is not None:
        with attempt.timing("estimate"), attempt.workspace.transaction() as session:
            earlier = load_statistic(session, request.statistic)
    datasets = stored_datasets(attempt.workspace)
    outcome = pipeline.fit(datasets, request, request.recipe, attempt, earlier, request.threshold)
    redone = earlier is not None and not suits_encoder(outcome.fit.learner, earlier.encoder)
    companions = [] if earlier and not redone else [_new_statistic(attempt, outcome.statistic, request)]
    shown = outcome.assessment.exhibits | {"intervals": results.interval_fields(outcome)}
    return Contents(
        result=results.model_fields(outcome) | {"statistic": companions[0].id if companions else request.statistic},
        warnings=(*outcome.warnings, *[_STEP_ONE_REDONE] * redone),
        documents=model_documents(outcome.model) | {name: orjson.dumps(each) for name, each in shown.items()},
        companions=companions,
        uses=[companion.id for companion in companions],
    )


def _new_statistic(attempt: Attempt, statistic: pipeline.Statistic, request: ModelRequest) -> Draft:
    asked = StatisticRequest(**{name: getattr(request, name) for name in (*Sources.model_fields, "seed")})
    contents = statistic_contents(attempt, statistic)
    contents.uses = [*asked.named_datasets(), *pinned_assets(statistic.encoder)]
    stored = asked.model_dump(mode="json", exclude_none=True)
    return Draft(**vars(contents), kind=Kind.STATISTIC, request=stored, implicit=True)


MODELS = Work(Kind.MODEL, ModelRequest, _plan, _run, keeps_inputs=True)


def import_model(workspace: Workspace, export: Export, naming: Naming, idempotency: Idempotency | None) -> str:
    if earlier := earlier_answer(workspace, idempotency):
        return earlier
    model = ready_to_predict(export.to_model(), StoredAssets(workspace))
    draft = Draft(kind=Kind.MODEL, result=model.describe() | {"imported": True}, documents=model_documents(model))
    draft.name, draft.metadata, draft.uses = naming.name, naming.metadata, pinned_assets(model.encoder)
    return store_once(workspace, draft, idempotency)


class CopyRequest(Naming, ThresholdRequest):
    """By default the copy has the model's metadata, and its name with the threshold added."""


def change_threshold(
    workspace: Workspace, reference: str, request: CopyRequest, idempotency: Idempotency | None
) -> str:
    """Models never change, so this makes another. It needs nothing of the first, which may be deleted."""
    if earlier := earlier_answer(workspace, idempotency):
        return earlier
    with workspace.transaction() as session:
        model_id, model = open_model(session, reference)
        draft = copy_of(session, find(session, Kind.MODEL, model_id))
    threshold, draft.name = request.threshold, request.name
    if request.metadata is not None:
        draft.metadata = request.metadata
    draft.request |= {"threshold": threshold, "copied_from": model_id}
    draft.result |= {"threshold": threshold}
    draft.documents = {**draft.documents, **model_documents(model.with_threshold(threshold))}
    return store_once(workspace, draft, idempotency)


def open_model(session: Session, reference: str, place: Place | None = None) -> tuple[str, Model]:
    """The id that an id or alias stands for, and that model."""
    with as_for_predicting():
        model_id = succeeded_id(session, Kind.MODEL, resolve(session, reference, place), place)
    return model_id, load_model(session, model_id)


def sources_for(
    workspace: Workspace, model_id: str, dataset: str | None, supervision: Descriptor | None
) -> tuple[Sources, bool]:
    """What a request names, filled in from the model or else the dataset; and whether the model was fitted to that."""
    with workspace.transaction() as session, as_for_predicting():  # its supervision comes only with its dataset
        request = find(session, Kind.MODEL, model_id).request
    fitted = Sources(dataset=request.get("dataset"), supervision=request.get("supervision"))
    if dataset is None or dataset == fitted.dataset:
        sources = Sources(dataset=fitted.dataset, supervision=supervision or fitted.supervision)
    else:
        sources = Sources(dataset=dataset, supervision=supervision or default_supervision(workspace, dataset))
    return sources, sources == fitted


def read_theta(session: Session, reference: str, top: int | None = None) -> Json:
    model_id, model = open_model(session, reference)
    intervals = read_exhibit(session, model_id, "intervals") or results.NO_INTERVALS_IF_IMPORTED
    fields = {"model": model_id, **results.theta_fields(model), **intervals}
    return fields if top is None else results.largest_effects(fields, model, top)


def read_exhibit(session: Session, model_id: str, name: str) -> Json | None:
    """A document that was stored beside the model, if it has one of that name."""
    stored = optional_document(session, model_id, name)
    return None if stored is None else orjson.loads(stored)
