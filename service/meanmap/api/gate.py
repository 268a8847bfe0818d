"""What happens around every request: its id, the check of its key, its log line and its metrics."""

import asyncio
import random
import re
import time

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from meanmap.api.access import admit, required_scope
from meanmap.api.bodies import SILENCE_SECONDS
from meanmap.api.errors import answer, as_problem
from meanmap.api.handover import hand_over
from meanmap.api.holdings import Holdings
from meanmap.api.paths import route_path
from meanmap.api.queries import warning_of_unknown
from meanmap.api.replica import Replica
from meanmap.api.request_log import RequestLog
from meanmap.core.heavy import IN_REPLICA, HeavyWork, LightWork

_USABLE_ID = re.compile(rb"[\w.:=/+-]{1,128}")
_LISTS = (b"prefer", b"if-match", b"if-none-match", b"content-encoding")
_CLIENT_LEFT = 499  # nginx's


class Gate:
    """Plain ASGI, since Starlette's middleware classes cost more than a prediction does."""

    def __init__(self, app: ASGIApp, replica: Replica) -> None:
        self._app, self._replica, self._log = app, replica, RequestLog(replica.metrics)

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
        held = scope["meanmap.holdings"] = Holdings()
        IN_REPLICA.set(LightWork(only_reads=scope["method"] in ("GET", "HEAD")))
        status = None

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *marks]
                if held.releases or held.folder:
                    await held.let_go()
            await (_send_or_give_up(send, message) if message.get("more_body") else send(message))

        needed = required_scope(scope["method"], route_path(scope))
        try:
            if needed:
                await admit(self._replica, scope, headers, needed)
            reply = warning_of_unknown(scope, send_marked) if scope.get("query_string") else send_marked
            try:
                return await self._app(scope, receive, reply)
            except HeavyWork as heavy:
                memory_bytes = heavy.memory_bytes  # the exception goes now, and with it what its frames hold
            response = await hand_over(self._replica, scope, memory_bytes, request_id.decode())
            await response(scope, receive, reply)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status is not None:
                raise  # too late for an answer: breaking the connection tells the caller that the body is not whole
            await answer(scope, as_problem(error, request_id.decode()))(scope, receive, send_marked)
        finally:
            if held.releases or held.folder:
                await held.let_go()
            self._log.add(scope, request_id, status or _CLIENT_LEFT, time.perf_counter() - start, not needed)


def _with_lists_joined(fields: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Several lines of a field that holds a list mean the same as one line with commas (RFC 9110, 5.3)."""
    lists = {name: [value for each, value in fields if each == name] for name in _LISTS}
    joined = [(name, b", ".join(values)) for name, values in lists.items() if values]
    return [*(field for field in fields if field[0] not in lists), *joined]


async def _send_or_give_up(send: Send, message: Message) -> None:
    """A caller that has stopped reading counts as gone, so that what its answer holds is let go."""
    try:
        async with asyncio.timeout(SILENCE_SECONDS):
            await send(message)
    except TimeoutError:
        raise ClientDisconnect from None
