"""Where the parts of datasets lie: beside a SQLite file, in PostgreSQL, or in an object store.

A blob's key names its store, so parts stored before `MEANMAP_BLOB_URL` was set stay readable after.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import obstore
from obstore.exceptions import BaseError as ObjectStoreError
from obstore.exceptions import PermissionDeniedError
from obstore.store import ObjectStore, S3Store, from_url
from sqlalchemy import delete, insert, select

from meanmap.core.problems import Conflict, Problem, Unavailable
from meanmap.store import pieces
from meanmap.store.database import Database
from meanmap.store.records import Blob, BlobPiece

if TYPE_CHECKING:  # a worker's own process only lists and removes parts, and so does without Arrow
    import pyarrow as pa

_SUFFIX = ".meanmap-part"  # nothing else in a folder or bucket is ever listed, and so never collected
_PIECES_OF_BLOB = (
    "SELECT 0, content FROM blobs WHERE name = %s UNION ALL SELECT number, content FROM blob_pieces WHERE name = %s"
)
_CLIENT_OPTIONS = (
    "allow_http",
    "allow_invalid_certificates",
    "connect_timeout",
    "timeout",
    "proxy_url",
    "proxy_ca_certificate",
    "proxy_excludes",
)


class BlobStore(Protocol):
    def put(self, name: str, source: Path) -> None:
        """Store a file durably. The source may be moved away."""

    def get(self, name: str) -> "pa.Buffer": ...

    def remove(self, name: str) -> None:
        """Quiet if there is no such blob."""

    def older_than(self, moment: float) -> list[str]: ...


@dataclass(frozen=True)
class FolderStore:
    """SQLite has one writer, so a large upload into it would hold up every job. Files can also be memory-mapped."""

    folder: Path

    def put(self, name: str, source: Path) -> None:
        self.folder.mkdir(exist_ok=True)
        target = self.folder / name
        shutil.move(source, target)
        target.touch()
        for path in (target, self.folder):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def get(self, name: str) -> "pa.Buffer":
        from meanmap.tables.frame import mapped

        return mapped(self.folder / name)

    def remove(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def older_than(self, moment: float) -> list[str]:
        names = []
        for path in self.folder.glob(f"*{_SUFFIX}"):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < moment:
                    names.append(path.name)
        return names


@dataclass(frozen=True)
class DatabaseStore:
    database: Database

    def put(self, name: str, source: Path) -> None:
        with source.open("rb") as file, self.database.transaction() as session:
            contents = iter(partial(file.read, pieces.PIECE_BYTES), b"")
            session.execute(insert(Blob).values(name=name, content=next(contents, b"")))
            for number, content in enumerate(contents, 1):
                session.execute(insert(BlobPiece).values(name=name, number=number, content=content))

    def get(self, name: str) -> "pa.Buffer":
        import pyarrow as pa

        with self.database.transaction() as session:
            # A binary cursor, since as text the content would travel as hex at twice the size.
            driver = session.connection().connection.driver_connection
            assert driver is not None
            try:
                rows = driver.execute(_PIECES_OF_BLOB, [name, name], binary=True).fetchall()
            except driver.OperationalError as error:
                raise Unavailable("database_unavailable", "The database stopped answering.") from error
            if not rows:
                raise FileNotFoundError(name)
            return pa.py_buffer(pieces.joined(session, rows))

    def remove(self, name: str) -> None:
        with self.database.transaction() as session:
            session.execute(delete(Blob).where(Blob.name == name))

    def older_than(self, moment: float) -> list[str]:
        with self.database.transaction() as session:
            return list(session.scalars(select(Blob.name).where(Blob.created_at < moment)))


@dataclass(frozen=True)
class BucketStore:
    """The endpoint and credentials come from the usual `AWS_` variables."""

    url: str

    @cached_property
    def _store(self) -> ObjectStore:
        if self.url.startswith("file:"):
            return from_url(self.url, mkdir=True)
        return S3Store.from_url(
            self.url,
            disable_bulk_delete=True,  # some stores refuse DeleteObjects, and we remove one part at a time
            client_options=_client_options(),
            retry_config={"max_retries": 4},
        )

    @contextmanager
    def _reaching(self) -> Iterator[ObjectStore]:
        try:
            yield self._store
        except (ObjectStoreError, FileNotFoundError) as error:  # the latter, unless caught inside, is of the bucket
            raise Unavailable(
                "storage_unavailable",
                "The object store did not take the request. Try again, or check MEANMAP_BLOB_URL and its credentials.",
            ) from error

    def put(self, name: str, source: Path) -> None:
        with self._reaching() as store:
            obstore.put(store, name, source, use_multipart=False)  # one request, so a failure leaves no fragments

    def get(self, name: str) -> "pa.Buffer":
        import pyarrow as pa

        with self._reaching() as store, suppress(FileNotFoundError):
            return pa.py_buffer(obstore.get(store, name).bytes())
        raise FileNotFoundError(name)

    def remove(self, name: str) -> None:
        with self._reaching() as store, suppress(FileNotFoundError):
            try:
                obstore.delete(store, name)
            except PermissionDeniedError as error:
                detail = "The object store refuses to delete a part. Allow s3:DeleteObject, or lift the object's lock."
                raise Conflict("removal_refused", detail) from error

    def older_than(self, moment: float) -> list[str]:
        with self._reaching() as store:
            found = obstore.list_with_delimiter(store)["objects"]
        ours = (item for item in found if item["path"].endswith(_SUFFIX))
        return [item["path"] for item in ours if item["last_modified"].timestamp() < moment]


def _client_options() -> Any:
    """Options that are passed to obstore replace all those of the environment, so these repeat them."""
    endpoint = next(filter(None, map(os.environ.get, ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"))), "")
    given = {name: value for name in _CLIENT_OPTIONS if (value := os.environ.get(f"AWS_{name.upper()}"))}
    return {"allow_http": endpoint.startswith("http://"), "timeout": "300s"} | given


class Blobs:
    def __init__(self, database: Database, url: str | None) -> None:
        local = FolderStore(Path(f"{database.file}.parts")) if database.file else DatabaseStore(database)
        self._stores: dict[str, BlobStore] = {"local": local}
        if url:
            self._stores["object"] = BucketStore(url)

    def new_key(self) -> str:
        return f"{'object' if 'object' in self._stores else 'local'}/{secrets.token_hex(16)}{_SUFFIX}"

    def put(self, key: str, source: Path) -> None:
        store, name = self._find(key)
        store.put(name, source)

    def get(self, key: str) -> "pa.Buffer":
        store, name = self._find(key)
        try:
            return store.get(name)
        except FileNotFoundError as error:
            raise _lost("is no longer in storage. Restore it from a backup, or upload the dataset again") from error

    def remove(self, key: str) -> None:
        store, name = self._find(key)
        store.remove(name)

    def older_than(self, moment: float) -> list[str]:
        return [f"{place}/{name}" for place, store in self._stores.items() for name in store.older_than(moment)]

    def _find(self, key: str) -> tuple[BlobStore, str]:
        place, _, name = key.partition("/")
        if place not in self._stores:
            raise _lost("is in an object store. Set MEANMAP_BLOB_URL for every process")
        return self._stores[place], name


def _lost(cause: str) -> Problem:
    return Conflict("part_missing", f"A part of this dataset {cause}.")
