"""Scoring a whole dataset into a new one."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from meanmap.app.data.frames import open_frame, stored_datasets
from meanmap.app.data.outputs import as_output
from meanmap.app.learning.models import open_model, sources_for
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents
from meanmap.app.workspace import Workspace
from meanmap.core.prediction_columns import prediction_columns
from meanmap.core.problems import Refusal, pointer
from meanmap.core.progress import between
from meanmap.core.spec import Spec
from meanmap.pipeline.embedding import SHARE_OF_PROGRESS, ready_for
from meanmap.pipeline.matching import Matching, check_totals, match_totals
from meanmap.pipeline.model import Model
from meanmap.pipeline.sources import Sources
from meanmap.supervision.registry import AnyDescriptor
from meanmap.tables import open_part
from meanmap.tables.frame import Frame

_ROWS_ENCODED_AT_ONCE = 100_000  # with many crosses, a row's features are far larger than its cells
_WIDE_BYTES_AT_ONCE = 2**24  # and so are an image's pixels and a text's embedding


class BatchPredictionRequest(Spec):
    model: str
    """An id or an alias. An alias is resolved when the request comes in."""
    dataset: str
    keep: list[str] = []  # noqa: RUF012
    """Columns to copy into the output, such as ids."""
    match_totals: bool = False
    """Whether to shift each bag's scores until its probabilities add up to its known totals."""
    supervision: AnyDescriptor | None = None
    """Those totals. By default the model's own if it was fitted to this dataset, and otherwise the dataset's."""


def _plan(workspace: Workspace, request: BatchPredictionRequest) -> Plan[BatchPredictionRequest]:
    with workspace.transaction() as session:
        model_id, model = open_model(session, request.model, pointer("model"))
    if request.match_totals:
        sources, _ = sources_for(workspace, model_id, request.dataset, request.supervision)
        frame = check_totals(stored_datasets(workspace), sources, model)
    elif request.supervision is None:
        sources, frame = Sources(dataset=request.dataset), open_frame(workspace, request.dataset, pointer("dataset"))
    else:
        detail = 'Only `match_totals` uses `supervision`. Send "match_totals": true, or leave the supervision out.'
        raise Refusal("conflicting_fields", detail, pointer("supervision"))
    keep = request.keep
    if frame is not None:
        model.encoder.check(frame.profile)
        keep = frame.profile.spelt(keep, "keep")
    settled = {"model": model_id, "keep": keep, "supervision": sources.supervision}
    return Plan(request.model_copy(update=settled), [model_id, *sources.named_datasets()])


def _run(attempt: Attempt, request: BatchPredictionRequest) -> Contents:
    with attempt.workspace.transaction() as session:
        _, model = open_model(session, request.model)
    if request.match_totals:
        sources = Sources(dataset=request.dataset, supervision=request.supervision)
        with attempt.timing("match"):
            frame, matching, warnings = match_totals(stored_datasets(attempt.workspace), sources, model, attempt)
    else:
        frame, matching, warnings = open_frame(attempt.workspace, request.dataset), None, []

    warnings = [*warnings, *model.encoder.extent.notices_of(frame.profile)]
    model = replace(model, encoder=ready_for(frame, model.encoder, attempt))
    progress = between(attempt.progress, SHARE_OF_PROGRESS if model.encoder.pin else 0, 1)

    def scored_parts() -> Iterator[pa.Table]:
        # Each part goes as a frame of its own, so that the list of all parts does not travel with each.
        parts = zip(frame.parts, frame.part_rows, frame.first_rows, strict=True)
        singles = [(Frame(frame.profile, [part], [rows]), first_row) for part, rows, first_row in parts]
        progress(0, "scoring")
        for done, table in enumerate(
            attempt.part_mapper(frame)(
                partial(_score, model, matching, frame.profile.spelt(request.keep, "keep")), singles
            ),
            1,
        ):
            yield table
            progress(done / len(singles), "scoring")

    with attempt.timing("score"):
        return replace(as_output(attempt, scored_parts()), warnings=warnings)


def _score(model: Model, matching: Matching | None, keep: list[str], single: tuple[Frame, int]) -> pa.Table:
    part, first_row = single
    table = open_part(part.parts[0]())
    kept = dict(zip(keep, part.select(keep, 0).columns, strict=True)) if keep else {}

    raw = model.encoder.raw
    row_bytes = sum(8 * each.dense_width for each in model.encoder.embedded) if raw is None else raw.blank.nbytes
    length = _WIDE_BYTES_AT_ONCE // row_bytes if row_bytes else _ROWS_ENCODED_AT_ONCE

    def scored(start: int) -> pa.Table:
        rows = table.slice(start, length)
        found = model.predict(model.encoder.encode(rows), first_row + start)
        found = found if matching is None else matching(model, found, rows)
        labels = pa.array(model.classes).take(found.choices)
        return pa.table(prediction_columns(model.classes, labels, found.scores, found.probabilities, keep))

    ours = pa.concat_tables(map(scored, range(0, len(table), length)))
    return pa.table(kept | dict(zip(ours.column_names, ours.columns, strict=True)))


BATCH_PREDICTIONS = Work(Kind.BATCH_PREDICTION, BatchPredictionRequest, _plan, _run)
