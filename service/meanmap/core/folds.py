"""Cross-validation over whole units of supervision: rows, or groups such as bags.

A weighted row stands for several, and there are two ways to hold those out:

- Where the same features turn up with different labels, the weights count independent draws, as in a contingency table.
  Each row's count is then shared among the folds, just as that many rows would be.
- Otherwise the copies may be one observation repeated, and sharing them out would test a model on rows that it has
  seen. Rows with the same features then stay together, and the held-out rows count as no more than they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.hashing import Stream, hash_uniform
from meanmap.core.matrix import Ints, Mask
from meanmap.core.rows import MemoryRows, Rows

FOLDS = 5
ENOUGH_HELD_OUT = 2000  # units; a search for l2 fits no further fold
_MOST_SAMPLE_ENTRIES = 20_000_000
_COPIED_ENTRIES = 500_000  # up to here a fold's training rows are one copy, which is quicker than shared pieces


class Unit(Enum):
    """What was drawn independently, and is therefore held out, sampled and jackknifed whole."""

    ROW = "row"
    GROUP = "group"

    def ids(self, batch: Batch) -> Ints:
        """A number for each row, (m,), shared by the rows that must be held out together."""
        if self is Unit.GROUP:
            return batch.groups
        return batch.ids if batch.weights is None else batch.x.fingerprints()

    def as_held_out(self, batch: Batch) -> Batch:
        """Whole units, with weights that sum to the number of independent observations among them (Kish 1965)."""
        if self is Unit.GROUP or batch.weights is None or not len(batch):
            return batch
        by_unit = np.bincount(np.unique(self.ids(batch), return_inverse=True)[1], batch.weights)
        return replace(batch, weights=batch.weights * min(1.0, by_unit.sum() / (by_unit @ by_unit)))


@dataclass(frozen=True)
class Fold:
    training: Rows
    held: Batch
    place: Mask  # of the held-out rows in `Folds.batch`


class Folds:
    """The units of a batch, dealt round the folds."""

    def __init__(self, batch: Batch, unit: Unit, seed: int, count: int = FOLDS) -> None:
        self.batch = self._scored = batch  # a row whose count is shared out stands here once for each fold
        if unit is Unit.ROW and batch.weights is None:
            # Dealt group by group, so that each fold has its share of every label.
            self.numbers = _deal(np.lexsort((hash_uniform(batch.ids, Stream.FOLDS.seed(seed)), batch.groups)), count)
            self.units = len(batch)
            return
        units, members = np.unique(unit.ids(batch), return_inverse=True)
        if unit is Unit.ROW and _counts_independent_draws(batch, members):
            self.batch, self.numbers = _share_out(batch, count, seed)
            self._scored, self.units = self.batch, int(batch.weight)
        else:
            self.numbers = _deal(np.argsort(hash_uniform(units, Stream.FOLDS.seed(seed))), count)[members]
            self._scored, self.units = unit.as_held_out(batch), len(units)

    def __iter__(self) -> Iterator[Fold]:
        batch, places = self.batch, [self.numbers == number for number in np.unique(self.numbers)]
        pieces = [batch[place] for place in places] if batch.x.entries > _COPIED_ENTRIES else None
        for number, place in enumerate(places):
            others = pieces[:number] + pieces[number + 1 :] if pieces else []
            yield Fold(MemoryRows(others or [batch[~place]]), self._scored[place], place)


def sample_rows(rows: Rows, size: int, seed: int) -> Batch:
    """About `size` rows, or fewer if they are very wide."""
    affordable = _MOST_SAMPLE_ENTRIES * rows.count // max(rows.entries, 1)
    return rows.sample(min(size, max(affordable, ENOUGH_HELD_OUT)), seed)


def sample_groups(rows: Rows, share: float, seed: int) -> Batch:
    """About that share of the groups, each whole."""
    return rows.gather(lambda batch: hash_uniform(batch.groups, seed) < share)


def _deal(order: Ints, count: int) -> Ints:
    dealt = np.empty(len(order), dtype=np.int64)
    dealt[order] = np.arange(len(order)) % count
    return dealt


def _counts_independent_draws(batch: Batch, members: Ints) -> bool:
    """Whether most of the weight lies on features that turn up in more than one group."""
    pairs = np.unique(np.column_stack([members, batch.groups]), axis=0)
    mixed = np.bincount(pairs[:, 0]) > 1
    return bool(batch.row_weights[mixed[members]].sum() > batch.weight / 2)


def _share_out(batch: Batch, count: int, seed: int) -> tuple[Batch, Ints]:
    copies = np.maximum(batch.row_weights.round(), 1).astype(np.int64)
    dealt = np.random.default_rng(Stream.COUNTS.seed(seed)).multinomial(copies, np.full(count, 1 / count))
    rows, numbers = np.nonzero(dealt)
    return replace(batch[rows], weights=dealt[rows, numbers] * (batch.row_weights / copies)[rows]), numbers
