"""Ranking the labels that a model was fitted to, by how likely each is to be wrong."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
from sqlalchemy.orm import Session

from meanmap import pipeline
from meanmap.app.data.frames import open_frame, stored_datasets
from meanmap.app.data.outputs import as_output
from meanmap.app.learning.models import ModelRequest, queue_for
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.serving.aliases import resolve
from meanmap.app.storage.fitted import load_statistic
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents, find_succeeded
from meanmap.app.workspace import Workspace
from meanmap.core.audit_columns import PROBABILITY_WRONG, ROW, carried_names
from meanmap.core.names import quote
from meanmap.core.problems import Notice, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue
from meanmap.diagnostics.label_audit import Suspects, check_auditable
from meanmap.models.registry import Recipe
from meanmap.pipeline.sources import labels_to_audit
from meanmap.store.records import Json
from meanmap.tables.lookup import Lookup
from meanmap.tables.parts import PART_BYTES

_ROWS_PER_TABLE = 250_000


class LabelAuditRequest(Spec):
    model: str
    """An id or an alias, of a model that learnt from a label on each row."""
    columns: list[str] = []  # noqa: RUF012
    """Columns of its dataset to carry into the output, such as an id and the text."""


def _plan(workspace: Workspace, request: LabelAuditRequest) -> Plan[LabelAuditRequest]:
    with workspace.transaction() as session:
        model_id = resolve(session, request.model, pointer("model"))
        fitted, result = _how_fitted(session, model_id)
    labels_to_audit(fitted)
    check_auditable(result["rows"])
    columns = open_frame(workspace, str(fitted.dataset)).profile.spelt(request.columns, "columns")
    request = request.model_copy(update={"model": model_id, "columns": columns})
    return Plan(request, [model_id], list(_of_renaming(columns)), queue_for(workspace, fitted))


def _of_renaming(columns: list[str]) -> Iterator[Notice]:
    for name, carried in zip(columns, carried_names(columns), strict=True):
        if carried != name:
            detail = f"The dataset's column {quote(name)} is called {quote(carried)} here, as an audit uses that name."
            yield Notice(code="column_renamed", detail=detail)


def _how_fitted(session: Session, model_id: str) -> tuple[ModelRequest, Json]:
    """The model's request with no `auto` left, and its result."""
    model = find_succeeded(session, Kind.MODEL, model_id, pointer("model"))
    settled = {name: model.result[name] for name in Recipe.model_fields if name in model.result}
    return ModelRequest.model_validate(model.request | settled), model.result


def _run(attempt: Attempt, request: LabelAuditRequest) -> Contents:
    with attempt.workspace.transaction() as session:
        fitted, result = _how_fitted(session, request.model)
        earlier = load_statistic(session, result["statistic"])
    datasets = stored_datasets(attempt.workspace)
    suspects, warnings = pipeline.audit_labels(datasets, fitted, fitted.recipe, attempt, earlier)
    tables = _tables(suspects, result["classes"])
    if request.columns:
        frame = open_frame(attempt.workspace, str(fitted.dataset))
        tables = _carrying(tables, Lookup(frame, request.columns, attempt.folder / "carried"))
    output = as_output(attempt, tables)
    summary = {"dataset": fitted.dataset, "expected_wrong": suspects.expected_wrong}
    return replace(output, result=output.result | summary, warnings=warnings)


def _tables(suspects: Suspects, classes: list[ClassValue]) -> Iterator[pa.Table]:
    names = pa.array(classes)
    for start in range(0, len(suspects.rows), _ROWS_PER_TABLE):
        part = slice(start, start + _ROWS_PER_TABLE)
        yield pa.table(
            {
                ROW: suspects.rows[part],
                "given": names.take(suspects.given[part]),
                "suggested": names.take(suspects.suggested[part]),
                PROBABILITY_WRONG: suspects.probability_wrong[part],
                "consensus": names.take(suspects.consensus[part]),
                "confidence": suspects.confidence[part],
            }
        )


def _carrying(tables: Iterator[pa.Table], lookup: Lookup) -> Iterator[pa.Table]:
    most_rows = max(1, int(PART_BYTES / max(lookup.row_bytes, 1)))
    for ours in (piece for table in tables for piece in table.to_batches(most_rows)):
        theirs = lookup.take(ours[ROW].to_numpy())
        yield pa.table([*ours.columns, *theirs.columns], [*ours.column_names, *carried_names(theirs.column_names)])


LABEL_AUDITS = Work(Kind.LABEL_AUDIT, LabelAuditRequest, _plan, _run)
