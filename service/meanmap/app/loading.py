"""From a stored dataset to the `Rows` that the maths runs on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from meanmap.app.work import Attempt
from meanmap.cpus import parallel_map
from meanmap.learn.rows import Block, MemoryRows, Rows
from meanmap.learn.supervision.base import Signal
from meanmap.matrix import Ints, Mask
from meanmap.tables import Encoder, Entries, Frame, open_part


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


def load_rows(attempt: Attempt, frame: Frame, encoder: Encoder, signal: Signal) -> Rows:
    grouping = Grouping.of(signal)

    def encode(number: int) -> Block:
        table = open_part(frame.parts[number]())
        return Block(encoder.encode(table), grouping(table), np.arange(table.num_rows))

    blocks, start = [], 0
    for block in parallel_map(encode, range(len(frame.parts))):
        placed = Block(block.x, block.groups, block.positions + start)
        start += len(block)
        blocks.append(placed if (kept := block.groups >= 0).all() else placed[kept])
    return MemoryRows(blocks)
