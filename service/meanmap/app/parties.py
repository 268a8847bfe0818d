"""Studies whose columns are split across parties.

A party's dataset is summarised here by the code that `meanmap summarize` runs, so both ways lead to one model.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from pydantic import TypeAdapter

from meanmap.app.data.frames import DatasetTable, NeedsScan, open_frame
from meanmap.app.loading import Grouping
from meanmap.app.workspace import Workspace
from meanmap.core.classes import ClassIndex, in_order
from meanmap.core.cpus import parallel_map
from meanmap.core.limits import Limits
from meanmap.core.names import listing, match, quote, suggestion
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.tally import Reading
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features, choose_columns
from meanmap.features.fitting import fit_encoder
from meanmap.features.leaks import label_leaks
from meanmap.features.transformers import Boolean, Category, Input, Number
from meanmap.learn.peers.alignment import check_types, match_shared
from meanmap.learn.peers.blocks import OTHER
from meanmap.learn.peers.columns import CategoryColumn, Column
from meanmap.learn.peers.summarising import Exposure, Holding, check_width, summarise
from meanmap.learn.peers.summary import Summary
from meanmap.learn.rows import Block
from meanmap.learn.supervision.labelled import class_indices, left_out
from meanmap.learn.supervision.peers import Peers, PeerSignal
from meanmap.tables import Entries, Frame, open_part

_BLOCK_ROWS = 8192
_COLUMN: TypeAdapter[Column] = TypeAdapter(Column)


def check_parties(workspace: Workspace, peers: Peers, features: Features) -> PeerSignal | None:
    """Refuse what can be judged without reading rows. No signal means that the rest is left to the job."""
    if peers.summaries is not None:
        if features != Features():
            detail = "A summary's columns are settled. Choose them at the party, with --include or --exclude."
            raise Refusal("conflicting_fields", detail, pointer("features"))
        return peers.bind_summaries(peers.summaries, workspace.limits)

    frames = _open(workspace, peers)
    types = []
    for number, (frame, own) in enumerate(zip(frames, _divide(features, frames), strict=True)):
        with _about(number, peers):
            label = frame.profile.column(peers.column, peers.labels.reading.place).name
            chosen = choose_columns(frame.profile, own, [label])
        types.append({name: own.types.get(name, frame.profile.by_name[name].type) for name in chosen})
    usable = [[name for name, kind in own.items() if kind in ("number", "boolean", "category")] for own in types]
    spellings = match_shared(peers.shared, usable, peers.places)
    for name in peers.shared:
        check_types(name, [own[spelt[name]] for own, spelt in zip(types, spellings, strict=True)])
    try:
        tallies = [DatasetTable(workspace, frame, hurried=True).tally(peers.labels.reading) for frame in frames]
    except NeedsScan:
        return None
    held = [[label for label in tally.values[0] if label is not None] for tally in tallies]
    return peers.bind_classes(held, workspace.limits)


def load_parties(workspace: Workspace, peers: Peers, features: Features) -> tuple[PeerSignal, Encoder]:
    summaries, notices = peers.summaries, list[Notice]()
    if summaries is None:
        frames, summaries = _open(workspace, peers), []
        for number, (frame, own) in enumerate(zip(frames, _divide(features, frames), strict=True)):
            with _about(number, peers):
                summary, found = _summarise_dataset(frame, peers, own, workspace.limits)
            summaries.append(summary)
            notices += [Notice(code=each.code, detail=f"Party {number}: {each.detail}") for each in found]
    signal = peers.bind_summaries(summaries, workspace.limits)
    assert signal.alignment is not None
    return replace(signal, warnings=(*notices, *signal.warnings)), Encoder(map(_input, signal.alignment.columns))


def read_holding(frame: Frame, label: Reading, features: Features, limits: Limits) -> tuple[Holding, list[Notice]]:
    """One party's labelled rows, ready to be summarised."""
    tally = frame.tally(label)
    name, classes = tally.readings[0].column, in_order(value for value in tally.values[0] if value is not None)
    if not 2 <= len(classes) <= limits.max_classes:
        detail = f"The column {quote(name)} has {len(classes):,} classes. A party needs 2 to {limits.max_classes:,}."
        raise Refusal("one_class" if len(classes) < 2 else "too_many_classes", detail, label.place)
    grouping = Grouping(Entries(tally), class_indices(tally.values[0], ClassIndex(classes), label.place))
    keep = grouping.keeps if (grouping.entry_groups < 0).any() else None
    whole, warnings = fit_encoder(frame, features, [name], keep, parallel_map)
    notices = [*tally.warnings, *left_out(tally, grouping.entry_groups), *warnings]

    columns = {item.name: column for item in whole.inputs if (column := _column(item))}
    if unfit := [item.name for item in whole.inputs if item.name not in columns]:
        detail = f"Left out {listing(unfit)}. Only numbers, booleans and categories of few levels can be summarised."
        if not columns:
            raise Refusal("no_features", detail, pointer("features"))
        notices.append(Notice(code="column_not_summarised", detail=detail))
    encoder = Encoder(item for item in whole.inputs if item.name in columns)
    check_width(encoder.width - 1)

    def scan() -> Iterator[Block]:
        first = 0
        for fetch in frame.parts:
            table = open_part(fetch())
            whole = Block(encoder.encode(table), grouping(table), first + np.arange(table.num_rows))
            labelled, first = whole[whole.groups >= 0], first + table.num_rows
            yield from (labelled[start : start + _BLOCK_ROWS] for start in range(0, len(labelled), _BLOCK_ROWS))

    return Holding(name, classes, list(columns.values()), scan), [*notices, *label_leaks(frame, encoder, name)]


def own_names(holding: Holding, shared: Sequence[str]) -> list[str]:
    """What this party calls the shared columns."""
    names = [column.name for column in holding.columns]
    own = match(shared, names)
    for name in shared:
        if name not in own:
            detail = f"There is no feature {quote(name)} to share. {suggestion(name, names)}"
            raise Refusal("shared_column_missing", detail, pointer("supervision", "shared"))
    return list(dict.fromkeys(own[name] for name in shared))


def _summarise_dataset(frame: Frame, peers: Peers, features: Features, limits: Limits) -> tuple[Summary, list[Notice]]:
    holding, notices = read_holding(frame, peers.labels.reading, features, limits)
    shared = own_names(holding, peers.shared)
    try:
        summary, pooling = summarise(holding, peers.estimator.name, shared)
    except Exposure:  # these rows are here already, so there is no reason to refuse them
        summary, pooling = summarise(holding, peers.estimator.name, shared, least=1)
    return summary, notices + pooling


def _open(workspace: Workspace, peers: Peers) -> list[Frame]:
    datasets = peers.named_datasets()
    if len(set(datasets)) < len(datasets):
        detail = "A dataset is named twice. Name each once."
        raise Refusal("repeated_dataset", detail, pointer("supervision", "datasets"))
    return [open_frame(workspace, dataset, place) for dataset, place in zip(datasets, peers.places, strict=True)]


def _divide(features: Features, frames: Sequence[Frame]) -> list[Features]:
    """Each party's part of `features`, in its own spelling."""
    asked = {"include": features.include or [], "exclude": features.exclude, "types": list(features.types)}
    spellings = [match({name for names in asked.values() for name in names}, each.profile.by_name) for each in frames]
    for field, names in asked.items():
        for name in names:
            if not any(name in own for own in spellings):
                detail = f"No party has a column {quote(name)}. Check its spelling."
                raise Refusal("unknown_column", detail, Place(pointer=f"/features/{field}", column=name))
    return [
        Features(
            include=None if features.include is None else [own[name] for name in features.include if name in own],
            exclude=[own[name] for name in features.exclude if name in own],
            types={own[name]: kind for name, kind in features.types.items() if name in own},
        )
        for own in spellings
    ]


@contextmanager
def _about(number: int, peers: Peers) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        detail = f"Party {number}: {refusal.detail}"
        raise Refusal(refusal.code, detail, *refusal.places, peers.places[number]) from refusal


def _column(item: Input) -> Column | None:
    """The names of pooled levels are left behind."""
    if isinstance(item, Number | Boolean):
        return _COLUMN.validate_python(item.model_dump())
    if isinstance(item, Category) and item.levels:
        fields = item.model_dump(exclude={"pooled", "buckets"})
        return CategoryColumn(**fields, pools_rare=bool(item.pooled))
    return None


def _input(column: Column) -> Input:
    if isinstance(column, CategoryColumn):
        return Category(**column.model_dump(exclude={"pools_rare"}), pooled=(OTHER,) * column.pools_rare)
    if column.type == "boolean":
        return Boolean(**column.model_dump(exclude={"decimal"}))
    return Number(**column.model_dump())
