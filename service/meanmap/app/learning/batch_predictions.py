"""Scoring a whole dataset into a new one."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from meanmap.app.data.frames import open_frame
from meanmap.app.data.outputs import as_output
from meanmap.app.learning.models import open_model
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents
from meanmap.app.workspace import Workspace
from meanmap.core.prediction_columns import prediction_columns
from meanmap.core.problems import pointer
from meanmap.core.spec import Spec
from meanmap.pipeline.model import Model
from meanmap.tables import open_part
from meanmap.tables.frame import Frame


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
        # Each part goes as a frame of its own, so that the list of all parts does not travel with each.
        parts = zip(frame.parts, frame.part_rows, frame.first_rows, strict=True)
        singles = [(Frame(frame.profile, [part], [rows]), first_row) for part, rows, first_row in parts]
        attempt.progress(0, "scoring")
        for done, table in enumerate(attempt.part_mapper(frame)(partial(_score, model, request.keep), singles), 1):
            yield table
            attempt.progress(done / len(singles), "scoring")

    with attempt.timing("score"):
        return as_output(attempt, scored_parts())


def _score(model: Model, keep: list[str], single: tuple[Frame, int]) -> pa.Table:
    part, first_row = single
    x = model.encoder.encode(open_part(part.parts[0]()))
    columns = dict(zip(keep, part.select(keep, 0).columns, strict=True)) if keep else {}
    predictions = model.predict(x, first_row)
    labels = pa.array(model.classes).take(predictions.choices)
    return pa.table(
        columns | prediction_columns(model.classes, labels, predictions.scores, predictions.probabilities, keep)
    )


BATCH_PREDICTIONS = Work(Kind.BATCH_PREDICTION, BatchPredictionRequest, _plan, _run)
