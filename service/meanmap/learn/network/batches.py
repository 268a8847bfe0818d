"""What a network holds out, and the order in which it reads the rest.

Rows that are too many to copy are read in chunks. Each chunk is a random share of the units (rows, or whole bags) and
costs a pass over the data, wherever that is. Every epoch reads every training row once.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meanmap.core.matrix import Floats, Ints, Mask, Matrix
from meanmap.learn.folds import Unit
from meanmap.learn.rows import Block, Rows, lottery

CHUNK_ENTRIES = 2**23  # 64 MiB of dense rows
_HELD_OUT_SHARE, _MOST_HELD_OUT_ROWS = 0.1, 10_000
_ENOUGH_UNITS = {"row": 100, "group": 30}  # to hold out, even if that is more than the usual share
_LARGEST_SHARE = 0.2
_FEWEST_UNITS = 10  # of fewer, none is held out


@dataclass(frozen=True)
class _Draw:
    """Picks the units whose lottery number is in a range, and that are not held out. It travels to the rows."""

    unit: Unit
    seed: int
    held_below: float

    def numbers(self, block: Block, round_number: int = 0) -> Floats:
        units = block.positions if self.unit == "row" else block.groups
        return lottery(units, self.seed + (2 + round_number) * 2**32)  # not the draws of samples and folds

    def held(self, block: Block) -> Mask:
        return self.numbers(block) < self.held_below

    def chunk(self, block: Block, epoch: int, number: int, count: int) -> Mask:
        drawn: Mask = np.floor(self.numbers(block, 1 + epoch) * count) == number
        return drawn & ~self.held(block)


class Split:
    def __init__(self, rows: Rows, unit: Unit, seed: int) -> None:
        self.rows, self.unit = rows, unit
        self._chunks = math.ceil(max(rows.entries, 2 * rows.count) / CHUNK_ENTRIES)
        self._draw = _Draw(unit, seed, self._threshold(_Draw(unit, seed, 0)))
        self.held = rows.gather(self._draw.held)
        self.count = rows.count - len(self.held)

    def _threshold(self, draw: _Draw) -> float:
        """The lottery number below which units are held out."""
        if self.unit == "row" and self._chunks > 1:  # too many to list, and enough for chance to come close
            return self._share_held_out(self.rows.count)
        numbers = np.unique(np.concatenate(self.rows.sum(lambda block: [np.unique(draw.numbers(block))])))
        wanted = int(self._share_held_out(len(numbers)) * len(numbers))
        return float(numbers[wanted]) if len(numbers) >= _FEWEST_UNITS and wanted else 0.0

    def _share_held_out(self, units: int) -> float:
        usual = min(_HELD_OUT_SHARE, _MOST_HELD_OUT_ROWS / self.rows.count)
        return min(max(usual, _ENOUGH_UNITS[self.unit] / units), _LARGEST_SHARE, 1 / self._chunks)

    @cached_property
    def _in_memory(self) -> Block:
        return self._gather(0, 0)

    def _gather(self, epoch: int, number: int) -> Block:
        draw, count = self._draw, self._chunks
        block = self.rows.gather(lambda block: draw.chunk(block, epoch, number, count))
        # Batches are picked by row, which single precision in row order makes several times quicker.
        x = Matrix(np.ascontiguousarray(block.x.dense, dtype=np.float32), block.x.sparse)
        return Block(x, block.groups, block.positions)

    def batches(self, epoch: int, size: int, random: np.random.Generator) -> Iterator[Block]:
        """One epoch, in batches of about `size` rows that hold whole units."""
        for number in range(self._chunks):
            chunk = self._in_memory if self._chunks == 1 else self._gather(epoch, number)
            if len(chunk):
                for chosen in self._deal(chunk.groups, size, random):
                    yield chunk[chosen]

    def _deal(self, groups: Ints, size: int, random: np.random.Generator) -> list[Ints]:
        if self.unit == "row":
            return np.array_split(random.permutation(len(groups)), math.ceil(len(groups) / size))
        _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        order = random.permutation(len(sizes))
        starts = np.cumsum(sizes[order]) - sizes[order]
        firsts = np.unique(starts // size, return_index=True)[1]
        return np.split(np.argsort(np.argsort(order)[members], kind="stable"), starts[firsts[1:]])
