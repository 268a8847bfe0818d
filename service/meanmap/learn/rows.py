"""The encoded data as "sum this function over your blocks".

Objectives and estimators are written once against `Rows`. Memory, disk and a cluster are three ways to run them, so a
function given to `sum` must be pure, picklable by cloudpickle, and return nothing of the size of the rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self, TypeVar

import numpy as np

from meanmap.core.cpus import parallel_map
from meanmap.core.matrix import TILE_ENTRIES, Floats, Ints, Mask, Matrix

Total = TypeVar("Total")

_THREADED_ENTRIES = 200_000  # below this, handing blocks to threads costs more than it saves
_COPIED_ENTRIES = 2**24  # a subset up to this size is copied once, and a larger one picked afresh on each pass


@dataclass(frozen=True)
class Block:
    """Some rows, with all that supervision says of each: its group (an observed label, a bag, ...)."""

    x: Matrix
    groups: Ints  # (m,), in 0..G−1
    positions: Ints  # (m,), each row's number in its dataset

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, rows: slice | Ints | Mask) -> "Block":
        return Block(self.x[rows], self.groups[rows], self.positions[rows])

    @property
    def nbytes(self) -> int:
        return self.x.nbytes + self.groups.nbytes + self.positions.nbytes

    def tiles(self) -> Iterator["Block"]:
        """Views small enough to stay in the cache, for work that reads each row twice."""
        pieces = self.x.dense.size // TILE_ENTRIES
        if pieces < 2 or self.x.entries > 2 * self.x.dense.size:  # slices of sparse rows are copies
            yield self
            return
        length = max(256, -(-len(self) // pieces))
        for start in range(0, len(self), length):
            yield self[start : start + length]

    @staticmethod
    def stack(blocks: Sequence["Block"]) -> "Block":
        return Block(
            Matrix.stack([block.x for block in blocks]),
            np.concatenate([block.groups for block in blocks]),
            np.concatenate([block.positions for block in blocks]),
        )


def add(left: Any, right: Any) -> Any:
    """Tuples add item by item; anything else with `+`, so lists are joined."""
    return tuple(map(add, left, right)) if isinstance(left, tuple) else left + right


def lottery(numbers: Ints, seed: int) -> Floats:
    """A uniform draw for each number that depends on it and the seed alone (SplitMix64), not on how rows are split."""
    state = (numbers.astype(np.uint64) + np.uint64((seed * 0x632BE59BD9B4E019 + 1) % 2**64)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    draws: Floats = ((state ^ (state >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
    return draws


class Rows(ABC):
    count: int  # m
    width: int  # d
    entries: int  # about how many numbers are stored

    @abstractmethod
    def sum(self, function: Callable[[Block], Total]) -> Total:
        """Add up `function` over the blocks, in a fixed order."""

    @abstractmethod
    def keep(self, function: Callable[[Block], Block]) -> "Rows":
        """Apply `function` to each block once, and hold the results in memory wherever the blocks are.

        This is how a few numbers a row last from one pass to the next without travelling.
        """

    def scores(self, weights: Floats) -> "Rows":
        """The same rows with X·W, (m, k), kept in place of X: read it as `block.x.dense`."""
        return self.keep(lambda block: Block(Matrix(block.x.scores(weights)), block.groups, block.positions))

    def where(self, choose: Callable[[Block], Mask]) -> "Rows":
        """The chosen rows, such as a fold. A block may be left empty."""
        return _Chosen(self, choose)

    def gather(self, choose: Callable[[Block], Mask]) -> Block:
        """Bring the chosen rows into this process. Choose a bounded number."""
        return Block.stack(self.sum(lambda block: [block[choose(block)]]))

    def sample(self, size: int, seed: int) -> Block:
        """About `size` rows at random, or all if there are no more than that."""
        share = size / self.count
        return self.gather(lambda block: lottery(block.positions, seed) < share)


class _Chosen(Rows):
    def __init__(self, rows: Rows, choose: Callable[[Block], Mask]) -> None:
        self.rows, self.choose = rows, choose
        self.count, self.width = rows.sum(lambda block: int(choose(block).sum())), rows.width
        self.entries = rows.entries * self.count // max(rows.count, 1)

    def sum(self, function: Callable[[Block], Total]) -> Total:
        return self.rows.sum(self._after_choosing(function))

    def keep(self, function: Callable[[Block], Block]) -> Rows:
        return self.rows.keep(self._after_choosing(function))

    def _after_choosing(self, function: Callable[[Block], Total]) -> Callable[[Block], Total]:
        choose = self.choose  # the closure may travel, and `self` must not
        return lambda block: function(block[choose(block)])


class MemoryRows(Rows):
    """Blocks in this process, shared among its cores."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self.count = sum(len(block) for block in blocks)
        self.width = blocks[0].x.width
        self.entries = sum(block.x.entries for block in blocks)

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls([block])

    def sum(self, function: Callable[[Block], Total]) -> Total:
        return reduce(add, self._map(function))

    def keep(self, function: Callable[[Block], Block]) -> "MemoryRows":
        return MemoryRows(list(self._map(function)))

    def where(self, choose: Callable[[Block], Mask]) -> Rows:
        chosen = super().where(choose)
        if chosen.entries > _COPIED_ENTRIES:
            return chosen
        return self.keep(lambda block: block[choose(block)])

    def _map(self, function: Callable[[Block], Total]) -> Iterator[Total]:
        threaded = len(self.blocks) > 1 and self.entries >= _THREADED_ENTRIES
        return parallel_map(function, self.blocks) if threaded else map(function, self.blocks)
