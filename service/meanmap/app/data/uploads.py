"""A file as it was uploaded, kept for a day so that it can be read again with other options.

It is a hidden resource. The datasets that were read from it use it, so it goes sooner if they are deleted.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import orjson
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from meanmap.app.data.reading import File, move_out_for_size
from meanmap.app.storage.idempotency import store_once
from meanmap.app.storage.kinds import Kind, is_id
from meanmap.app.storage.resources import Draft, stored_parts
from meanmap.app.workspace import Workspace
from meanmap.core.limits import MIB
from meanmap.store.pieces import optional_document, write_document
from meanmap.store.records import Json, Resource, Use

LARGEST_KEPT = 128 * MIB  # a replica holds it whole to read it again
_START_BYTES = 4096
_START = "start"


@dataclass(frozen=True)
class Kept:
    id: str
    name: str
    size: int
    blob: str | None  # None if it was too large, and only its name and start are known
    start: bytes


def keep_file(workspace: Workspace, file: File) -> str:
    """The file may be moved away."""
    size = file.path.stat().st_size
    with file.path.open("rb") as content:
        draft = Draft(kind=Kind.UPLOAD, implicit=True, documents={_START: content.read(_START_BYTES)})
    draft.request = {"file_name": file.name, "size": size}
    if size <= LARGEST_KEPT:
        workspace.blobs.put(blob := workspace.blobs.new_key(), file.path)
        draft.parts = [(blob, 0)]
    return store_once(workspace, draft, None)


def find_kept(session: Session, upload_id: str) -> Kept | None:
    query = select(Resource.request).where(Resource.id == upload_id, Resource.kind == Kind.UPLOAD)
    if not (is_id(upload_id) and (about := session.scalar(query))):
        return None
    blob = next((key for key, _ in stored_parts(session, upload_id)), None)
    start = optional_document(session, upload_id, _START) or b""
    return Kept(upload_id, about["file_name"], about["size"], blob, start)


@contextmanager
def reopened(workspace: Workspace, kept: Kept) -> Iterator[File]:
    assert kept.blob
    move_out_for_size(kept.size)
    with workspace.scratch.folder() as folder:
        (path := folder / "file").write_bytes(workspace.blobs.get(kept.blob))
        yield File(path, kept.name, kept.name)


def note_reading(workspace: Workspace, upload_id: str, dataset_id: str, options: Json) -> None:
    with suppress(IntegrityError), workspace.transaction() as session:  # either may have just been deleted
        session.add(Use(user_id=dataset_id, used_id=upload_id))
        write_document(session, upload_id, dataset_id, orjson.dumps(options))


def reading_of(session: Session, dataset_id: str) -> tuple[Kept, Json] | None:
    """The file that a dataset was read from, if that is still kept, and the options that it was read with."""
    used = select(Use.used_id).where(Use.user_id == dataset_id, Use.used_id.startswith(Kind.UPLOAD.prefix))
    if (kept := find_kept(session, session.scalar(used) or "")) is None:
        return None
    return kept, orjson.loads(optional_document(session, kept.id, dataset_id) or b"{}")
