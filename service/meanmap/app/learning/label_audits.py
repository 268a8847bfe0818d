"""Ranking the labels that a model was fitted to, by how likely each is to be wrong."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from sqlalchemy.orm import Session

from meanmap.app.data.frames import open_frame
from meanmap.app.data.outputs import as_output
from meanmap.app.estimate_format import load_estimate
from meanmap.app.learning.models import ModelRequest, queue_for
from meanmap.app.loading import Grouping
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.serving.aliases import resolve
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents, find_succeeded
from meanmap.app.study import load_study
from meanmap.app.workspace import Workspace
from meanmap.core.classes import ClassIndex
from meanmap.core.matrix import Ints
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue
from meanmap.learn.evidence.label_audit import Suspects, audit_recipe, check_auditable, rank_labels
from meanmap.learn.recipe import Recipe
from meanmap.learn.supervision.base import Context, Signal
from meanmap.learn.supervision.labelled import Labelled, class_indices
from meanmap.learn.supervision.labels import Labels
from meanmap.learn.supervision.positive_unlabeled import PositiveUnlabeled
from meanmap.learn.supervision.unknown_noise import UnknownNoise
from meanmap.learn.task import Task
from meanmap.store.records import Json
from meanmap.tables import Entries

_ROWS_A_TABLE = 250_000

_NOISE_ESTIMATED = Notice(
    code="noise_estimated",
    detail="The model takes its labels as correct, so the noise was estimated for this audit. The order of the rows "
    "is more reliable than their probabilities.",
)
_NO_NOISE = Notice(
    code="no_noise_found",
    detail="The labels are taken to have no noise, so `probability_wrong` is 0. The rows are in order of how "
    "unlikely a model of the other rows finds their label.",
)


class LabelAuditRequest(Spec):
    model: str
    """An id or an alias, of a model that learnt from a label on each row."""


def _plan(workspace: Workspace, request: LabelAuditRequest) -> Plan[LabelAuditRequest]:
    with workspace.transaction() as session:
        model_id = resolve(session, request.model, pointer("model"))
        fitted, result = _how_fitted(session, model_id)
    check_auditable(result["rows"])
    return Plan(request.model_copy(update={"model": model_id}), [model_id], queue=queue_for(workspace, fitted))


def _how_fitted(session: Session, model_id: str) -> tuple[ModelRequest, Json]:
    """The model's request with no `auto` left, and its result."""
    model = find_succeeded(session, Kind.MODEL, model_id, pointer("model"))
    settled = {name: model.result[name] for name in Recipe.model_fields if name in model.result}
    fitted = ModelRequest.model_validate(model.request | settled)
    if not isinstance(fitted.supervision, Labelled | PositiveUnlabeled):
        origin = "was imported" if fitted.supervision is None else "did not learn from a label on each of its rows"
        detail = f"There are no labels to audit: this model {origin}. Name one that was fitted here to labels."
        raise Refusal("no_labels_to_audit", detail, pointer("model"))
    return fitted, model.result


def _run(attempt: Attempt, request: LabelAuditRequest) -> Contents:
    with attempt.workspace.transaction() as session:
        fitted, result = _how_fitted(session, request.model)
        encoder, estimate = load_estimate(session, result["statistic"])
    context, warnings = Context(encoder.units, fitted.seed), []
    if isinstance(clean := fitted.supervision, Labels):  # under T = I no label could be wrong
        doubted = UnknownNoise(kind="unknown_noise", column=clean.column, classes=clean.classes)
        fitted = fitted.model_copy(update={"supervision": doubted})
    study = load_study(attempt, fitted, encoder)
    if isinstance(clean, Labels):
        with attempt.timing("estimate"):
            estimate = study.signal.estimate(study.rows, context)
        warnings.append(_NOISE_ESTIMATED)

    task = Task(study.rows, study.signal, estimate, audit_recipe(fitted.recipe), context, attempt.stretch(0.2, 0.9))
    with attempt.timing("solve"):
        suspects = rank_labels(task, _given_labels(attempt, fitted, study.signal))
    if not suspects.chance_wrong.any():
        warnings.append(_NO_NOISE)
    output = as_output(attempt, _tables(suspects, study.signal.classes))
    summary = {"dataset": fitted.dataset, "expected_wrong": float(suspects.chance_wrong.sum())}
    return replace(output, result=output.result | summary, warnings=warnings)


def _given_labels(attempt: Attempt, fitted: ModelRequest, signal: Signal) -> Ints:
    """For every row of the dataset. An audited row's group is its true class, so labels are read afresh."""
    assert fitted.dataset is not None
    labels = signal.entry_groups
    if isinstance(fitted.supervision, Labelled):
        labels = class_indices(signal.tally.values[0], ClassIndex(signal.classes), Place())
    read = Grouping(Entries(signal.tally), labels)
    return np.concatenate([read(table) for table in open_frame(attempt.workspace, fitted.dataset).tables()])


def _tables(suspects: Suspects, classes: list[ClassValue]) -> Iterator[pa.Table]:
    names = pa.array(classes)
    for start in range(0, len(suspects.rows), _ROWS_A_TABLE):
        part = slice(start, start + _ROWS_A_TABLE)
        yield pa.table(
            {
                "row": suspects.rows[part],
                "given": names.take(suspects.given[part]),
                "suggested": names.take(suspects.suggested[part]),
                "probability_wrong": suspects.chance_wrong[part],
            }
        )


LABEL_AUDITS = Work(Kind.LABEL_AUDIT, LabelAuditRequest, _plan, _run)
