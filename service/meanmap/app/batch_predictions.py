"""Scoring a whole dataset into a new one."""

from collections.abc import Iterator

import pyarrow as pa

from meanmap.app.frames import open_frame
from meanmap.app.kinds import Kind
from meanmap.app.model_format import Model, Predictions
from meanmap.app.models import open_model
from meanmap.app.outputs import as_output
from meanmap.app.resources import Contents
from meanmap.app.work import Attempt, Plan, Work
from meanmap.app.workspace import Workspace
from meanmap.learn.supervision.classes import class_key
from meanmap.names import fold
from meanmap.problems import pointer
from meanmap.spec import Spec
from meanmap.tables import open_part


class BatchPredictionRequest(Spec):
    model: str
    """An id or an alias. An alias is resolved when the request comes in."""
    dataset: str
    keep: list[str] = []  # noqa: RUF012
    """Columns to copy into the output, such as ids."""


def _plan(workspace: Workspace, request: BatchPredictionRequest) -> Plan[BatchPredictionRequest]:
    with workspace.transaction() as session:
        model_id, model = open_model(session, request.model, pointer("model"))
    profile = open_frame(workspace, request.dataset, pointer("dataset")).profile
    model.encoder.check(profile)
    keep = [profile.column(name, pointer("keep", number)).name for number, name in enumerate(request.keep)]
    return Plan(
        request.model_copy(update={"model": model_id, "keep": list(dict.fromkeys(keep))}), [model_id, request.dataset]
    )


def _run(attempt: Attempt, request: BatchPredictionRequest) -> Contents:
    with attempt.workspace.transaction() as session:
        _, model = open_model(session, request.model)
    frame = open_frame(attempt.workspace, request.dataset)

    def scored_parts() -> Iterator[pa.Table]:
        done = 0
        for number, part in enumerate(frame.parts):
            attempt.progress(done / frame.profile.rows, "scoring")
            x = model.encoder.encode(open_part(part()))
            kept = frame.select(request.keep, number)
            columns = dict(zip(request.keep, kept.columns, strict=True))
            for name, values in _columns(model, model.predict(x, first_row=done)).items():
                columns[_free_name(name, request.keep)] = values
            yield pa.table(columns)
            done += len(x)

    with attempt.timing("score"):
        return as_output(attempt, scored_parts())


def _columns(model: Model, predictions: Predictions) -> dict[str, pa.Array]:
    keys = [class_key(value) for value in model.classes]
    columns = {"label": pa.array(model.classes).take(predictions.choices)}
    if predictions.scores.ndim == 1:
        columns["score"] = pa.array(predictions.scores)
    else:
        columns |= {f"score_{key}": pa.array(scores) for key, scores in zip(keys, predictions.scores.T, strict=True)}
    if (chances := predictions.probabilities) is not None:
        columns |= {f"probability_{key}": pa.array(each) for key, each in zip(keys, chances.T, strict=True)}
    return columns


def _free_name(name: str, kept: list[str]) -> str:
    """The user's columns keep their names, so ours give way."""
    while fold(name) in map(fold, kept):
        name = f"predicted_{name}"
    return name


BATCH_PREDICTIONS = Work(Kind.BATCH_PREDICTION, BatchPredictionRequest, _plan, _run)
