"""Who may do what. The scope follows from the method and path, so a new route is guarded before anyone thinks of it."""

import binascii
import ipaddress
import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.types import Scope as Connection

from meanmap.api.replica import Replica
from meanmap.app.serving.keys import Scope, digest
from meanmap.app.storage.ownership import CONFINED, Writer
from meanmap.core.problems import Forbidden, Unauthenticated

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
    catalog = replica.catalog
    scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() != b"bearer":  # whatever else lets a request in, a browser supplies by itself
        _refuse_other_origins(connection["method"], headers)
        secret = _password(secret) if scheme.lower() == b"basic" else b""
    presented = digest(secret.strip())
    snapshot = catalog.snapshot
    if secret and snapshot.needs_key and presented not in snapshot.scopes and catalog.database_is_up:
        await replica.catch_up()  # the key may be a moment old
        snapshot = catalog.snapshot
    if not snapshot.needs_key:
        if not replica.settings.allow_unauthenticated:
            _refuse_all_but_loopback(connection, headers)
    elif (granted := snapshot.scopes.get(presented)) is None:
        cause = "This key is unknown or revoked" if secret else "A key is needed"
        raise Unauthenticated("unauthenticated", f"{cause}. Send `Authorization: Bearer KEY`; see `meanmap keys`.")
    elif needed not in granted:
        raise Forbidden("insufficient_scope", f"This needs a key with the scope `{needed}`, which this one lacks.")
    elif needed == "write" and "read" not in granted:
        CONFINED.set(Writer(presented.encode(), "predict" in granted))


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
        detail = "With no key made, only loopback is served. Make one with `meanmap keys create`."
        raise Unauthenticated("unauthenticated", detail)
    name = ""
    with suppress(ValueError):
        name = urlsplit("//" + headers.get(b"host", b"localhost").decode("latin-1")).hostname or ""
    if not is_loopback(name):  # a page can point its own name at 127.0.0.1, and so pass as the same origin
        raise Forbidden("unknown_host", "With no key made, call this service as localhost or 127.0.0.1, or make a key.")
