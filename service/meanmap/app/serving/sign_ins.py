"""A browser's sign-in: a random token that stands for a key, so that the key itself is never kept in a cookie.

Nothing stored lets anyone in or helps to guess a key. A token is good only while its key is, so revoking ends it.
"""

import hmac
import secrets
import time
from collections.abc import Iterable

from sqlalchemy import delete

from meanmap.app.serving.keys import digest
from meanmap.app.workspace import Workspace
from meanmap.store.records import SignIn

SIGN_IN_SECONDS = 7 * 24 * 3600


def sign_in(workspace: Workspace, key_digest: str) -> str:
    """Gives the token."""
    token, now = secrets.token_urlsafe(32), time.time()
    with workspace.transaction() as session:
        session.execute(delete(SignIn).where(SignIn.expires_at < now))
        session.add(
            SignIn(digest=digest(token.encode()), seal=_seal(token, key_digest), expires_at=now + SIGN_IN_SECONDS)
        )
    return token


def sign_out(workspace: Workspace, token: str) -> None:
    with workspace.transaction() as session:
        session.execute(delete(SignIn).where(SignIn.digest == digest(token.encode())))


def key_behind(workspace: Workspace, token: str, key_digests: Iterable[str]) -> str | None:
    """Which of these keys the token stands for."""
    with workspace.transaction() as session:
        found = session.get(SignIn, digest(token.encode()))
    if found is None or found.expires_at < time.time():
        return None
    return next((each for each in key_digests if hmac.compare_digest(_seal(token, each), found.seal)), None)


def _seal(token: str, key_digest: str) -> str:
    return hmac.new(token.encode(), key_digest.encode(), "sha256").hexdigest()
