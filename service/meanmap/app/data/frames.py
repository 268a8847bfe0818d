"""Stored datasets, opened for reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

from sqlalchemy import select
from sqlalchemy.orm import Session

from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import document, find
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Place
from meanmap.core.tally import Reading, Tally
from meanmap.store.records import Part
from meanmap.tables import Frame, Profile

_CELLS_WORTH_A_WAIT = 20_000_000


def stored_parts(session: Session, dataset_id: str) -> list[tuple[str, int]]:
    query = select(Part.blob_key, Part.rows).where(Part.resource_id == dataset_id).order_by(Part.number)
    return [(key, rows) for key, rows in session.execute(query)]


@dataclass(frozen=True)
class StoredFrame(Frame):
    first_rows: Sequence[int]  # the number of each part's first row


def open_frame(workspace: Workspace, dataset_id: str, place: Place | None = None) -> StoredFrame:
    with workspace.transaction() as session:
        find(session, Kind.DATASET, dataset_id, place)
        parts = stored_parts(session, dataset_id)
        profile = Profile.model_validate_json(document(session, dataset_id, "profile"))
    first_rows = list(accumulate((rows for _, rows in parts), initial=0))[:-1]
    return StoredFrame(profile, [partial(workspace.blobs.get, key) for key, _ in parts], first_rows)


class NeedsScan(Exception):
    """The answer would take a pass over a large dataset, which is a job's business."""


@dataclass(frozen=True)
class DatasetTable:
    """A dataset as supervision sees it."""

    workspace: Workspace
    frame: Frame
    hurried: bool = False
    unstored: Mapping[str, Frame] = field(default_factory=dict)  # datasets of the same upload

    def tally(self, *readings: Reading) -> Tally:
        profile = self.frame.profile
        large = profile.rows * len(profile.columns) > _CELLS_WORTH_A_WAIT
        if self.hurried and large and not self.frame.tally_is_quick(*readings):
            raise NeedsScan
        return self.frame.tally(*readings)

    def other(self, dataset: str, place: Place) -> "DatasetTable":
        frame = self.unstored.get(dataset) or open_frame(self.workspace, dataset, place)
        return DatasetTable(self.workspace, frame, self.hurried)
