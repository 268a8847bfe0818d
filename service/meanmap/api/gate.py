"""What happens around every request: its id, the check of its key, its log line and its metrics."""

import logging
import random
import re
import time

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from meanmap.api.access import admit, required_scope
from meanmap.api.errors import answer, route_path
from meanmap.api.methods import METHODS
from meanmap.api.queries import warning_of_unknown
from meanmap.api.replica import Replica
from meanmap.api.tuning import Gatherer
from meanmap.core.problems import Problem
from meanmap.logs import facts, line, write_out

log = logging.getLogger("meanmap.requests")

_USABLE_ID = re.compile(rb"[\w.:=/+-]{1,128}")
_LISTS = (b"prefer", b"if-match", b"if-none-match", b"content-encoding")
_CLIENT_LEFT = 499  # nginx's


class Gate:
    """Plain ASGI, since Starlette's middleware classes cost more than a prediction does."""

    def __init__(self, app: ASGIApp, replica: Replica) -> None:
        self._app, self._replica, self._log = app, replica, Gatherer(write_out)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start = time.perf_counter()
        scope["meanmap.replica"], scope["root_path"] = self._replica, self._replica.settings.root_path
        headers = scope["meanmap.headers"] = dict(scope["headers"])
        if len(headers) < len(scope["headers"]):
            scope["headers"] = _with_lists_joined(scope["headers"])
            headers.update(scope["headers"])
        given = headers.get(b"x-request-id", b"")
        request_id = given if _USABLE_ID.fullmatch(given) else b"%016x" % random.getrandbits(64)
        status = None

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *marks]
            await send(message)

        needed = required_scope(scope["method"], route_path(scope))
        try:
            if needed:
                await admit(self._replica, scope, headers, needed)
            queried = scope.get("query_string")
            await self._app(scope, receive, warning_of_unknown(scope, send_marked) if queried else send_marked)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status is not None:
                raise  # too late for an answer: breaking the connection tells the caller that the body is not whole
            await answer(scope, _as_problem(error, request_id.decode()))(scope, receive, send_marked)
        finally:
            self._record(scope, request_id.decode(), status or _CLIENT_LEFT, time.perf_counter() - start, not needed)

    def _record(self, scope: Scope, request_id: str, status: int, seconds: float, is_probe: bool) -> None:
        # The route's pattern, not the path: that keeps users' text out of the log, and the labels few.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in METHODS else "other"
        self._replica.metrics.observe(method, route, status, seconds)
        if log.isEnabledFor(logging.DEBUG if is_probe else logging.INFO):
            about: dict[str, object] = {
                "request_id": request_id,
                "method": method,
                "route": route,
                "status": status,
                "seconds": round(seconds, 6),
                "client": (scope.get("client") or [None])[0],
            }
            self._log.write(line("debug" if is_probe else "info", log.name, "request", about))


def _with_lists_joined(fields: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Several lines of a field that holds a list mean the same as one line with commas (RFC 9110, 5.3)."""
    lists = {name: [value for each, value in fields if each == name] for name in _LISTS}
    joined = [(name, b", ".join(values)) for name, values in lists.items() if values]
    return [*(field for field in fields if field[0] not in lists), *joined]


def _as_problem(error: Exception, request_id: str) -> Problem:
    if isinstance(error, Problem):
        return error
    log.error("request raised", exc_info=error, extra=facts(request_id=request_id))
    return Problem("internal_error", f"This is a fault in meanmap. Please report it, with the log for {request_id}.")
