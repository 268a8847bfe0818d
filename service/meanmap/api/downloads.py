"""Sending a stored dataset as a file, within the replica's budget."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import chain

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from meanmap.app.serving.budget import Budget
from meanmap.core.limits import MIB
from meanmap.tables.frame import Frame
from meanmap.tables.parts import PART_BYTES

_BYTES_PER_CELL, _PARTS_HELD = 100, 3  # one as the database sends it, one as it is read, and one as it is written


class Download(StreamingResponse):
    def __init__(
        self, budget: Budget, frame: Frame, content: Iterator[bytes], media_type: str, headers: Mapping[str, str]
    ) -> None:
        """Blocks until there is room and the first piece is made, so that a failure is an error and no empty file."""
        cells = max(frame.part_rows) * len(frame.profile.columns)
        with ExitStack() as held:
            held.enter_context(budget.reserve("download", min(_BYTES_PER_CELL * cells, _PARTS_HELD * PART_BYTES)))
            super().__init__(_in_blocks(chain([next(content)], content)), 200, headers, media_type)
            self._held = held.pop_all()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._held:
            await super().__call__(scope, receive, send)


def _in_blocks(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The server copies whatever it is given at once, and only a small block tells a slow caller from a stalled one."""
    for piece in pieces:
        yield from (piece[start : start + MIB] for start in range(0, len(piece), MIB))
