"""Making datasets: from files, from JSON rows, or by joining others."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from meanmap.app.data.frames import frame_over, open_frame
from meanmap.app.data.reading import File, read_file
from meanmap.app.storage.deletion import discard_blobs
from meanmap.app.storage.idempotency import Idempotency, earlier_answer, store_once
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.naming import Naming
from meanmap.app.storage.resources import Draft, find, stored_parts
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Notice, Problem, Refusal, pointer
from meanmap.core.validation_errors import validated
from meanmap.pipeline.bound_table import BoundTable
from meanmap.store.listings import name_after, name_of, tidy_name
from meanmap.supervision.descriptor import Descriptor
from meanmap.supervision.registry import AnyDescriptor
from meanmap.tables import Frame, Profile, ReadOptions, Upload, options_for_totals, read_records
from meanmap.tables.datasets import Datasets, FrameTable
from meanmap.tables.ingest import Written


class Description(Naming):
    """What may come with any upload."""

    supervision: AnyDescriptor | None = None
    """The default for every request that names this dataset."""
    options: ReadOptions = ReadOptions()


class DatasetRequest(Description):
    """Exactly one of `rows` and `concat`."""

    rows: list[dict[str, Any]] | None = None
    concat: Annotated[list[str], Field(min_length=1, max_length=10_000)] | None = None
    """Ids of datasets with the same columns, to be joined in this order without copying."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.rows is None) == (self.concat is None):
            raise ValueError("Send exactly one of `rows` and `concat`.")
        if self.concat and self.options != ReadOptions():
            raise ValueError("Joined datasets are not read again, so `options` has no effect. Use `features.types`.")
        return self


def create_from_file(
    workspace: Workspace, file: File, totals: File | None, description: Description, idempotency: Idempotency | None
) -> str:
    if totals and not (description.supervision and description.supervision.with_totals("")):
        detail = "Nothing uses the totals file. Describe it in `supervision.totals`, and leave out `dataset` there."
        raise Refusal("unused_totals", detail, pointer("supervision", "totals"))

    def read(folder: Path) -> tuple[Upload, Upload | None]:
        of_totals = options_for_totals(description.options)
        with _about_the_totals():
            theirs = read_file(totals, folder / "totals", of_totals, workspace.limits) if totals else None
        return read_file(file, folder / "rows", description.options, workspace.limits), theirs

    named = description.model_copy(update={"name": description.name or tidy_name(file.name)})
    return _create(workspace, read, named, idempotency, totals.name if totals else "")


def create_from_json(workspace: Workspace, request: DatasetRequest, idempotency: Idempotency | None) -> str:
    if request.concat:
        return earlier_answer(workspace, idempotency) or _join(workspace, request, idempotency)

    def read(folder: Path) -> tuple[Upload, None]:
        return read_records(request.rows or [], folder, request.options, workspace.limits), None

    return _create(workspace, read, request, idempotency)


def draft_dataset(workspace: Workspace, upload: Upload) -> Draft:
    draft = draft_of_parts(workspace, upload)
    draft.result["read_as"] = upload.read_as.model_dump(mode="json")
    draft.warnings = upload.warnings
    return draft


def draft_of_parts(workspace: Workspace, written: Written) -> Draft:
    """Its parts have keys, but are not in storage until `store_parts`."""
    return _draft(written.profile, [(workspace.blobs.new_key(), part.rows) for part in written.parts])


def store_parts(workspace: Workspace, written: Written, draft: Draft) -> None:
    for part, (key, _) in zip(written.parts, draft.parts, strict=True):
        workspace.blobs.put(key, part.path)


def _create(
    workspace: Workspace,
    read: Callable[[Path], tuple[Upload, Upload | None]],
    description: Description,
    idempotency: Idempotency | None,
    totals_name: str = "",
) -> str:
    if earlier := earlier_answer(workspace, idempotency):
        return earlier
    with workspace.scratch.folder() as folder:
        upload, totals = read(folder)
        supervision = description.supervision or validated(Description, {"supervision": upload.supervision}).supervision
        draft = draft_dataset(workspace, upload)
        draft.name, draft.metadata = description.name, description.metadata
        uploads, unstored = [(upload, draft)], {}
        if totals and supervision:
            companion = draft_dataset(workspace, totals)
            companion.implicit, companion.name = True, tidy_name(totals_name) or name_after(draft.name, "totals")
            draft.companions = [companion]
            draft.warnings = [*draft.warnings, *map(_of_the_totals, totals.warnings)]
            uploads.append((totals, companion))
            unstored[companion.id] = Frame.of(totals)
            supervision = supervision.with_totals(companion.id)
        supervise(workspace, draft, supervision, Frame.of(upload), unstored)
        try:
            for pair in uploads:
                store_parts(workspace, *pair)
            return store_once(workspace, draft, idempotency)
        finally:
            discard_blobs(workspace, [key for _, each in uploads for key, _ in each.parts])


def _join(workspace: Workspace, request: DatasetRequest, idempotency: Idempotency | None) -> str:
    sources = request.concat or []
    if len(set(sources)) < len(sources):
        raise Refusal("repeated_dataset", "A dataset is named twice. Name each once.", pointer("concat"))
    frames = [open_frame(workspace, source, pointer("concat", number)) for number, source in enumerate(sources)]
    with workspace.transaction() as session:
        parts = [part for source in sources for part in stored_parts(session, source)]
        defaults = [find(session, Kind.DATASET, source).request.get("supervision") for source in sources]
        first_name = name_of(session, sources[0])
    profile = Profile.concat([frame.profile for frame in frames])
    draft = _draft(profile, parts)
    draft.request["concat"] = draft.uses = sources
    others = f"joined with {len(sources) - 1:,} more" if sources[1:] else "copy"
    draft.name, draft.metadata = request.name or (first_name and name_after(first_name, others)), request.metadata
    supervision = request.supervision
    if supervision is None and all(default == defaults[0] for default in defaults):
        supervision = Description(supervision=defaults[0]).supervision
    elif supervision is None:
        detail = "The joined datasets differ in their supervision, so this one has none. Send it with each request."
        draft.warnings = [Notice(code="supervision_not_inherited", detail=detail)]
    supervise(workspace, draft, supervision, frame_over(workspace, profile, parts), {})
    return store_once(workspace, draft, idempotency)


def _draft(profile: Profile, parts: list[tuple[str, int]]) -> Draft:
    return Draft(
        kind=Kind.DATASET,
        result={"rows": profile.rows, "columns": [column.model_dump(mode="json") for column in profile.summary()]},
        documents={"profile": profile.model_dump_json().encode()},
        parts=parts,
    )


def supervise(
    workspace: Workspace, draft: Draft, supervision: Descriptor | None, frame: Frame, unstored: Mapping[str, Frame]
) -> None:
    """`unstored` are the other datasets of the same upload."""
    if supervision is None:
        return
    datasets = Datasets(lambda name, place: unstored.get(name) or open_frame(workspace, name, place), workspace.limits)
    bound = BoundTable.of(FrameTable(frame, datasets), supervision)
    draft.request["supervision"] = supervision.model_dump(mode="json", exclude_none=True)
    draft.warnings = [*draft.warnings, *bound.warnings]
    draft.uses = [*draft.uses, *supervision.named_datasets()]


def _of_the_totals(warning: Notice) -> Notice:
    return Notice(code=warning.code, detail=f"In the totals file: {warning.detail}")


@contextmanager
def _about_the_totals() -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        remedy = 'Its options go within the option `totals`, as in {"totals": {"header_row": 3}}.'
        raise type(problem)(
            problem.code, f"In the totals file: {problem.detail} {remedy}", *problem.places
        ) from problem
