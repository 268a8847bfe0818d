"""Storing and finding resources, whatever their kind."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from sqlalchemy import Select, insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from meanmap.app.storage.kinds import Kind, is_id
from meanmap.app.storage.ownership import CONFINED, OWNER, owner_of, require_own
from meanmap.core.names import quote
from meanmap.core.problems import Conflict, NotFound, Notice, Place, Refusal, pointer
from meanmap.store.records import AliasMove, Document, Job, Json, Part, Resource, Use, new_id

Listed = TypeVar("Listed", Resource, Job, AliasMove)


@dataclass(kw_only=True)
class Contents:
    """What a resource holds beside its request. A job's outcome adds to it."""

    result: Json = field(default_factory=dict)
    warnings: Sequence[Notice] = ()
    documents: Mapping[str, bytes] = field(default_factory=dict)
    parts: Sequence[tuple[str, int]] = ()  # a blob's key, and its rows
    uses: Collection[str] = ()
    companions: Sequence["Draft"] = ()  # stored with it: a dataset's totals, a model's statistic, a job's output


@dataclass(kw_only=True)
class Draft(Contents):
    """A resource that is about to be stored."""

    kind: Kind
    request: Json = field(default_factory=dict)
    implicit: bool = False
    id: str = field(init=False)

    def __post_init__(self) -> None:
        self.id = new_id(self.kind.prefix)


def add(session: Session, draft: Draft, owner: bytes | None = None) -> None:
    """`owner` is that of the resource whose companion this is. A job has no caller to take it from."""
    if owner := writer.digest if (writer := CONFINED.get()) else owner:
        draft.documents = {**draft.documents, OWNER: owner}
    resource = Resource(
        id=draft.id, kind=draft.kind, request=draft.request, result={}, warnings=[], implicit=draft.implicit
    )
    session.add(resource)
    fill(session, resource, draft)


def fill(session: Session, resource: Resource, contents: Contents) -> None:
    resource.result = resource.result | contents.result
    said = dict.fromkeys([*(Notice(**warning) for warning in resource.warnings), *contents.warnings])
    resource.warnings = [warning.model_dump() for warning in said]
    session.flush()
    for companion in contents.companions:
        add(session, companion, owner_of(session, resource.id))
    for name, content in contents.documents.items():
        session.add(Document(resource_id=resource.id, name=name, content=content))
    for number, (key, rows) in enumerate(contents.parts):
        session.add(Part(resource_id=resource.id, number=number, blob_key=key, rows=rows))
    session.flush()
    for used in sorted(set(contents.uses)):
        if used.startswith(f"{Kind.DATASET.prefix}_"):  # a quick check may have left it for the job to open
            require_own(session, used)
        try:
            session.execute(insert(Use).values(user_id=resource.id, used_id=used))
        except IntegrityError as error:
            raise Conflict("deleted_meanwhile", f"{used} was deleted while this request ran. Name another.") from error


def copy_of(session: Session, resource: Resource) -> Draft:
    """A new resource that holds and uses all that this one does."""
    documents = select(Document.name, Document.content).where(
        Document.resource_id == resource.id, Document.name != OWNER
    )
    return Draft(
        kind=Kind(resource.kind),
        request=dict(resource.request),
        result=dict(resource.result),
        warnings=[Notice(**warning) for warning in resource.warnings],
        documents=dict(session.execute(documents).all()),
        parts=stored_parts(session, resource.id),
        uses=session.scalars(select(Use.used_id).where(Use.user_id == resource.id)).all(),
    )


def stored_parts(session: Session, resource_id: str) -> list[tuple[str, int]]:
    query = select(Part.blob_key, Part.rows).where(Part.resource_id == resource_id).order_by(Part.number)
    return [(key, rows) for key, rows in session.execute(query)]


def find(session: Session, kind: Kind, resource_id: str, place: Place | None = None) -> Resource:
    """`place` is the field that named it, if it was not the address."""
    query = select(Resource).where(Resource.id == resource_id, Resource.kind == kind)
    if is_id(resource_id) and (found := session.scalar(query)):
        require_own(session, found.id, place)
        return found
    detail = f"There is no {kind.noun} {quote(resource_id)}. Check the id, which begins with `{kind.prefix}_`."
    raise Refusal(f"unknown_{kind}", detail, place) if place else NotFound("not_found", detail)


def find_succeeded(session: Session, kind: Kind, resource_id: str, place: Place | None = None) -> Resource:
    found = find(session, kind, resource_id, place)
    if found.status != "succeeded":
        remedy = "Wait until it has succeeded" if found.status in ("queued", "running") else "Make another"
        detail = f"The status of {kind.noun} {found.id} is `{found.status}`. {remedy}."
        raise Conflict("not_succeeded", detail, *([place] if place else []))
    return found


def optional_document(session: Session, resource_id: str, name: str) -> bytes | None:
    return session.scalar(select(Document.content).where(Document.resource_id == resource_id, Document.name == name))


def document(session: Session, resource_id: str, name: str) -> bytes:
    content = optional_document(session, resource_id, name)
    if content is None:
        raise NotFound("not_found", f"{resource_id} has just been deleted.")
    return content


def newest_first(
    session: Session, query: Select[Listed], table: type[Listed], limit: int, starting_after: str | None
) -> tuple[list[Listed], bool]:
    """One page of a list, and whether there is more."""
    if starting_after is not None:
        cursor = query.with_only_columns(table.serial).where(table.id == starting_after)
        serial = session.scalar(cursor) if is_id(starting_after) else None
        if serial is None:
            detail = f"{quote(starting_after)} is not in this list, or no longer. Start again from an id that is."
            raise Refusal("unknown_cursor", detail, pointer("starting_after"))
        query = query.where(table.serial < serial)
    found = list(session.scalars(query.order_by(table.serial.desc()).limit(limit + 1)))
    return found[:limit], len(found) > limit


def page(session: Session, kind: Kind, limit: int, starting_after: str | None = None) -> tuple[list[Resource], bool]:
    return newest_first(session, select(Resource).where(Resource.kind == kind), Resource, limit, starting_after)
