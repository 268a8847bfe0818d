"""Stored datasets, opened for reading."""

from collections.abc import Sequence
from functools import partial

from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import document, find, find_lightly, stored_parts
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Place, pointer
from meanmap.pipeline.sources import Sources
from meanmap.supervision.descriptor import Descriptor
from meanmap.tables.datasets import Datasets
from meanmap.tables.frame import Frame
from meanmap.tables.profile import Profile


def frame_over(workspace: Workspace, profile: Profile, parts: Sequence[tuple[str, int]]) -> Frame:
    return Frame(profile, [partial(workspace.blobs.get, key) for key, _ in parts], [rows for _, rows in parts])


def open_frame(workspace: Workspace, dataset_id: str, place: Place | None = None) -> Frame:
    with workspace.transaction() as session:
        find_lightly(session, Kind.DATASET, dataset_id, place)
        parts = stored_parts(session, dataset_id)
        profile = Profile.model_validate_json(document(session, dataset_id, "profile"))
    return frame_over(workspace, profile, parts)


def stored_datasets(workspace: Workspace) -> Datasets:
    return Datasets(partial(open_frame, workspace), workspace.limits)


def default_supervision(workspace: Workspace, dataset_id: str) -> Descriptor | None:
    """The one that came with the dataset."""
    with workspace.transaction() as session:
        stored = find(session, Kind.DATASET, dataset_id, pointer("dataset")).request.get("supervision")
    return Sources(supervision=stored).supervision
