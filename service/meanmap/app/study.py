"""What step 1 starts from: rows, their supervision, and the encoding of their features."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn, TypeVar

from meanmap.app.data.frames import DatasetTable, NeedsScan, open_frame
from meanmap.app.loading import Grouping, load_rows, part_mapper
from meanmap.app.parties import check_parties, load_parties
from meanmap.app.queueing.work import Attempt
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import find
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features, choose_columns
from meanmap.features.fitting import fit_encoder
from meanmap.features.leaks import label_leaks
from meanmap.learn.peers.absent import AbsentRows
from meanmap.learn.rows import Rows
from meanmap.learn.supervision import Supervision
from meanmap.learn.supervision.base import Signal
from meanmap.learn.supervision.peers import Peers
from meanmap.tables import Frame


class Sources(Spec):
    dataset: str | None = None
    supervision: Supervision | None = None
    """The dataset's own by default."""
    features: Features | None = None
    """By default, every column that the supervision does not use."""

    def named_datasets(self) -> list[str]:
        theirs = self.supervision.named_datasets() if self.supervision else []
        return [*([self.dataset] if self.dataset else []), *theirs]


Asked = TypeVar("Asked", bound=Sources)


@dataclass(frozen=True)
class Study:
    signal: Signal
    encoder: Encoder
    rows: Rows
    warnings: tuple[Notice, ...]


def supervision_for(workspace: Workspace, dataset_id: str, given: Supervision | None) -> Supervision:
    with workspace.transaction() as session:
        default = find(session, Kind.DATASET, dataset_id, pointer("dataset")).request.get("supervision")
    if (supervision := given or Sources(supervision=default).supervision) is None:
        detail = 'This dataset has no supervision of its own. Send one, such as {"kind": "labels", "column": "y"}.'
        raise Refusal("supervision_required", detail, pointer("supervision"))
    return supervision


def check_study(workspace: Workspace, request: Asked) -> tuple[Asked, Signal | None]:
    """Fill in the defaults and refuse what can be judged quickly. No signal means that the rest is left to the job."""
    features = request.features or Features()
    if request.dataset is None and isinstance(request.supervision, Peers):
        return request.model_copy(update={"features": features}), check_parties(
            workspace, request.supervision, features
        )
    if request.dataset is None:
        raise Refusal("dataset_required", "Name the `dataset` to learn from.", pointer("dataset"))
    supervision = supervision_for(workspace, request.dataset, request.supervision)
    frame = open_frame(workspace, request.dataset, pointer("dataset"))
    try:
        signal = supervision.bind(DatasetTable(workspace, frame, hurried=True), workspace.limits)
    except NeedsScan:
        signal = None
    choose_columns(frame.profile, features, _reserved(signal) if signal else ())
    if signal and not signal.tally.readings:  # supervision that reads no column speaks of the features themselves
        with suppress(NeedsScan):
            signal.check_features(fit_encoder(frame, features, (), None, _no_scan)[0].units.names)
    return request.model_copy(update={"supervision": supervision, "features": features}), signal


def _no_scan(*_: object) -> NoReturn:
    raise NeedsScan


def load_study(attempt: Attempt, sources: Sources, encoder: Encoder | None = None) -> Study:
    """`sources` has been through `check_study`. A given encoder is used in place of a new one."""
    attempt.progress(0, "loading")
    with attempt.timing("load"):
        if isinstance(sources.supervision, Peers):
            return _of_parties(attempt, sources.supervision, sources.features or Features())
        return _of_one_dataset(attempt, sources, encoder)


def _of_parties(attempt: Attempt, peers: Peers, features: Features) -> Study:
    """The encoder follows from the summaries, so it is the same each time."""
    signal, encoder = load_parties(attempt.workspace, peers, features)
    return Study(signal, encoder, AbsentRows(max(signal.party_rows), encoder.width), signal.warnings)


def _of_one_dataset(attempt: Attempt, sources: Sources, encoder: Encoder | None) -> Study:
    assert sources.dataset and sources.supervision
    workspace = attempt.workspace
    frame = open_frame(workspace, sources.dataset)
    signal = sources.supervision.bind(DatasetTable(workspace, frame), workspace.limits)
    warnings: tuple[Notice, ...] = ()
    if encoder is None:
        encoder, warnings = _new_encoder(attempt, frame, sources.features or Features(), signal)
    rows = load_rows(attempt, frame, encoder, signal)
    return Study(signal, encoder, rows, (*signal.tally.warnings, *signal.warnings, *warnings))


def _new_encoder(
    attempt: Attempt, frame: Frame, features: Features, signal: Signal
) -> tuple[Encoder, tuple[Notice, ...]]:
    keep = Grouping.of(signal).keeps if (signal.entry_groups < 0).any() else None
    encoder, warnings = fit_encoder(frame, features, _reserved(signal), keep, part_mapper(attempt, frame))
    labels = [reading.column for reading in signal.tally.readings if reading.role == "label"]
    return encoder, (*warnings, *(leak for label in labels[:1] for leak in label_leaks(frame, encoder, label)))


def _reserved(signal: Signal) -> list[str]:
    return [reading.column for reading in signal.tally.readings]
