"""Deleting a resource, and with a dataset its rows."""

import logging
from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import and_, delete, exists, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.ownership import whoever_made_it
from meanmap.app.storage.resources import find_lightly
from meanmap.app.workspace import Workspace
from meanmap.core.names import listing
from meanmap.core.problems import Conflict, Problem, Unavailable
from meanmap.logs import facts
from meanmap.store.records import UNFINISHED, Alias, Part, Resource, Use

log = logging.getLogger(__name__)


def delete_resource(workspace: Workspace, kind: Kind, resource_id: str) -> None:
    with workspace.transaction() as session, whoever_made_it():
        resource = find_lightly(session, kind, resource_id)
        if resource.job and resource.status in UNFINISHED:
            raise Conflict("in_use", f"Job {resource.job.id} is still making this {kind.noun}. Cancel it first.")
        doomed, users = what_goes(session, kind, resource.id)
        if users:
            raise Conflict("in_use", f"This {kind.noun} is used by {listing(users)}. Delete or move those first.")
        keys = set(session.scalars(select(Part.blob_key).where(Part.resource_id.in_(doomed))))
        try:
            session.execute(delete(Use).where(Use.user_id.in_(doomed)))
            session.execute(delete(Resource).where(Resource.id.in_(doomed)))
        except IntegrityError as error:
            raise Conflict("in_use", f"Another request has just begun to use this {kind.noun}.") from error
    discard_blobs(workspace, keys)
    with suppress(Problem):  # the deletion has happened, and housekeeping tries again
        collect_assets(workspace)
    if kind == Kind.DATASET:
        with suppress(Problem):
            workspace.database.forget_deleted()  # its profile quotes some of its values


def what_goes(session: Session, kind: Kind, resource_id: str) -> tuple[list[str], list[str]]:
    """The ids that a deletion would remove, this one first; and the aliases and resources that are in its way."""
    doomed = [resource_id, *(_companions(session, resource_id) if kind == Kind.DATASET else [])]
    return doomed, _users(session, doomed)


def collect_uploads(workspace: Workspace, older_than: float) -> None:
    """Delete the files that were kept so that they could be read again."""
    old = select(Resource.id).where(Resource.kind == Kind.UPLOAD, Resource.created_at < older_than)
    with suppress(IntegrityError):  # one has just been read again
        with workspace.transaction() as session:
            ids = session.scalars(old).all()
            keys = session.scalars(select(Part.blob_key).where(Part.resource_id.in_(old))).all()
            if ids:
                session.execute(delete(Use).where(Use.used_id.in_(old)))
                session.execute(delete(Resource).where(Resource.id.in_(old)))
        discard_blobs(workspace, keys)


def collect_assets(workspace: Workspace) -> None:
    """Delete the assets that nothing uses any more."""
    unused = and_(Resource.kind == Kind.ASSET, ~exists().where(Use.used_id == Resource.id))
    with suppress(IntegrityError):  # one has just found a user
        with workspace.transaction() as session:
            keys = session.scalars(select(Part.blob_key).join(Resource).where(unused)).all()
            if keys:
                session.execute(delete(Resource).where(unused))
        discard_blobs(workspace, keys)


def discard_blobs(workspace: Workspace, keys: Collection[str]) -> None:
    """Remove those of these blobs that no dataset holds. Any that can't be now are collected later, as orphans."""
    for key in keys:
        try:
            with workspace.transaction() as session:
                held = session.scalar(select(Part.number).where(Part.blob_key == key).limit(1)) is not None
            if not held:
                workspace.blobs.remove(key)
        except Problem as problem:
            log.warning("rows stay in storage for now", extra=facts(part=key, code=problem.code, cause=problem.detail))
            if isinstance(problem, Unavailable):
                return  # each of the others would wait as long


def _companions(session: Session, dataset_id: str) -> list[str]:
    """The statistics that were made along with models of this dataset, and the totals and file that came with it."""
    implicit = select(Resource.id).where(Resource.implicit)
    statistics = list(session.scalars(implicit.join(Use, Use.user_id == Resource.id).where(Use.used_id == dataset_id)))
    totals = session.scalars(implicit.join(Use, Use.used_id == Resource.id).where(Use.user_id == dataset_id)).all()
    leaving = {dataset_id, *statistics}
    return [*statistics, *(each for each in totals if set(_users(session, [each])) <= leaving)]


def _users(session: Session, ids: list[str]) -> list[str]:
    others = select(Use.user_id).where(Use.used_id.in_(ids), Use.user_id.not_in(ids)).distinct()
    return [*session.scalars(select(Alias.name).where(Alias.model_id.in_(ids))), *session.scalars(others)]
