"""Storing and finding resources, whatever their kind."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Select, insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, load_only

from meanmap.app.storage.kinds import Kind, is_id
from meanmap.app.storage.ownership import CONFINED, OWNER, owner_of, require_own
from meanmap.core.names import quote
from meanmap.core.problems import Conflict, NotFound, Notice, Place, Refusal
from meanmap.store.listings import add_listing, relist
from meanmap.store.outlines import read_outline
from meanmap.store.pieces import DERIVED, in_full, write_document, write_json
from meanmap.store.pieces import document as document
from meanmap.store.pieces import optional_document as optional_document
from meanmap.store.records import Document, Json, Part, Resource, Use, new_id

LIGHTLY = load_only(Resource.id, Resource.kind, Resource.created_at, raiseload=True)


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
    name: str | None = None  # by default it is named after its inputs
    metadata: Json | None = None
    id: str = field(init=False)

    def __post_init__(self) -> None:
        self.id = new_id(self.kind.prefix)


def add(session: Session, draft: Draft, owner: bytes | None = None) -> None:
    """`owner` is that of the resource whose companion this is. A job has no caller to take it from."""
    if owner := writer.digest if (writer := CONFINED.get()) else owner:
        draft.documents = {**draft.documents, OWNER: owner}
    resource = Resource(id=draft.id, kind=draft.kind, request={}, result={}, warnings=[], implicit=draft.implicit)
    session.add(resource)
    session.flush()
    write_json(session, resource, "request", draft.request)
    _fill(session, resource, draft)
    add_listing(session, in_full(session, resource), draft.name, draft.metadata)


def complete(session: Session, resource_id: str, contents: Contents) -> None:
    """Add the outcome of its job."""
    resource = session.scalars(select(Resource).where(Resource.id == resource_id)).one()
    _fill(session, resource, contents)
    relist(session, in_full(session, resource))


def _fill(session: Session, resource: Resource, contents: Contents) -> None:
    write_json(session, resource, "result", contents.result)
    said = dict.fromkeys([*(Notice(**warning) for warning in resource.warnings), *contents.warnings])
    resource.warnings = [warning.model_dump() for warning in said]
    session.flush()
    for companion in contents.companions:
        add(session, companion, owner_of(session, resource.id))
    for name, content in contents.documents.items():
        write_document(session, resource.id, name, content)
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
    names = select(Document.name).where(
        Document.resource_id == resource.id, Document.name != OWNER, ~Document.name.startswith(DERIVED)
    )
    return Draft(
        kind=Kind(resource.kind),
        request=dict(resource.request),
        result=dict(resource.result),
        warnings=[Notice(**warning) for warning in resource.warnings],
        metadata=resource.listing.user_metadata if resource.listing else None,
        documents={name: document(session, resource.id, name) for name in session.scalars(names).all()},
        parts=stored_parts(session, resource.id),
        uses=session.scalars(select(Use.used_id).where(Use.user_id == resource.id)).all(),
    )


def stored_parts(session: Session, resource_id: str) -> list[tuple[str, int]]:
    query = select(Part.blob_key, Part.rows).where(Part.resource_id == resource_id).order_by(Part.number)
    return [(key, rows) for key, rows in session.execute(query)]


def find(session: Session, kind: Kind, resource_id: str, place: Place | None = None) -> Resource:
    """All of it, which may be large. `place` is the field that named it, if it was not the address."""
    return in_full(session, _find(session, select(Resource), kind, resource_id, place))


def find_all(session: Session, ids: Collection[str]) -> list[Resource]:
    """Those that still exist, in full and newest first."""
    found = session.scalars(select(Resource).where(Resource.id.in_(ids))).all()
    return [in_full(session, resource) for resource in sorted(found, key=lambda resource: -resource.serial)]


def find_lightly(session: Session, kind: Kind, resource_id: str, place: Place | None = None) -> Resource:
    """With its job and its listing, but no request, result or warnings."""
    return _find(session, select(Resource).options(LIGHTLY), kind, resource_id, place)


def find_outline(session: Session, kind: Kind, resource_id: str) -> Resource:
    """A copy to show, without inline totals or large matrices."""
    found = find_lightly(session, kind, resource_id)
    if (outline := read_outline(session, found.id)) is None:
        return find(session, kind, resource_id)
    own = {name: getattr(found, name) for name in ("id", "kind", "created_at", "job", "listing")}
    return Resource(**own, **outline)


def _find(session: Session, query: Select[Resource], kind: Kind, resource_id: str, place: Place | None) -> Resource:
    if is_id(resource_id) and (found := session.scalar(query.where(Resource.id == resource_id, Resource.kind == kind))):
        require_own(session, found.id, place)
        return found
    detail = f"There is no {kind.noun} {quote(resource_id)}. Check the id, which begins with `{kind.prefix}_`."
    raise Refusal(f"unknown_{kind}", detail, place) if place else NotFound("not_found", detail)


def find_succeeded(session: Session, kind: Kind, resource_id: str, place: Place | None = None) -> Resource:
    return _succeeded(find(session, kind, resource_id, place), place)


def succeeded_id(session: Session, kind: Kind, resource_id: str, place: Place | None = None) -> str:
    """The same checks, with nothing loaded."""
    return _succeeded(find_lightly(session, kind, resource_id, place), place).id


def _succeeded(found: Resource, place: Place | None) -> Resource:
    if found.status != "succeeded":
        remedy = "Wait until it has succeeded" if found.status in ("queued", "running") else "Make another"
        detail = f"The status of {Kind(found.kind).noun} {found.id} is `{found.status}`. {remedy}."
        raise Conflict("not_succeeded", detail, *([place] if place else []))
    return found
