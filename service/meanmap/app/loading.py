"""From a stored dataset to the `Rows` that the maths runs on."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil
import pyarrow as pa

from meanmap.app.data.frames import StoredFrame
from meanmap.app.disk_rows import hold
from meanmap.app.queueing.work import Attempt
from meanmap.core.cpus import parallel_map
from meanmap.core.limits import MIB
from meanmap.core.matrix import Ints, Mask
from meanmap.core.problems import Unavailable
from meanmap.features.encoder import Encoder
from meanmap.learn.rows import Block, Rows
from meanmap.learn.supervision.base import Signal
from meanmap.tables import Entries, Frame, open_part

if TYPE_CHECKING:
    from meanmap.app.cluster import Cluster

_LEAST_BLOCK_BYTES, _MOST_BLOCK_BYTES, _FEWEST_BLOCKS = 4 * MIB, 64 * MIB, 8
_PROBE_ROWS = 1000
_SHARE_FOR_ROWS = 0.6


@dataclass(frozen=True)
class Grouping:
    """Each row's group under some supervision; −1 for a row that it leaves out."""

    entries: Entries
    entry_groups: Ints

    @classmethod
    def of(cls, signal: Signal) -> "Grouping":
        return cls(Entries(signal.tally), signal.entry_groups)

    def __call__(self, table: pa.Table) -> Ints:
        return self.entry_groups[self.entries(table)]

    def keeps(self, table: pa.Table) -> Mask:
        return self(table) >= 0


def load_rows(attempt: Attempt, frame: StoredFrame, encoder: Encoder, signal: Signal) -> Rows:
    """On the cluster if there is one, else in memory if they fit, else on disk."""
    size, room = _encoded_bytes(frame, encoder), _room(attempt)
    # Enough blocks for the cores to share, and none so large that a few in flight would pass the memory limit.
    block_bytes = max(_LEAST_BLOCK_BYTES, min(size // _FEWEST_BLOCKS, room // _FEWEST_BLOCKS, _MOST_BLOCK_BYTES))
    encode = partial(_encode, encoder, Grouping.of(signal), max(1, frame.profile.rows * block_bytes // size))
    sources = [partial(encode, part, row) for part, row in zip(frame.parts, frame.first_rows, strict=True)]
    cluster = _cluster(attempt, frame)
    return hold(sources, size, room, attempt.folder) if cluster is None else cluster.rows(sources)


def part_mapper(attempt: Attempt, frame: Frame) -> Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]:
    """A `map` for work on the frame's parts: over the cluster if there is one, else over this machine's cores."""
    cluster = _cluster(attempt, frame)
    return parallel_map if cluster is None else cluster.map


def _encode(
    encoder: Encoder, grouping: Grouping, most_rows: int, fetch: Callable[[], pa.Buffer], first_row: int
) -> Iterator[Block]:
    table = open_part(fetch())
    groups = grouping(table)
    length = math.ceil(table.num_rows / math.ceil(table.num_rows / most_rows))
    for start in range(0, table.num_rows, length):
        x = encoder.encode(table.slice(start, length))
        block = Block(x, groups[start : start + length], first_row + start + np.arange(len(x)))
        yield block if (kept := block.groups >= 0).all() else block[kept]


def _encoded_bytes(frame: Frame, encoder: Encoder) -> int:
    """Reckoned from rows at both ends of the dataset, unless the width alone settles it."""
    rows = frame.profile.rows
    if_dense = rows * 8 * (encoder.width + 1)
    if if_dense <= _LEAST_BLOCK_BYTES or encoder.numeric_width == encoder.width - 1:
        return if_dense
    tables = (open_part(frame.parts[number]()) for number in {0, len(frame.parts) - 1})
    probes = [encoder.encode(table.slice(0, _PROBE_ROWS)) for table in tables]
    return rows * max(x.nbytes // len(x) + 16 for x in probes)  # a row's group and position take 16


def _room(attempt: Attempt) -> int:
    """The bytes that encoded rows may take, leaving the rest of the job's limit for the work on them."""
    used = psutil.Process().memory_info()
    return int(_SHARE_FOR_ROWS * (attempt.memory_bytes - used.rss + getattr(used, "shared", 0)))


def _cluster(attempt: Attempt, frame: Frame) -> "Cluster | None":
    """A dataset of one part has nothing to spread."""
    address = attempt.workspace.settings.dask_scheduler
    return _connect(address) if address and len(frame.parts) > 1 else None


@cache
def _connect(address: str) -> "Cluster":
    """The connection lasts as long as the job's process, and the scheduler drops the job's rows when it ends."""
    try:
        from meanmap.app.cluster import Cluster
    except ImportError as error:
        detail = "MEANMAP_DASK_SCHEDULER is set, but Dask is not installed. Install meanmap[dask] on the workers."
        raise Unavailable("cluster_unavailable", detail) from error
    return Cluster(address)
