"""API keys. Only a digest is stored: a key is 256 random bits, so a slow hash would add nothing."""

import hashlib
import secrets
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Literal, TypeAlias, get_args

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from meanmap.app.workspace import Workspace
from meanmap.core.names import quote
from meanmap.core.problems import NotFound, Refusal
from meanmap.store.records import ApiKey, new_id

Scope: TypeAlias = Literal["predict", "read", "write"]
SCOPES: tuple[Scope, ...] = get_args(Scope)

REFRESH_SECONDS = 0.5  # how often a replica reads the keys and aliases

_ENVIRONMENT = "key_environment"


def digest(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def create_key(session: Session, name: str, scopes: Collection[Scope]) -> tuple[ApiKey, str]:
    """The record, and the secret, which is never seen again."""
    secret = f"mm_{secrets.token_urlsafe(32)}"
    granted = [scope for scope in SCOPES if scope in scopes]
    key = ApiKey(id=new_id("key"), name=name, digest=digest(secret.encode()), scopes=granted)
    session.add(key)
    return key, secret


def list_keys(session: Session) -> list[ApiKey]:
    return list(session.scalars(select(ApiKey).where(ApiKey.id != _ENVIRONMENT).order_by(ApiKey.created_at)))


def revoke_key(session: Session, id_or_name: str) -> ApiKey:
    named = [key for key in list_keys(session) if id_or_name in (key.id, key.name)]
    live = [key for key in named if key.revoked_at is None]
    if not named:
        raise NotFound("not_found", f"There is no key {quote(id_or_name)}. `meanmap keys list` shows them.")
    if len(live) > 1:
        raise Refusal("ambiguous_key", f"{len(live)} keys are named {quote(id_or_name)}. Give an id.")
    key = (live or named)[0]
    key.revoked_at = key.revoked_at or time.time()
    return key


def note_environment_key(workspace: Workspace) -> None:
    """Record that `MEANMAP_API_KEY` was once set, so that a start without it does not open the service.

    The key itself is not stored, so to change the variable is to revoke it.
    """
    if workspace.settings.api_key:
        with suppress(IntegrityError), workspace.transaction() as session:
            session.merge(ApiKey(id=_ENVIRONMENT, name="MEANMAP_API_KEY", digest=None, scopes=[]))
