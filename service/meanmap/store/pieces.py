"""Storing values of any length in rows that a backup can read.

PostgreSQL stores a value of up to 1 GiB, but sends it as text, which must fit in 1 GiB too. Hex doubles binary data, so
`pg_dump` fails on a value over 512 MiB. Documents and blobs are therefore cut into pieces, and a request or result
that is longer than a piece becomes a document. Every other column is short by construction.
"""

from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

import orjson
from sqlalchemy import delete, func, insert, literal, select, true, union_all, update
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value

from meanmap.core.heavy import count_stored, counts_stored
from meanmap.core.limits import MIB
from meanmap.core.problems import NotFound
from meanmap.store.database import Database, as_json
from meanmap.store.records import Blob, BlobPiece, Document, DocumentPiece, Json, Resource

PIECE_BYTES = 128 * MIB  # a request and a result share a row, and escaping may double both
# What an earlier release stored whole is left so up to this length, for its processes to read during an upgrade.
OVERSIZED_BYTES = 384 * MIB
_POOLED_BYTES = 2 * MIB

DERIVED = "$"  # begins the name of a document that is made from the request and the result
_ELSEWHERE = {"$document": True}


def write_document(session: Session, resource_id: str, name: str, content: bytes) -> None:
    key = {"resource_id": resource_id, "name": name}
    session.execute(insert(Document).values(**key, content=content[:PIECE_BYTES]))
    for number, start in enumerate(range(PIECE_BYTES, len(content), PIECE_BYTES), 1):
        session.execute(
            insert(DocumentPiece).values(**key, number=number, content=content[start : start + PIECE_BYTES])
        )


def document_bytes(session: Session, resource_id: str, name: str | None = None) -> int:
    """The length of a resource's documents, or of the one with this name, without fetching them."""
    lengths = (
        select(func.coalesce(func.sum(func.length(table.content)), 0)).where(
            table.resource_id == resource_id, true() if name is None else table.name == name
        )
        for table in (Document, DocumentPiece)
    )
    return sum(session.scalars(union_all(*lengths)))


def optional_document(session: Session, resource_id: str, name: str) -> bytes | None:
    """In one statement, so that a deletion cannot come between the pieces."""
    if counts_stored():
        count_stored(document_bytes(session, resource_id, name=name))
    first = select(literal(0), Document.content).filter_by(resource_id=resource_id, name=name)
    rest = select(DocumentPiece.number, DocumentPiece.content).filter_by(resource_id=resource_id, name=name)
    pieces = session.execute(union_all(first, rest)).all()
    return joined(session, pieces) if pieces else None


def joined(session: Session, pieces: Iterable[Sequence[Any]]) -> bytes:
    """A value from its (number, content) rows, which this session has just fetched."""
    whole = b"".join(content for _, content in sorted(pieces, key=itemgetter(0)))
    if len(whole) > _POOLED_BYTES and session.get_bind().dialect.name == "postgresql":
        session.connection().detach()  # libpq never shrinks its buffer, so a pooled connection would keep this much
    return whole


def document(session: Session, resource_id: str, name: str) -> bytes:
    content = optional_document(session, resource_id, name)
    if content is None:
        raise NotFound("not_found", f"{resource_id} has just been deleted.")
    return content


def delete_document(session: Session, resource_id: str, name: str) -> None:
    for table in (Document, DocumentPiece):
        session.execute(delete(table).filter_by(resource_id=resource_id, name=name))


def write_json(session: Session, resource: Resource, column: str, value: Json) -> None:
    """Set the request or the result."""
    if len(content := as_json(value)) > PIECE_BYTES:
        write_document(session, resource.id, DERIVED + column, content)
    setattr(resource, column, _ELSEWHERE if len(content) > PIECE_BYTES else value)


def in_full(session: Session, resource: Resource) -> Resource:
    """With its request and result, wherever they are stored."""
    session.flush()
    for column in ("request", "result"):
        if getattr(resource, column) == _ELSEWHERE:
            set_committed_value(resource, column, orjson.loads(document(session, resource.id, DERIVED + column)))
    return resource


def cut_oversized(database: Database) -> None:
    """Cut up the documents and blobs that an earlier release stored whole, without fetching them."""
    for whole, pieces in ((Document, DocumentPiece), (Blob, BlobPiece)):
        key, length = list(whole.__table__.primary_key), func.length(whole.content)
        columns = [*(column.name for column in key), "number", "content"]
        with database.transaction() as session:
            longest = session.scalar(select(func.max(length))) or 0
            if longest <= OVERSIZED_BYTES:
                continue
            for number, start in enumerate(range(PIECE_BYTES, longest, PIECE_BYTES), 1):
                piece = select(*key, literal(number), func.substr(whole.content, start + 1, PIECE_BYTES))
                session.execute(insert(pieces).from_select(columns, piece.where(length > max(start, OVERSIZED_BYTES))))
            shortened = update(whole).values(content=func.substr(whole.content, 1, PIECE_BYTES))
            session.execute(shortened.where(length > OVERSIZED_BYTES), execution_options={"synchronize_session": False})
