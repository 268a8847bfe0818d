"""Warning of query parameters that a route does not take, which would otherwise be ignored in silence.

Every such answer gets a `Warning` header, as Kubernetes gives for unknown fields. A JSON answer that has `warnings`
gets it there too. It is done here, around the routes, so that it holds for each one and costs the others nothing.
"""

import json
from urllib.parse import quote as percent_encode

from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Header, Path
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.types import Message, Scope, Send

from meanmap.core.limits import MIB
from meanmap.core.names import listing, suggestion
from meanmap.core.problems import Notice

_UNUSED = "meanmap.query_unused"
_PLAIN = " ',?"  # in the header, other punctuation is percent-encoded
_LARGEST_TO_AMEND = MIB  # a larger answer would hold up the event loop, and has the header alone


def leave_unused(scope: Scope, reason: str) -> None:
    """Say that this request is one for which none of its route's parameters count."""
    scope[_UNUSED] = reason


def warning_of_unknown(scope: Scope, send: Send) -> Send:
    held: list[tuple[Message, Notice]] = []

    async def send_with_warning(message: Message) -> None:
        if message["type"] == "http.response.start" and message["status"] < 400 and (notice := _unknown(scope)):
            headers = MutableHeaders(scope=message)
            headers.append("Warning", f'299 - "{percent_encode(notice.detail, _PLAIN)[:1000]}"')
            is_json = headers.get("content-type") == "application/json"
            if is_json and 0 < int(headers.get("content-length", 0)) <= _LARGEST_TO_AMEND:
                held.append((message, notice))
                return
        elif held:
            start, notice = held.pop()
            if not message.get("more_body") and message.get("body"):
                message["body"] = _amended(message["body"], notice)
                MutableHeaders(scope=start)["content-length"] = str(len(message["body"]))
            await send(start)
        await send(message)

    return send_with_warning


def _unknown(scope: Scope) -> Notice | None:
    if not isinstance(route := scope.get("route"), APIRoute) or route.path.startswith("/console/"):
        return None
    known = [
        field.alias for field in get_flat_params(route.dependant) if not isinstance(field.field_info, Header | Path)
    ]
    known += [each["name"] for each in (route.openapi_extra or {}).get("parameters", ()) if each["in"] == "query"]
    known = [] if _UNUSED in scope else known
    if not (unknown := [name for name in QueryParams(scope["query_string"]) if name not in known]):
        return None
    remedy = suggestion(unknown[0], known) if known else scope.get(_UNUSED, "This route takes no query parameters.")
    return Notice(code="unknown_parameter", detail=f"The query has {listing(unknown, 4)}, which was ignored. {remedy}")


def _amended(body: bytes, notice: Notice) -> bytes:
    answer = json.loads(body)
    if not (isinstance(answer, dict) and isinstance(answer.get("warnings"), list)):
        return body
    answer["warnings"].append(notice.model_dump())
    return json.dumps(answer, ensure_ascii=False, separators=(",", ":")).encode()
