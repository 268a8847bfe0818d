"""Measuring a model on a held-out dataset."""

from contextlib import suppress

from pydantic_core import to_jsonable_python

from meanmap.app.data.frames import DatasetTable, NeedsScan, open_frame
from meanmap.app.learning.models import open_model
from meanmap.app.loading import load_rows
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents, find
from meanmap.app.study import supervision_for
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Notice, pointer
from meanmap.core.spec import Spec
from meanmap.learn.evidence.evaluation import evaluate
from meanmap.learn.evidence.held_out import bind_held_out
from meanmap.learn.supervision import Supervision
from meanmap.learn.supervision.base import Context

_SEEN = Notice(
    code="training_data",
    detail="The model was fitted to this dataset, so these figures flatter it. Evaluate on rows that it has not seen.",
)


class EvaluationRequest(Spec):
    model: str
    """An id or an alias. An alias is resolved when the request comes in."""
    dataset: str
    """Rows that the model has not seen."""
    supervision: Supervision | None = None
    """The dataset's own by default. It need not be of the kind that the model learnt from."""


def _plan(workspace: Workspace, request: EvaluationRequest) -> Plan[EvaluationRequest]:
    with workspace.transaction() as session:
        model_id, model = open_model(session, request.model, pointer("model"))
        seen = find(session, Kind.MODEL, model_id).request.get("dataset") == request.dataset
    supervision = supervision_for(workspace, request.dataset, request.supervision)
    frame = open_frame(workspace, request.dataset, pointer("dataset"))
    model.encoder.check(frame.profile)
    with suppress(NeedsScan):
        bind_held_out(supervision, DatasetTable(workspace, frame, hurried=True), workspace.limits, model.classes)
    return Plan(
        request.model_copy(update={"model": model_id, "supervision": supervision}),
        [model_id, request.dataset, *supervision.named_datasets()],
        [_SEEN] if seen else [],
    )


def _run(attempt: Attempt, request: EvaluationRequest) -> Contents:
    assert request.supervision is not None
    workspace = attempt.workspace
    attempt.progress(0, "loading")
    with attempt.timing("load"):
        with workspace.transaction() as session:
            _, model = open_model(session, request.model)
        frame = open_frame(workspace, request.dataset)
        signal = bind_held_out(request.supervision, DatasetTable(workspace, frame), workspace.limits, model.classes)
        rows = load_rows(attempt, frame, model.encoder, signal)
    attempt.progress(0.5, "scoring")
    with attempt.timing("score"):
        evaluation = evaluate(rows, signal, model.predictor, model.classes, Context(model.encoder.units))
    result = {"rows": rows.count, "classes": model.classes, **to_jsonable_python(evaluation, exclude={"warnings"})}
    return Contents(result=result, warnings=(*signal.tally.warnings, *signal.warnings, *evaluation.warnings))


EVALUATIONS = Work(Kind.EVALUATION, EvaluationRequest, _plan, _run)
