"""A key that may write but not read works only with what it made itself.

Nearly any answer about a dataset tells of its values: the classes of a column that is named as the label, a refusal
that quotes a cell, or the mere fact that a guess was accepted. So the lookup is refused, which no new route can forget.
Scopes never change, so only such a key is ever recorded as an owner.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from meanmap.core.problems import Forbidden, Place
from meanmap.store.records import Document

OWNER = "owner"  # the document that holds the digest of that key


@dataclass(frozen=True)
class Writer:
    digest: bytes
    may_predict: bool


# The caller of the request in hand, if it lacks `read`. Threads that serve the request inherit it.
CONFINED = ContextVar[Writer | None]("confined", default=None)


def owner_of(session: Session, resource_id: str) -> bytes | None:
    return session.scalar(select(Document.content).where(Document.resource_id == resource_id, Document.name == OWNER))


def require_own(session: Session, resource_id: str, place: Place | None = None) -> None:
    if (writer := CONFINED.get()) is not None and owner_of(session, resource_id) != writer.digest:
        detail = (
            f"This key lacks the scope `read`, so it can use only what it made itself, and it did not make "
            f"{resource_id}. Use a key that has `read` as well."
        )
        raise Forbidden("insufficient_scope", detail, *([place] if place else []))


@contextmanager
def whoever_made_it() -> Iterator[None]:
    """For lookups of which the caller learns no more than an id."""
    token = CONFINED.set(None)
    try:
        yield
    finally:
        CONFINED.reset(token)


def as_for_predicting() -> AbstractContextManager[None]:
    """For lookups of a model of which the caller learns only what a prediction would tell: its inputs and classes."""
    return whoever_made_it() if (writer := CONFINED.get()) is not None and writer.may_predict else nullcontext()
