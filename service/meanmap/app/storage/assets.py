"""Assets in the store. Each is a hidden resource of one part, which stays for as long as another resource uses it.

A pretrained model's files are used by the statistics and models that pin them, and vectors by the datasets whose
texts they are of.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import pyarrow as pa
from sqlalchemy.exc import IntegrityError

from meanmap.app.storage.deletion import discard_blobs
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import Draft, add, stored_parts
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Conflict
from meanmap.features.encoder import Encoder
from meanmap.features.pretrained import ROLES, Fetch
from meanmap.pipeline.assets import Assets
from meanmap.store.blobs import Blobs
from meanmap.store.records import Use


def pinned_assets(encoder: Encoder) -> list[str]:
    """The ids that a resource which holds this encoder must use."""
    return [] if encoder.pin is None else [_asset_id(encoder.pin.key(role)) for role in ROLES]


class StoredAssets(Assets):
    remembers = False

    def __init__(self, workspace: Workspace, user: str | None = None, dataset: str | None = None) -> None:
        """The resource `user` will use the model's files, and `dataset` the vectors."""
        self._workspace, self._user, self._dataset = workspace, user, dataset or user

    def named_model(self) -> str | None:
        return self._workspace.settings.embedding_model

    def model_file(self, key: str, fetch: Fetch) -> Fetch:
        return self._keep(_asset_id(key), fetch, self._user)

    def vectors(self, key: str, make: Callable[[], bytes], scratch: Path) -> Fetch:
        return self._keep(_asset_id(key), make, self._dataset)

    def _keep(self, asset_id: str, make: Callable[[], bytes | pa.Buffer], user: str | None) -> Fetch:
        blob = self._find(asset_id, user) or self._store(asset_id, make(), user) or self._find(asset_id, user)
        if blob is None:
            raise Conflict("deleted_meanwhile", "An embedding's file was deleted while this request ran. Try again.")
        return partial(_fetch, self._workspace.blobs, blob)

    def _find(self, asset_id: str, user: str | None) -> str | None:
        with suppress(IntegrityError), self._workspace.transaction() as session:  # it may be being collected
            if not (parts := stored_parts(session, asset_id)):
                return None
            if user is not None:
                session.merge(Use(user_id=user, used_id=asset_id))
                session.flush()
            return parts[0][0]
        return None

    def _store(self, asset_id: str, content: bytes | pa.Buffer, user: str | None) -> str | None:
        """None if another process was quicker."""
        workspace, blob = self._workspace, self._workspace.blobs.new_key()
        with workspace.scratch.folder() as folder:
            (path := folder / "asset").write_bytes(content)
            workspace.blobs.put(blob, path)
        draft = Draft(kind=Kind.ASSET, parts=[(blob, 0)])
        draft.id = asset_id
        try:
            with workspace.transaction() as session:
                add(session, draft)
                session.add_all([] if user is None else [Use(user_id=user, used_id=asset_id)])
        except IntegrityError:
            discard_blobs(workspace, [blob])
            return None
        return blob


def _asset_id(key: str) -> str:
    return f"{Kind.ASSET.prefix}_{key}"


def _fetch(blobs: Blobs, key: str) -> pa.Buffer:
    try:
        return blobs.get(key)
    except Conflict as error:
        detail = "A file of this embedding is not in storage. Restore it from a backup, or check MEANMAP_BLOB_URL."
        raise Conflict(error.code, detail) from error
