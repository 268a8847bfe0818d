"""A new dataset from a stored one and labels that were checked. It has its own rows, so either may be deleted."""

from meanmap.app.data.datasets import draft_of_parts, store_parts, supervise
from meanmap.app.data.frames import default_supervision, open_frame, stored_datasets
from meanmap.app.storage.deletion import discard_blobs
from meanmap.app.storage.idempotency import Idempotency, earlier_answer, store_once
from meanmap.app.storage.lineage import original_of
from meanmap.app.storage.naming import Naming
from meanmap.app.workspace import Workspace
from meanmap.core.heavy import move_out
from meanmap.core.limits import MIB
from meanmap.core.problems import Refusal, pointer
from meanmap.pipeline.corrections import Corrections, correct
from meanmap.tables import Frame
from meanmap.tables.datasets import FrameTable

_LIGHT_CELLS, _BYTES_PER_CELL, _MOST_BYTES = 100_000, 50, 512 * MIB


class CorrectionRequest(Naming, Corrections):
    """Exactly one of `labels` and `table`. Include the labels that were checked and found right."""


def create_corrected(
    workspace: Workspace, dataset_id: str, request: CorrectionRequest, idempotency: Idempotency | None
) -> str:
    if earlier := earlier_answer(workspace, idempotency):
        return earlier
    table = FrameTable(open_frame(workspace, dataset_id), stored_datasets(workspace))
    if (cells := table.frame.profile.rows * len(table.frame.profile.columns)) > _LIGHT_CELLS:
        move_out(min(_BYTES_PER_CELL * cells, _MOST_BYTES))
    if (supervision := request.supervision or default_supervision(workspace, dataset_id)) is None:
        detail = "This dataset has no supervision of its own. Send the one that the model was fitted with."
        raise Refusal("supervision_required", detail, pointer("supervision"))
    with workspace.transaction() as session:
        original = original_of(session, dataset_id)
    with workspace.scratch.folder() as folder:
        corrected = correct(table, supervision, request, folder)
        draft = draft_of_parts(workspace, corrected.copy)
        draft.name, draft.metadata, draft.warnings = request.name, request.metadata, corrected.warnings
        draft.request["corrections"] = {
            "of": dataset_id,
            "original": original,
            "column": corrected.column,
            "rows": corrected.rows,
            "random": request.random,
        }
        supervise(workspace, draft, corrected.supervision, Frame.of(corrected.copy), {})
        try:
            store_parts(workspace, corrected.copy, draft)
            return store_once(workspace, draft, idempotency)
        finally:
            discard_blobs(workspace, [key for key, _ in draft.parts])
