"""Creating a resource at most once for a key, even when two replicas are sent it at the same moment."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import insert
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from meanmap.app.storage.resources import Draft, add
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Refusal
from meanmap.store.records import IdempotencyKey


@dataclass(frozen=True)
class Idempotency:
    digest: str  # of the key
    fingerprint: str  # of the request

    @classmethod
    def of(cls, key: str, *request: bytes) -> "Idempotency":
        pieces = b"".join(hashlib.sha256(piece).digest() for piece in request)
        return cls(hashlib.sha256(key.encode()).hexdigest(), hashlib.sha256(pieces).hexdigest())


class _KeyTaken(Exception):
    pass


def earlier_answer(workspace: Workspace, idempotency: Idempotency | None) -> str | None:
    """The id of the resource that this key has already made."""
    if idempotency is None:
        return None
    with workspace.transaction() as session:
        known = session.get(IdempotencyKey, idempotency.digest)
    if known and known.fingerprint != idempotency.fingerprint:
        raise Refusal("idempotency_key_reused", "This Idempotency-Key came with another request before. Use a new key.")
    return known.resource_id if known else None


def store_once(
    workspace: Workspace,
    draft: Draft,
    idempotency: Idempotency | None,
    together: Callable[[Session], None] = lambda session: None,
) -> str:
    """Store the draft, and whatever `together` adds, in one transaction. If the key has won elsewhere, give that id."""
    while True:
        try:
            with workspace.transaction() as session:
                add(session, draft)
                if idempotency:
                    _take_key(session, idempotency, draft.id)
                together(session)
            return draft.id
        except _KeyTaken:
            if winner := earlier_answer(workspace, idempotency):
                return winner


def _take_key(session: Session, idempotency: Idempotency, resource_id: str) -> None:
    try:
        session.execute(insert(IdempotencyKey).values(**vars(idempotency), resource_id=resource_id))
    except IntegrityError as error:
        raise _KeyTaken from error
