"""Each group's share of each class, as a job."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from meanmap.app.data.frames import stored_datasets
from meanmap.app.data.outputs import as_output
from meanmap.app.learning.models import open_model, sources_for
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.storage.fitted import load_statistic
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents, find
from meanmap.app.workspace import Workspace
from meanmap.core.problems import pointer
from meanmap.core.spec import Spec
from meanmap.pipeline.group_estimates import check_groups, estimate_groups
from meanmap.supervision.registry import AnyDescriptor

_ROWS_PER_TABLE = 250_000


class GroupEstimateRequest(Spec):
    model: str
    """An id or an alias. An alias is resolved when the request comes in."""
    by: Annotated[list[str], Field(min_length=1, max_length=8)]
    """The columns whose values make the groups."""
    dataset: str | None = None
    """By default, the one that the model was fitted to."""
    supervision: AnyDescriptor | None = None
    """Bag totals, or labels. By default the model's own, or with another `dataset` that dataset's own."""


def _plan(workspace: Workspace, request: GroupEstimateRequest) -> Plan[GroupEstimateRequest]:
    with workspace.transaction() as session:
        model_id, model = open_model(session, request.model, pointer("model"))
    sources, own = sources_for(workspace, model_id, request.dataset, request.supervision)
    check_groups(stored_datasets(workspace), sources, model, request.by, own=own)
    settled = {"model": model_id, "dataset": sources.dataset, "supervision": sources.supervision}
    return Plan(request.model_copy(update=settled), [model_id, *sources.named_datasets()])


def _run(attempt: Attempt, request: GroupEstimateRequest) -> Contents:
    sources, own = sources_for(attempt.workspace, request.model, request.dataset, request.supervision)
    with attempt.workspace.transaction() as session:
        _, model = open_model(session, request.model)
        statistic = find(session, Kind.MODEL, request.model).result.get("statistic")
        estimate = load_statistic(session, statistic).estimate if own and statistic else None
    found = estimate_groups(stored_datasets(attempt.workspace), sources, model, request.by, attempt, estimate)
    if (table := found.by_bag) is None:
        return Contents(result=found.fields, warnings=found.warnings)
    output = as_output(attempt, (table.slice(at, _ROWS_PER_TABLE) for at in range(0, len(table), _ROWS_PER_TABLE)))
    return replace(output, result=output.result | found.fields, warnings=found.warnings)


GROUP_ESTIMATES = Work(Kind.GROUP_ESTIMATE, GroupEstimateRequest, _plan, _run)
