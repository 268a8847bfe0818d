"""Handing a heavy request over to a child process, which runs the same route, and passing on its answer."""

import secrets
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from meanmap.api.holdings import holdings
from meanmap.api.replica import Replica
from meanmap.app.serving.catalog import Snapshot
from meanmap.app.storage.ownership import CONFINED, Writer
from meanmap.core.limits import MIB
from meanmap.settings import Settings

PATH_SEND = "http.response.pathsend"  # ASGI's extension for a body that is a file
_OF_ASGI = ("type", "asgi", "http_version", "method", "scheme", "path", "root_path", "query_string", "client", "server")


@dataclass(frozen=True)
class Answer:
    status: int
    headers: list[tuple[bytes, bytes]]
    body: Path


@dataclass(frozen=True)
class Handover:
    """A request that has passed the gate, and all that its route may read of the replica."""

    scope: Scope
    settings: Settings
    snapshot: Snapshot
    writer: Writer | None
    request_id: str

    def __call__(self) -> Answer:
        from meanmap.api.child import answer_in_child  # which the fork server has imported

        return answer_in_child(self)


async def hand_over(replica: Replica, scope: Scope, memory_bytes: int, request_id: str) -> Response:
    held = holdings(scope)
    held.scratch_folder(replica.workspace.scratch)
    theirs = {key: value for key, value in scope.items() if key in _OF_ASGI or key.startswith("meanmap.")}
    theirs |= {"headers": _headers_for_a_child(scope), "meanmap.holdings": held.for_a_child(), "meanmap.replica": None}
    work = Handover(theirs, replica.settings, replica.catalog.snapshot, CONFINED.get(), request_id)
    answer = await replica.run_in_child(work, memory_bytes)
    response = FileAnswer(answer.body, answer.status)
    response.raw_headers = answer.headers
    return response


def _headers_for_a_child(scope: Scope) -> list[tuple[bytes, bytes]]:
    headers: list[tuple[bytes, bytes]] = scope["headers"]
    if scope["method"] != "POST":
        return [header for header in headers if header[0] != b"prefer"]  # it has already waited
    if holdings(scope).body is None or scope["meanmap.headers"].get(b"idempotency-key"):
        return headers
    # A child may be stopped for want of memory while it waits for the job that it made. The next must not make another.
    return [(b"idempotency-key", secrets.token_hex().encode()), *headers]


class FileAnswer(Response):
    """The file may be removed once the answer has started, so a slow caller holds no folder and hardly any memory."""

    def __init__(
        self, path: Path, status: int = 200, headers: Mapping[str, str] = {}, media_type: str | None = None
    ) -> None:
        super().__init__(None, status, {**headers, "content-length": str(path.stat().st_size)}, media_type)
        self._path = path

    @classmethod
    def of(cls, pieces: Iterable[bytes], path: Path, media_type: str) -> "FileAnswer":
        with path.open("wb") as file:
            file.writelines(pieces)
        return cls(path, media_type=media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if PATH_SEND in scope.get("extensions", ()):
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            return await send({"type": PATH_SEND, "path": str(self._path)})
        file = self._path.open("rb")
        try:
            stream = StreamingResponse(_blocks(file), self.status_code)
            stream.raw_headers = self.raw_headers
            await stream(scope, receive, send)
        finally:
            await run_in_threadpool(file.close)  # which frees its space


async def _blocks(file: BinaryIO) -> AsyncIterator[bytes]:
    while block := await run_in_threadpool(file.read, MIB // 2):
        yield block
