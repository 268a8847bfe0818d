"""Each request's log line and metrics. Those of one turn of the event loop are made together, after the answers."""

import asyncio
import logging

from starlette.types import Scope

from meanmap.api.methods import METHODS
from meanmap.api.metrics import Metrics
from meanmap.logs import line, write_out

log = logging.getLogger("meanmap.requests")


class RequestLog:
    """For the event loop's thread alone."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics, self._ended = metrics, list[tuple[Scope, bytes, int, float, bool]]()

    def add(self, scope: Scope, request_id: bytes, status: int, seconds: float, is_probe: bool) -> None:
        if not self._ended:
            asyncio.get_running_loop().call_soon(self._flush)
        self._ended.append((scope, request_id, status, seconds, is_probe))

    def _flush(self) -> None:
        ended, self._ended, lines = self._ended, [], []
        for scope, request_id, status, seconds, is_probe in ended:
            # The route's pattern, not the path: that keeps users' text out of the log, and the labels few.
            route = getattr(scope.get("route"), "path", "other")
            method = scope["method"] if scope["method"] in METHODS else "other"
            self._metrics.observe(method, route, status, seconds)
            if log.isEnabledFor(logging.DEBUG if is_probe else logging.INFO):
                about: dict[str, object] = {
                    "request_id": request_id.decode(),
                    "method": method,
                    "route": route,
                    "status": status,
                    "seconds": int(seconds * 1e6) / 1e6,
                    "client": (scope.get("client") or [None])[0],
                }
                lines.append(line("debug" if is_probe else "info", log.name, "request", about))
        if lines:
            write_out(b"".join(lines))
