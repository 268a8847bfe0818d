"""How work says that it is too heavy for a replica's own process, which must stay small and quick to answer.

The replica then runs the whole request again in a child process. Anywhere else these functions do nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from meanmap.core.limits import MIB

BYTES_PER_PARSED_BYTE = 20  # JSON as Python objects, with the copies that parsing and validating make
_LIGHT_STORED_BYTES = 2 * MIB  # parsed and written out as JSON, this takes some 30 ms


class HeavyWork(Exception):
    """It must be raised before the request has changed anything."""

    def __init__(self, memory_bytes: int) -> None:
        super().__init__(memory_bytes)
        self.memory_bytes = memory_bytes  # an estimate


@dataclass(slots=True)
class LightWork:
    only_reads: bool  # and so may start again at any point
    stored_bytes: int = 0


IN_REPLICA = ContextVar[LightWork | None]("in_replica", default=None)  # threads that serve the request inherit it


def move_out(memory_bytes: int) -> None:
    """Call before heavy work, with an estimate of what it needs."""
    if IN_REPLICA.get() is not None:
        raise HeavyWork(memory_bytes)


def counts_stored() -> bool:
    return (work := IN_REPLICA.get()) is not None and work.only_reads


def count_stored(size: int) -> None:
    """Call before fetching or parsing a stored value."""
    if (work := IN_REPLICA.get()) is not None and work.only_reads:
        work.stored_bytes += size
        if work.stored_bytes > _LIGHT_STORED_BYTES:
            raise HeavyWork(BYTES_PER_PARSED_BYTE * work.stored_bytes)


@contextmanager
def staying_here() -> Iterator[None]:
    """For work whose result the replica keeps."""
    token = IN_REPLICA.set(None)
    try:
        yield
    finally:
        IN_REPLICA.reset(token)
