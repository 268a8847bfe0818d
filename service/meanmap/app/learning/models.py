"""Making models: both steps as one job, step 2 from a stored statistic, or an import."""

from dataclasses import replace

from sqlalchemy.orm import Session

from meanmap.app.estimate_format import load_estimate
from meanmap.app.evidence import evidence_documents, per_class, read_intervals
from meanmap.app.learning.statistics import StatisticRequest, step_one, summarise
from meanmap.app.model_format import Export, Model, load_model
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.serving.aliases import resolve
from meanmap.app.storage.idempotency import Idempotency, earlier_answer, store_once
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents, Draft, find_succeeded
from meanmap.app.study import Sources, Study, check_study, load_study
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Conflict, Place, Refusal, pointer
from meanmap.learn import training
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.verdict import assess
from meanmap.learn.recipe import Linear, Recipe
from meanmap.learn.supervision.base import Context
from meanmap.learn.task import Task
from meanmap.store.queue import QueueName, live_workers
from meanmap.store.records import Json


class ModelRequest(Recipe, Sources):
    """Only `dataset` is needed."""

    statistic: str | None = None
    """Reuse this statistic's step 1, in place of `dataset`, `supervision` and `features`."""

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{name: getattr(self, name) for name in Recipe.model_fields})


def _plan(workspace: Workspace, request: ModelRequest) -> Plan[ModelRequest]:
    if request.statistic is not None:
        request = _with_sources_of(workspace, request, request.statistic)
    request, signal = check_study(workspace, request)
    if signal is not None:
        request = request.model_copy(update=dict(training.resolve(request.recipe, signal)))
    uses = [*request.named_datasets(), *([request.statistic] if request.statistic else [])]
    warnings = (*signal.tally.warnings, *signal.warnings) if signal else ()
    return Plan(request, uses, warnings, queue_for(workspace, request))


def queue_for(workspace: Workspace, recipe: Recipe) -> QueueName:
    """A network needs a worker that has torch. With no worker up at all, the job waits like any other."""
    if isinstance(recipe.architecture, Linear):
        return "general"
    with workspace.transaction() as session:
        workers = live_workers(session)
    if workers and not any("neural" in worker.queues for worker in workers):
        detail = "No worker has PyTorch, which a network needs. On one, run pip install '.[neural]' and restart it."
        raise Refusal("missing_extra", detail, pointer("architecture"))
    return "neural"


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
    if request.statistic is None:
        study = load_study(attempt, request)
        case, statistic = _new_statistic(attempt, study, request)
        statistic_id, companions = statistic.id, [statistic]
    else:
        with attempt.timing("estimate"), attempt.workspace.transaction() as session:
            encoder, estimate = load_estimate(session, request.statistic)
        study = load_study(attempt, request, encoder)
        case = Case(study.rows, study.signal, estimate, Context(study.encoder.units, request.seed))
        statistic_id, companions = request.statistic, []

    task = Task(study.rows, study.signal, case.estimate, request.recipe, case.context, attempt.stretch(0.2, 0.9))
    with attempt.timing("solve"):
        fit = training.fit(task)
    if fit.estimate is not None:
        case = replace(case, estimate=fit.estimate)
    warnings = (*study.warnings, *case.estimate.warnings, *fit.warnings)
    attempt.progress(0.9, "weighing the evidence")
    with attempt.timing("evidence"):
        assessment = assess(case, fit, warnings)

    model = Model(study.encoder, fit.predictor, study.signal.classes)
    result = {
        **summarise(study, case.estimate),
        **model.describe(),
        **fit.recipe.model_dump(mode="json"),
        "statistic": statistic_id,
        "convergence": fit.convergence.model_dump(mode="json"),
        "selection": fit.selection,
        "verdict": assessment.verdict.model_dump(mode="json"),
    }
    return Contents(
        result=result,
        warnings=warnings,
        documents=model.documents() | evidence_documents(assessment, model),
        companions=companions,
        uses=[companion.id for companion in companions],
    )


def _new_statistic(attempt: Attempt, study: Study, request: ModelRequest) -> tuple[Case, Draft]:
    asked = StatisticRequest(**{name: getattr(request, name) for name in (*Sources.model_fields, "seed")})
    case, contents = step_one(attempt, study, asked)
    contents.uses = asked.named_datasets()
    stored = asked.model_dump(mode="json", exclude_none=True)
    return case, Draft(**vars(contents), kind=Kind.STATISTIC, request=stored, implicit=True)


MODELS = Work(Kind.MODEL, ModelRequest, _plan, _run, keeps_inputs=True)


def import_model(workspace: Workspace, export: Export, idempotency: Idempotency | None) -> str:
    if earlier := earlier_answer(workspace, idempotency):
        return earlier
    model = export.to_model()
    draft = Draft(kind=Kind.MODEL, result=model.describe() | {"imported": True}, documents=model.documents())
    return store_once(workspace, draft, idempotency)


def open_model(session: Session, reference: str, place: Place | None = None) -> tuple[str, Model]:
    """The id that an id or alias stands for, and that model."""
    model_id = find_succeeded(session, Kind.MODEL, resolve(session, reference, place), place).id
    return model_id, load_model(session, model_id)


def read_theta(session: Session, reference: str) -> Json:
    model_id, model = open_model(session, reference)
    if len(model.predictor.layers) > 1:
        raise Conflict("not_linear", "A network has no θ. Its layers are in the model's `/export`.")
    weights = model.encoder.units.uploaded_weights(model.predictor.layers[0])
    return {
        "model": model_id,
        "features": list(model.encoder.units.names),
        "classes": model.classes,
        "theta": per_class(weights[:-1]),
        "intercept": per_class(weights[-1]),
        **read_intervals(session, model_id),
    }
