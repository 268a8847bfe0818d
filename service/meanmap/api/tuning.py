"""What makes a replica quick below the application: fewer system calls and copies."""

import asyncio
from collections.abc import Callable
from typing import Any, cast

from meanmap.api.upgrades import DecliningProtocol

_MOST_GATHERED_BYTES = 64 * 1024


class Gatherer:
    """Joins the writes of one turn of the event loop into one. For the loop's thread alone."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write, self._held = write, list[bytes]()

    def write(self, content: bytes) -> None:
        if len(content) > _MOST_GATHERED_BYTES:  # not worth a copy, and the transport must see it to push back
            self.flush()
            self._write(content)
            return
        if not self._held:
            asyncio.get_running_loop().call_soon(self.flush)
        self._held.append(content)

    def flush(self) -> None:
        if self._held:
            held, self._held = self._held, []
            self._write(b"".join(held))


class GatheringProtocol(DecliningProtocol):
    """uvicorn sends an answer's head and its body apart, which wakes the caller twice."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _GatheringTransport(transport)))

    def on_body(self, body: bytes) -> None:
        """uvicorn copies each piece twice, and stops reading after 64 KiB even when the body has come whole."""
        if self.cycle.body or self.cycle.response_complete:
            return super().on_body(body)
        self.cycle.body = body  # type: ignore[assignment]
        self.cycle.message_event.set()
        return None


class _GatheringTransport(Gatherer):
    def __init__(self, transport: asyncio.Transport) -> None:
        super().__init__(self._send)
        self._transport, self.is_closing = transport, transport.is_closing

    def _send(self, content: bytes) -> None:
        if not self.is_closing():  # the caller may have left since it was written
            self._transport.write(content)

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
