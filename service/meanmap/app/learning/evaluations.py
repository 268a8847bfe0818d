"""Measuring a model on a held-out dataset."""

from pydantic_core import to_jsonable_python

from meanmap import pipeline
from meanmap.app.data.frames import default_supervision, stored_datasets
from meanmap.app.learning.models import open_model
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.lineage import was_fitted_to
from meanmap.app.storage.resources import Contents
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Notice, pointer
from meanmap.core.spec import Spec
from meanmap.pipeline.sources import Sources
from meanmap.supervision.registry import AnyDescriptor

_SEEN = Notice(
    code="training_data",
    detail="The model was fitted to this dataset, so these figures flatter it. Evaluate on rows that it has not seen.",
)
_SEEN_BY_OTHER = Notice(
    code="training_data", detail="The model in `against` was fitted to this dataset, so the comparison flatters it."
)
_AGAINST = pointer("against")


class EvaluationRequest(Spec):
    model: str
    """An id or an alias. An alias is resolved when the request comes in."""
    dataset: str
    """Rows that the model has not seen."""
    supervision: AnyDescriptor | None = None
    """The dataset's own by default. It need not be of the kind that the model learnt from."""
    against: str | None = None
    """A second model, of the same classes, to compare with on the same rows. An id or an alias."""

    @property
    def sources(self) -> Sources:
        return Sources(dataset=self.dataset, supervision=self.supervision)


def _plan(workspace: Workspace, request: EvaluationRequest) -> Plan[EvaluationRequest]:
    with workspace.transaction() as session:
        model_id, model = open_model(session, request.model, pointer("model"))
        other_id, other = (None, None) if request.against is None else open_model(session, request.against, _AGAINST)
        models = [model_id] if other_id is None else [model_id, other_id]
        seen = [
            warning
            for each, warning in zip(models, (_SEEN, _SEEN_BY_OTHER), strict=False)
            if was_fitted_to(session, each, request.dataset)
        ]
    supervision = request.supervision or default_supervision(workspace, request.dataset)
    request = request.model_copy(update={"model": model_id, "against": other_id, "supervision": supervision})
    pipeline.check_held_out(stored_datasets(workspace), request.sources, model)
    if other is not None:
        pipeline.check_against(stored_datasets(workspace), request.sources, model, other)
    return Plan(request, [*models, *request.sources.named_datasets()], seen)


def _run(attempt: Attempt, request: EvaluationRequest) -> Contents:
    with attempt.timing("load"), attempt.workspace.transaction() as session:
        _, model = open_model(session, request.model)
        other = None if request.against is None else open_model(session, request.against)[1]
    datasets, names = stored_datasets(attempt.workspace), (request.model, request.against or "")
    evaluation = pipeline.evaluate(datasets, request.sources, model, attempt, other, names)
    return Contents(result=to_jsonable_python(evaluation, exclude={"warnings"}), warnings=evaluation.warnings)


EVALUATIONS = Work(Kind.EVALUATION, EvaluationRequest, _plan, _run)
