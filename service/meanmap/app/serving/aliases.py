"""Aliases: names that point at a model, and the only thing that moves."""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from meanmap.app.serving.promotion import NoWorse
from meanmap.app.storage.fitted import load_model
from meanmap.app.storage.kinds import Kind, is_id, looks_like_id
from meanmap.app.storage.ownership import CONFINED, whoever_made_it
from meanmap.app.storage.paging import matching, naming_id, newest_first
from meanmap.app.storage.resources import succeeded_id
from meanmap.core.names import listing, quote
from meanmap.core.problems import Conflict, NotFound, Place, Refusal, Stale, pointer
from meanmap.pipeline.model import Model
from meanmap.store.records import Alias, AliasMove, Listing, new_id

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}"


@dataclass(frozen=True)
class Expected:
    """What the caller believes of the alias's latest move. "*" stands for any move, and None asks for no check."""

    one_of: Collection[str] | None = None
    none_of: Collection[str] | None = None


def is_among(alias: Alias | None, moves: Collection[str] | None) -> bool:
    return alias is not None and not {"*", alias.move_id}.isdisjoint(moves or ())


def resolve(session: Session, reference: str, place: Place | None = None) -> str:
    """The id of the model that an id or an alias names."""
    if is_id(reference):
        return reference
    if alias := _alias(session, reference):
        return alias.model_id
    detail = f"There is no model or alias {quote(reference)}. GET /v1/models and /v1/aliases list them."
    raise Refusal("unknown_model", detail, place) if place else NotFound("not_found", detail)


def find_alias(session: Session, name: str) -> Alias:
    if alias := _alias(session, name):
        return alias
    raise NotFound("not_found", f"There is no alias {quote(name)}. GET /v1/aliases lists them.")


def list_aliases(
    session: Session, limit: int, starting_after: str | None = None, *, q: str = "", model: str | None = None
) -> tuple[list[Alias], bool]:
    """`q` is looked for in the alias's name, and in its model's."""
    filters = matching(q, Alias.model_id, text=func.lower(Alias.name)), naming_id(Alias.model_id, model)
    joined = select(Alias).outerjoin(Listing, Listing.resource_id == Alias.model_id)
    query = joined.where(*filters).order_by(Alias.name).limit(limit + 1)
    if starting_after is not None:
        if not re.fullmatch(NAME, starting_after):
            raise Refusal("unknown_cursor", "`starting_after` must be an alias's name.", pointer("starting_after"))
        query = query.where(Alias.name > starting_after)
    found = list(session.scalars(query))
    return found[:limit], len(found) > limit


def history(
    session: Session, name: str, limit: int, starting_after: str | None, *, q: str = ""
) -> tuple[list[AliasMove], bool]:
    joined = select(AliasMove).outerjoin(Listing, Listing.resource_id == AliasMove.model_id)
    moves = joined.where(AliasMove.name == find_alias(session, name).name)
    return newest_first(session, moves, AliasMove, limit, starting_after, matching(q, AliasMove.model_id))


def move(
    session: Session, name: str, reference: str, expected: Expected, force: bool, condition: NoWorse | None = None
) -> Alias:
    if not re.fullmatch(NAME, name) or looks_like_id(name):
        raise Refusal(
            "invalid_alias",
            f"{quote(name)} can't be an alias. Use up to 128 letters, digits, dots, dashes and underscores, "
            "starting with a letter or digit, and not with an id's prefix such as `mdl_`.",
        )
    current = _locked(session, name, expected)
    place = pointer("model")
    with whoever_made_it():
        model_id = succeeded_id(session, Kind.MODEL, resolve(session, reference, place), place)
    if current and current.model_id == model_id:
        return current
    breach = current and _breach(load_model(session, current.model_id), load_model(session, model_id))
    if breach and not force:
        breach = "the models differ in their inputs, classes or probabilities" if CONFINED.get() else breach
        detail = f'This move would break callers of {quote(name)}: {breach}. Send "force": true to move anyway.'
        raise Conflict("incompatible_model", detail, place)
    if condition is not None:
        with whoever_made_it():
            condition.check(session, model_id, current.model_id if current else None)
    return _point(session, name, current, model_id, forced=bool(breach))


def roll_back(session: Session, name: str, expected: Expected) -> Alias:
    """Undo the latest move. That is a move too, so a second rollback undoes the first."""
    current = _locked(session, name, expected) or find_alias(session, name)
    previous = session.scalar(select(AliasMove.previous_id).where(AliasMove.id == current.move_id))
    if previous is None:
        raise Conflict("no_earlier_model", f"{quote(name)} has never pointed at another model. PUT the one you want.")
    return _point(session, name, current, previous, forced=False)


def delete_alias(session: Session, name: str, expected: Expected) -> None:
    find_alias(session, name)
    _locked(session, name, expected)
    session.execute(delete(Alias).where(Alias.name == name))


def _alias(session: Session, name: str) -> Alias | None:
    return session.get(Alias, name, populate_existing=True) if re.fullmatch(NAME, name) else None


def _locked(session: Session, name: str, expected: Expected) -> Alias | None:
    if re.fullmatch(NAME, name):  # an UPDATE, since SQLite has no SELECT FOR UPDATE
        session.execute(update(Alias).where(Alias.name == name).values(moved_at=Alias.moved_at))
    alias = _alias(session, name)
    if expected.one_of is not None and not is_among(alias, expected.one_of):
        raise Stale(
            "alias_moved", f"{quote(name)} does not have the ETag in If-Match. GET it again, and use that ETag."
        )
    if is_among(alias, expected.none_of):
        raise Stale(
            "alias_exists", f"{quote(name)} already exists, which If-None-Match forbids. To change it, send If-Match."
        )
    return alias


def _point(session: Session, name: str, current: Alias | None, model_id: str, forced: bool) -> Alias:
    move_id, now, previous = new_id("mv"), time.time(), current and current.model_id
    statement = update(Alias).where(Alias.name == name) if current else insert(Alias).values(name=name)
    try:
        session.execute(statement.values(model_id=model_id, move_id=move_id, moved_at=now))
    except IntegrityError as error:
        detail = f"{model_id} has been deleted, or another request has just made {quote(name)}. Look again."
        raise Conflict("changed_meanwhile", detail) from error
    session.add(AliasMove(id=move_id, name=name, model_id=model_id, previous_id=previous, forced=forced, moved_at=now))
    return find_alias(session, name)


def _breach(old: Model, new: Model) -> str | None:
    """What a caller of the old model would trip over."""
    before, after = ([tuple(each.values()) for each in model.describe()["inputs"]] for model in (old, new))
    if changed := sorted({name for name, *_ in set(before) ^ set(after)}):
        return f"the models differ in the inputs {listing(changed)}"
    if before != after and old.encoder.numeric_width is not None:
        return "the inputs are in another order, which matters to those who send one tensor"
    if repr(old.classes) != repr(new.classes):  # as text, since Python takes True for 1
        return f"the classes are {listing(new.classes)}, where they were {listing(old.classes)}"
    if old.predictor.link and not new.predictor.link:
        return "the new model gives no probabilities"
    return None
