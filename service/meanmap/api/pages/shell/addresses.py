"""Where things are in the console. A path here lacks the prefix that the service is mounted under."""

import re
from urllib.parse import quote, urlencode

from starlette.types import Scope

from meanmap.api.paths import route_path
from meanmap.app.storage.kinds import Kind

_KINDS = {kind.prefix: kind for kind in Kind}
_LOCAL = re.compile(r"/(?![/\\])[!-~]*")  # a browser reads `//` and `/\` as another host, and drops tabs between them


def address_of(resource_id: str) -> str:
    """The page of a resource or a job. A statistic has no page but that of its job."""
    kind = _KINDS.get(resource_id.partition("_")[0])
    if kind is None or kind == Kind.STATISTIC:
        return f"/console/jobs/{resource_id}"
    return f"/console/{kind.replace('_', '-')}s/{resource_id}"


def with_query(path: str, /, **query: object) -> str:
    """Empty values are left out."""
    text = urlencode({name: value for name, value in query.items() if value}, doseq=True)
    return f"{path}{'&' if '?' in path else '?'}{text}" if text else path


def local_path(asked: str) -> str:
    """A path that came with a request, if it is safe to send the browser to. Otherwise the front page."""
    return asked if _LOCAL.fullmatch(asked) else "/"


def own_path(scope: Scope) -> str:
    """That of the request in hand, with its query."""
    query = scope["query_string"].decode("latin-1")
    return local_path(quote(route_path(scope), errors="replace") + (f"?{query}" if query else ""))


def tail_of(resource_id: str) -> str:
    """Enough to tell apart two resources of one name."""
    return f"…{resource_id[-6:]}"
