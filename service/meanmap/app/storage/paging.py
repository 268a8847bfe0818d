"""Searching a list, and taking one page of it."""

import re
from typing import Annotated, TypeVar

from pydantic import Field
from sqlalchemy import ColumnElement, Select, and_, false, or_, true
from sqlalchemy.orm import InstrumentedAttribute, Session

from meanmap.app.storage.kinds import is_id
from meanmap.core.names import fold, quote
from meanmap.core.problems import Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.store.records import AliasMove, Job, Listing, Resource

Listed = TypeVar("Listed", Resource, Job, AliasMove)
IdColumn = InstrumentedAttribute[str] | InstrumentedAttribute[str | None]
Words = Annotated[str, Field(max_length=200, description="Words that must all occur, in any case.")]

_START_OF_ID = re.compile(r"[a-z]+_[0-9a-f]{4,24}")


class Search(Spec):
    q: Words = ""
    limit: Annotated[int, Field(ge=1, le=1000)] = 20
    starting_after: str | None = None


def matching(q: str, *ids: IdColumn, text: ColumnElement[str] | None = None) -> ColumnElement[bool]:
    """For a query that joins `Listing`. Ids count only from their start, or any short word would match some."""

    def has(word: str) -> ColumnElement[bool]:
        texts = [Listing.search_text] if text is None else [Listing.search_text, text]
        named = (*ids, Listing.dataset_id, Listing.model_id) if _START_OF_ID.fullmatch(word) else ()
        return or_(
            *(each.contains(word, autoescape=True) for each in texts),
            *(each.startswith(word, autoescape=True) for each in named),
        )

    return and_(true(), *map(has, set(fold(q).split())))


def naming_id(column: IdColumn, wanted: str | None) -> ColumnElement[bool]:
    """A filter, which None leaves open."""
    return true() if wanted is None else column == wanted if is_id(wanted) else false()


def newest_first(
    session: Session,
    everything: Select[Listed],
    table: type[Listed],
    limit: int,
    starting_after: str | None,
    *filters: ColumnElement[bool],
) -> tuple[list[Listed], bool]:
    """One page of a list, and whether there is more. The cursor need not pass the filters: a status can change."""
    query = everything.where(*filters)
    if starting_after is not None:
        cursor = everything.with_only_columns(table.serial).where(table.id == starting_after)
        serial = session.scalar(cursor) if is_id(starting_after) else None
        if serial is None:
            detail = f"{quote(starting_after)} is not in this list, or no longer. Start again from an id that is."
            raise Refusal("unknown_cursor", detail, pointer("starting_after"))
        query = query.where(table.serial < serial)
    found = list(session.scalars(query.order_by(table.serial.desc()).limit(limit + 1)))
    return found[:limit], len(found) > limit
