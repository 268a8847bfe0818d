"""The tables. Times are seconds since the epoch.

Datasets, statistics, models and the rest share one table, since all are an immutable request and its result. A new kind
of resource or of supervision therefore needs no migration.
"""

import secrets
import time
from typing import Any, Literal, TypeAlias

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, Integer, MetaData, String, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

Json: TypeAlias = dict[str, Any]
Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")

Serial = BigInteger().with_variant(Integer, "sqlite")  # SQLite counts up only a column declared INTEGER


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


class Record(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    # JSON, not JSONB, which reorders keys and cannot hold every string.
    type_annotation_map = {str: Text, float: Double, Json: JSON, list[Json]: JSON, list[str]: JSON}  # noqa: RUF012


class Resource(Record):
    __tablename__ = "resources"
    __table_args__ = (Index("ix_resources_kind", "kind", "serial"),)

    serial: Mapped[int] = mapped_column(Serial, primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)
    request: Mapped[Json]
    result: Mapped[Json]
    warnings: Mapped[list[Json]]
    implicit: Mapped[bool]  # made along the way, so it goes when the dataset beside it is deleted

    job: Mapped["Job | None"] = relationship(lazy="joined", viewonly=True)
    listing: Mapped["Listing | None"] = relationship(lazy="joined", viewonly=True)

    @property
    def status(self) -> Status:
        return self.job.status if self.job else "succeeded"


class Listing(Record):
    """A resource's name, and the little that lists show of it, apart from a request and result that may be huge.

    A resource that an older process stored during an upgrade lacks one until `list_the_rest` runs.
    """

    __tablename__ = "listings"

    resource_id: Mapped[str] = mapped_column(ForeignKey("resources.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str | None]
    user_metadata: Mapped[Json]
    origin: Mapped[str | None]
    dataset_id: Mapped[str | None] = mapped_column(index=True)  # no foreign keys: a listing outlives its inputs
    dataset_name: Mapped[str | None]
    model_id: Mapped[str | None] = mapped_column(index=True)
    model_name: Mapped[str | None]
    verdict: Mapped[str | None]
    has_result: Mapped[bool]
    json_bytes: Mapped[int] = mapped_column(BigInteger)  # of the request and the result
    search_text: Mapped[str]
    facts: Mapped[Json]


class Document(Record):
    """What is too large to show with its resource: a column profile, an encoder, weights."""

    __tablename__ = "documents"

    resource_id: Mapped[str] = mapped_column(ForeignKey("resources.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class DocumentPiece(Record):
    """What a long document goes on with. Its own row holds piece 0."""

    __tablename__ = "document_pieces"

    resource_id: Mapped[str] = mapped_column(ForeignKey("resources.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Use(Record):
    """One resource needs another. The foreign key settles a delete that races a new use."""

    __tablename__ = "uses"

    user_id: Mapped[str] = mapped_column(ForeignKey("resources.id", ondelete="CASCADE"), primary_key=True)
    used_id: Mapped[str] = mapped_column(ForeignKey("resources.id"), primary_key=True, index=True)


class Part(Record):
    """Some rows of a dataset. Joined datasets share their sources' blobs."""

    __tablename__ = "parts"

    resource_id: Mapped[str] = mapped_column(ForeignKey("resources.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    blob_key: Mapped[str] = mapped_column(index=True)
    rows: Mapped[int] = mapped_column(BigInteger)


class Blob(Record):
    __tablename__ = "blobs"

    name: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[float] = mapped_column(default=time.time)
    content: Mapped[bytes]


class BlobPiece(Record):
    """What a long blob goes on with. Its own row holds piece 0."""

    __tablename__ = "blob_pieces"

    name: Mapped[str] = mapped_column(ForeignKey("blobs.name", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class Job(Record):
    __tablename__ = "jobs"
    __table_args__ = (Index("ix_jobs_status_serial", "status", "serial"),)

    serial: Mapped[int] = mapped_column(Serial, primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    resource_id: Mapped[str] = mapped_column(ForeignKey("resources.id", ondelete="CASCADE"), unique=True)
    kind: Mapped[str]
    status: Mapped[Status] = mapped_column(String(16), default="queued")
    attempt: Mapped[int] = mapped_column(default=0)  # only the latest may write
    interruptions: Mapped[int] = mapped_column(default=0)  # attempts that ended with no word
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str | None]
    error: Mapped[Json | None] = mapped_column(JSON(none_as_null=True))
    timings: Mapped[Json] = mapped_column(default=dict)
    created_at: Mapped[float] = mapped_column(default=time.time)
    started_at: Mapped[float | None]
    finished_at: Mapped[float | None]

    listing: Mapped[Listing | None] = relationship(
        primaryjoin="foreign(Job.resource_id) == Listing.resource_id", viewonly=True
    )


class IdempotencyKey(Record):
    __tablename__ = "idempotency_keys"

    digest: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    resource_id: Mapped[str] = mapped_column(ForeignKey("resources.id", ondelete="CASCADE"), index=True)


class Alias(Record):
    __tablename__ = "aliases"

    name: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str] = mapped_column(ForeignKey("resources.id"), index=True)
    move_id: Mapped[str]  # its entity tag
    moved_at: Mapped[float]


class AliasMove(Record):
    __tablename__ = "alias_moves"

    serial: Mapped[int] = mapped_column(Serial, primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(ForeignKey("aliases.name", ondelete="CASCADE"), index=True)
    model_id: Mapped[str]  # no foreign key: history outlives its models
    previous_id: Mapped[str | None]
    forced: Mapped[bool]
    moved_at: Mapped[float]


class ApiKey(Record):
    """Never deleted: that any row exists is what closes the service to callers with no key."""

    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    digest: Mapped[str | None] = mapped_column(unique=True)
    scopes: Mapped[list[str]]
    created_at: Mapped[float] = mapped_column(default=time.time)
    revoked_at: Mapped[float | None]


class SignIn(Record):
    """A browser that has shown a key. Only digests are stored, so a backup lets nobody in."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)  # of the cookie
    seal: Mapped[str]  # ties it to one key
    expires_at: Mapped[float]


class Heartbeat(Record):
    __tablename__ = "heartbeats"

    worker_id: Mapped[str] = mapped_column(primary_key=True)
    beat_at: Mapped[float]  # on the database's clock, shifted by `queue.beat` for a timeout other than the default
    queues: Mapped[list[str]]
    job_memory_bytes: Mapped[int | None] = mapped_column(BigInteger)  # null from a worker of the first release
