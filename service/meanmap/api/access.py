"""Who may do what. The scope follows from the method and path, so a new route is guarded before anyone thinks of it."""

import binascii
import ipaddress
import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import cookie_parser
from starlette.types import Scope as Connection

from meanmap.api.paths import SIGN_IN, SIGN_OUT, is_in_console, route_path
from meanmap.api.replica import Replica
from meanmap.app.serving.catalog import Snapshot
from meanmap.app.serving.keys import Scope, digest
from meanmap.app.serving.sign_ins import key_behind
from meanmap.app.storage.ownership import CONFINED, Writer
from meanmap.core.problems import Forbidden, Unauthenticated

COOKIE = "meanmap_sign_in"

_PROBES = frozenset({"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"})
_PREDICTING = re.compile(r"/v1/models/[^/]+/predict|/v2(/.*)?", re.DOTALL)
_EXPLAINING = re.compile(r"/v1/models/[^/]+/explain|/console/models/[^/]+/try")  # these change nothing


def required_scope(method: str, path: str) -> Scope | None:
    if path in _PROBES:
        return None
    if _PREDICTING.fullmatch(path):
        return "predict"
    return "read" if method in ("GET", "HEAD") or (method == "POST" and _EXPLAINING.fullmatch(path)) else "write"


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


async def admit(replica: Replica, connection: Connection, headers: Mapping[bytes, bytes], needed: Scope) -> None:
    CONFINED.set(None)  # a request may inherit the context of an earlier one on its connection
    scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
    is_bearer = scheme.lower() == b"bearer"
    if not is_bearer:  # whatever else lets a request in, a browser supplies by itself
        _refuse_other_origins(connection["method"], headers)
        secret = _password(secret) if scheme.lower() == b"basic" else b""
    presented = digest(secret.strip())
    snapshot = replica.catalog.snapshot
    if secret and snapshot.needs_key and presented not in snapshot.scopes:
        snapshot = await fresh_snapshot(replica)
    if not snapshot.needs_key:
        if not replica.settings.allow_unauthenticated:
            _refuse_all_but_loopback(connection, headers)
        return
    if not is_bearer and (signed_in := await _key_signed_in(replica, headers)):
        presented, snapshot, connection["meanmap.signed_in"] = signed_in, replica.catalog.snapshot, True
    granted = snapshot.scopes.get(presented)
    connection["meanmap.scopes"] = granted or frozenset()
    if granted is not None and needed in granted and (needed != "write" or "read" in granted):
        return
    if route_path(connection) in (SIGN_IN, SIGN_OUT):
        return
    if granted is None:
        cause = "This key is unknown or revoked" if secret else "A key is needed"
        raise Unauthenticated("unauthenticated", f"{cause}. Send `Authorization: Bearer KEY`; see `meanmap keys`.")
    if needed not in granted:
        raise lacks(needed)
    if is_in_console(connection):  # a form that is refused comes back with names and values in it
        raise lacks("read")
    CONFINED.set(Writer(presented.encode(), "predict" in granted))


def lacks(scope: Scope) -> Forbidden:
    return Forbidden("insufficient_scope", f"This needs a key with the scope `{scope}`, which this one lacks.")


async def fresh_snapshot(replica: Replica) -> Snapshot:
    """For a key that is not known, since it may be a moment old."""
    if replica.catalog.database_is_up:
        await replica.catch_up()
    return replica.catalog.snapshot


async def _key_signed_in(replica: Replica, headers: Mapping[bytes, bytes]) -> str | None:
    """Its digest."""
    if not (token := cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(COOKIE)):
        return None
    found = await run_in_threadpool(key_behind, replica.workspace, token, replica.catalog.snapshot.scopes)
    return found or await run_in_threadpool(
        key_behind, replica.workspace, token, (await fresh_snapshot(replica)).scopes
    )


def _password(credentials: bytes) -> bytes:
    try:
        user, _, password = b64decode(credentials).partition(b":")
    except binascii.Error:
        return b""
    return password or user


def _refuse_other_origins(method: str, headers: Mapping[bytes, bytes]) -> None:
    if method == "GET" and headers.get(b"sec-fetch-dest") == b"document":
        return  # following a link changes nothing, and the linking page cannot read the answer
    site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if site is not None:
        foreign = site not in (b"same-origin", b"none")
    else:
        foreign = origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
    if foreign:
        raise Forbidden("cross_origin", "A web page from another origin may not call this service.")


def _refuse_all_but_loopback(connection: Connection, headers: Mapping[bytes, bytes]) -> None:
    if not is_loopback((connection.get("client") or [""])[0]):
        detail = "No key exists yet, so only loopback is served. Create one with `meanmap keys create`."
        raise Unauthenticated("unauthenticated", detail)
    name = ""
    with suppress(ValueError):
        name = urlsplit("//" + headers.get(b"host", b"localhost").decode("latin-1")).hostname or ""
    if not is_loopback(name):  # a page can point its own name at 127.0.0.1, and so pass as the same origin
        raise Forbidden(
            "unknown_host", "No key exists yet. Call this service as localhost or 127.0.0.1, or create a key."
        )
