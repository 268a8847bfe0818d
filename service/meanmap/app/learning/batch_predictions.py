"""Scoring a whole dataset into a new one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from meanmap.app.data.frames import open_frame, stored_datasets
from meanmap.app.data.outputs import as_output
from meanmap.app.learning.models import open_model, sources_for
from meanmap.app.queueing.work import Attempt, Plan, Work
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Contents
from meanmap.app.workspace import Workspace
from meanmap.core.cpus import parallel_map
from meanmap.core.limits import MIB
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
from meanmap.tables.frame import Frame, own_values
from meanmap.tables.parts import columns_of
from meanmap.tables.profile import Profile

_MOST_ROWS_AT_ONCE, _BYTES_AT_ONCE = 100_000, 16 * MIB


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

    score = partial(_score, model, matching, frame.profile.spelt(request.keep, "keep"), frame.profile)
    cluster, length = attempt.cluster_for(frame), _rows_at_once(model)

    def scored() -> Iterator[pa.Table]:
        progress(0, "scoring")
        if cluster is None:
            tables = parallel_map(score, _slices(frame, length, fetched=True))
        else:
            tables = cluster.map(score, _slices(frame, length, fetched=False))
        done = 0
        for table in tables:
            yield table
            progress((done := done + len(table)) / frame.profile.rows, "scoring")

    with attempt.timing("score"):
        return replace(as_output(attempt, scored()), warnings=warnings)


@dataclass(frozen=True)
class _Slice:
    """Some rows of one part, which travel to a cluster as the way to fetch it."""

    part: Callable[[], pa.Buffer] | pa.Buffer
    start: int
    length: int
    first_row: int  # in the dataset


def _slices(frame: Frame, length: int, *, fetched: bool) -> Iterator[_Slice]:
    for fetch, rows, first_row in zip(frame.parts, frame.part_rows, frame.first_rows, strict=True):
        part = fetch() if fetched else fetch
        yield from (_Slice(part, start, length, first_row + start) for start in range(0, rows, length))


def _rows_at_once(model: Model) -> int:
    """A row's features and scores may be far larger than its cells."""
    encoder = model.encoder
    features = 8 * encoder.entries_per_row if encoder.raw is None else encoder.raw.blank.nbytes
    return max(1, min(_BYTES_AT_ONCE // (features + 16 * len(model.classes)), _MOST_ROWS_AT_ONCE))


def _score(model: Model, matching: Matching | None, keep: list[str], profile: Profile, piece: _Slice) -> pa.Table:
    rows = open_part(piece.part() if callable(piece.part) else piece.part).slice(piece.start, piece.length)
    found = model.predict(model.encoder.encode(rows), piece.first_row)
    found = found if matching is None else matching(model, found, rows)
    kept = {
        name: own_values(profile.column(name), cells) for name, cells in zip(keep, columns_of(rows, keep), strict=True)
    }
    labels = pa.array(model.classes).take(found.choices)
    return pa.table(kept | prediction_columns(model.classes, labels, found.scores, found.probabilities, keep))


BATCH_PREDICTIONS = Work(Kind.BATCH_PREDICTION, BatchPredictionRequest, _plan, _run)
