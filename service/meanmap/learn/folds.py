"""Holding out whole units of supervision: rows, or groups such as bags.

Every draw depends on the seed and a row's position or group alone, never on how the rows are split into blocks.
"""

from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias

import numpy as np

from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.learn.rows import Block, MemoryRows, Rows, lottery

Unit: TypeAlias = Literal["row", "group"]

FOLDS = 5
ENOUGH_HELD_OUT = 2000  # units; a search for l2 fits no further fold
_MOST_SAMPLE_ENTRIES = 20_000_000
_COPIED_ENTRIES = 500_000  # up to here a fold's training rows are one copy, which is quicker than shared pieces


def sample_rows(rows: Rows, size: int, seed: int) -> Block:
    """About `size` rows, or fewer if they are very wide."""
    affordable = _MOST_SAMPLE_ENTRIES * rows.count // max(rows.entries, 1)
    return rows.sample(min(size, max(affordable, ENOUGH_HELD_OUT)), seed)


def sample_groups(rows: Rows, share: float, seed: int) -> Block:
    """About that share of the groups, each whole."""
    return rows.gather(lambda block: lottery(block.groups, seed) < share)


def fold_numbers(block: Block, unit: Unit, seed: int, count: int = FOLDS) -> Ints:
    """Deal the units round the folds. Rows are dealt group by group, so each fold has its share of every label."""
    seed += 2**32  # not the draw that chose the sample
    if unit == "row":
        order, members = np.lexsort((lottery(block.positions, seed), block.groups)), np.arange(len(block))
    else:
        groups, members = np.unique(block.groups, return_inverse=True)
        order = np.argsort(lottery(groups, seed))
    dealt = np.empty(len(order), dtype=np.int64)
    dealt[order] = np.arange(len(order)) % count
    return dealt[members]


def splits(block: Block, folds: Ints) -> Iterator[tuple[Rows, Mask]]:
    """For each fold, the other rows and the fold's own place in `block`."""
    places = [folds == fold for fold in np.unique(folds)]
    if block.x.entries <= _COPIED_ENTRIES:
        return ((MemoryRows.of(block[~held]), held) for held in places)
    pieces = [block[held] for held in places]
    return ((MemoryRows(pieces[:fold] + pieces[fold + 1 :]), held) for fold, held in enumerate(places))


def out_of_fold(block: Block, folds: Ints, predict: Callable[[Rows, Block], Floats]) -> Floats:
    """What `predict(training rows, held-out rows)` says of each row of `block` when it has not seen that row."""
    places, predictions = [], []
    for training, held in splits(block, folds):
        places.append(np.flatnonzero(held))
        predictions.append(predict(training, block[held]))
    return np.concatenate(predictions)[np.argsort(np.concatenate(places))]
