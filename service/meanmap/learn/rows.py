"""The encoded data as "sum this function over your blocks".

Objectives and estimators are written once against `Rows`. Memory, disk and a cluster are three ways to run them, so a
function given to `sum` must be pure, picklable by cloudpickle, and return nothing of the size of the rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self, TypeVar

import numpy as np

from meanmap.matrix import Floats, Ints, Mask, Matrix

Total = TypeVar("Total")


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
    return ((state ^ (state >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


class Rows(ABC):
    count: int  # m
    width: int  # d

    @abstractmethod
    def sum(self, function: Callable[[Block], Total]) -> Total:
        """Add up `function` over the blocks, in a fixed order."""

    def gather(self, choose: Callable[[Block], Mask]) -> Block:
        """Bring the chosen rows into this process. Choose a bounded number."""
        return Block.stack(self.sum(lambda block: [block[choose(block)]]))

    def sample(self, size: int, seed: int) -> Block:
        """About `size` rows at random, or all if there are no more than that."""
        share = size / self.count
        return self.gather(lambda block: lottery(block.positions, seed) < share)


class MemoryRows(Rows):
    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self.count = sum(len(block) for block in blocks)
        self.width = blocks[0].x.width

    @classmethod
    def of(cls, block: Block) -> Self:
        return cls([block])

    def sum(self, function: Callable[[Block], Total]) -> Total:
        return reduce(add, map(function, self.blocks))
