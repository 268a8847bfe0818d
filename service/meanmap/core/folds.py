"""Cross-validation over whole units of supervision: rows, or groups such as bags.

Rows that are about one item (see `core.items`) are held out together, and count as no more evidence than they are.

Any other weighted row stands for several, and there are three ways to hold those out:

- In a table of counts the weights count independent draws. Each row's count is shared among the folds, just as that
  many rows would be.
- Otherwise a row may be one observation, and sharing it out would test a model on rows that it has seen. It is held out
  whole, and the held-out rows count as no more than they are. Where the same features mostly turn up with different
  labels, as in a survey of a few categories, each row is a draw of its own.
- Where they do not, rows with the same features may be copies, and stay together.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.hashing import Stream, hash_uniform
from meanmap.core.items import ITEM, design_effect, numbered
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.rows import MemoryRows, Rows

FOLDS = 5
ENOUGH_HELD_OUT = 2000  # units; a search for l2 fits no further fold
_MOST_SAMPLE_ENTRIES = 20_000_000
_MOST_LISTED_ROWS = 200_000  # to tell which of the three ways suits some weights
_SMALL_COUNT, _SHARE_OF_SMALL_COUNTS = 2, 0.05  # counts too thin to fill a table are often this small
_FEWEST_TO_SHOW_SMALL_COUNTS = 50  # rows
_COPIED_ENTRIES = 500_000  # up to here a fold's training rows are one copy, which is quicker than shared pieces


class Unit(Enum):
    """What was drawn independently, and is therefore held out, sampled and jackknifed whole."""

    ROW = "row"
    GROUP = "group"

    def ids(self, batch: Batch) -> Ints:
        """A number for each row, (m,), shared by the rows that must be held out together."""
        if self is Unit.GROUP:
            return batch.groups
        if ITEM in batch.arrays:
            return batch.arrays[ITEM]
        return batch.ids if batch.weights is None else batch.x.fingerprints()

    def as_held_out(self, batch: Batch) -> Batch:
        """Whole units, with weights that sum to the number of independent observations among them (Kish 1965)."""
        if self is Unit.GROUP or _is_plain(batch) or not len(batch):
            return batch
        if ITEM in batch.arrays:
            capped = replace(batch, weights=_capped(batch, numbered(batch.arrays[ITEM]))[0])
            return replace(batch, weights=capped.row_weights / design_effect(capped))
        return replace(batch, weights=_held_out_weights(batch, _whole_units(batch, numbered(self.ids(batch)))))


@dataclass(frozen=True)
class Observations:
    """How much independent evidence some rows hold."""

    count: float  # as held-out rows are counted
    are_counts: bool  # whether the weights count independent draws, and so are to be shared out
    are_rows: bool = False  # whether each weighted row is one draw, to be held out apart from others like it
    could_be_counts: bool = field(default=True, compare=False)  # false if they look like a survey's weights
    design_effect: float = 1.0  # how many times over the rows count their evidence by sharing items

    @classmethod
    def of(cls, rows: Rows) -> "Observations":
        share = min(_MOST_LISTED_ROWS / max(rows.count, 1), 1)

        def listed(by_features: bool, batch: Batch) -> Batch:
            """With items or fingerprints for ids, and no features."""
            batch = batch[:0] if _is_plain(batch) else batch
            ids = Unit.ROW.ids(batch)
            arrays = {ITEM: ids} if ITEM in batch.arrays else {}
            bare = replace(batch.with_x(np.zeros((len(batch), 0))), ids=ids, arrays=arrays)
            return bare[hash_uniform(bare.ids if by_features else batch.ids, 0) < share]

        sample = rows.collect(partial(listed, True))
        if not len(sample) and not _is_plain(sample):  # the features take so few values that all were missed
            sample = rows.collect(partial(listed, False))
        if not len(sample):
            return cls(rows.count, False)
        whole, members = are_whole(sample.row_weights), numbered(sample.ids)
        if _counts_independent_draws(sample, members):
            return cls(rows.weight, True, could_be_counts=whole)
        if ITEM in sample.arrays:
            count, are_rows, effect = Unit.ROW.as_held_out(sample).weight, False, design_effect(sample)
        else:
            count = float(_held_out_weights(sample, _whole_units(sample, members)).sum())
            are_rows, effect = labels_vary(sample, members), 1.0
        small = float(np.mean(sample.row_weights <= _SMALL_COUNT)) >= _SHARE_OF_SMALL_COUNTS
        could_be_counts = whole and (small or len(sample) < _FEWEST_TO_SHOW_SMALL_COUNTS)
        return cls(count / share, False, are_rows, could_be_counts, effect)


def as_evidence(batch: Batch) -> Batch:
    """Labelled rows, weighted for a test whose answer depends on how many independent observations there are."""
    if _is_plain(batch) or _counts_independent_draws(batch, numbered(Unit.ROW.ids(batch))):
        return batch
    return Unit.ROW.as_held_out(batch)


@dataclass(frozen=True)
class Fold:
    training: Rows
    held: Batch
    place: Mask  # of the held-out rows in `Folds.batch`


class Folds:
    """The units of a batch, dealt round the folds."""

    def __init__(self, batch: Batch, unit: Unit, seed: int, count: int = FOLDS) -> None:
        self.batch = self._scored = batch  # a row whose count is shared out stands here once for each fold
        if unit is Unit.ROW and _is_plain(batch):
            # Dealt group by group, so that each fold has its share of every label.
            self.numbers = _deal(np.lexsort((hash_uniform(batch.ids, Stream.FOLDS.seed(seed)), batch.groups)), count)
            self.units = len(batch)
            return
        units, firsts, members = np.unique(unit.ids(batch), return_index=True, return_inverse=True)
        if unit is Unit.ROW and ITEM in batch.arrays:
            order = np.lexsort((hash_uniform(units, Stream.FOLDS.seed(seed)), batch.groups[firsts]))
            self.numbers, self._scored, self.units = _deal(order, count)[members], unit.as_held_out(batch), len(units)
        elif unit is Unit.ROW and _counts_independent_draws(batch, members):
            self.batch, self.numbers = _share_out(batch, count, seed)
            self._scored, self.units = self.batch, int(batch.weight)
        else:
            if unit is Unit.ROW and labels_vary(batch, members):
                units, members = batch.ids, np.arange(len(batch))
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


def _is_plain(batch: Batch) -> bool:
    """Whether each row is one independent draw."""
    return batch.weights is None and ITEM not in batch.arrays


def _held_out_weights(batch: Batch, members: Ints) -> Floats:
    weights, by_unit = _capped(batch, members)
    return weights * min(1.0, float(by_unit.sum() / (by_unit @ by_unit)))


def _capped(batch: Batch, members: Ints) -> tuple[Floats, Floats]:
    """The weights of the rows and of the units, with the heaviest √n units cut down to the next one's.

    They would drown out all the others. Weights that many units share, such as those that undo the sampling of a class,
    keep their proportions.
    """
    by_unit = np.bincount(members, batch.row_weights)
    capped = np.minimum(by_unit, max(np.sort(by_unit)[::-1][: int(len(by_unit) ** 0.5) + 1][-1], 1))
    return batch.row_weights * (capped / by_unit)[members], capped


def _whole_units(batch: Batch, members: Ints) -> Ints:
    return np.arange(len(batch)) if labels_vary(batch, members) else members


def are_whole(weights: Floats) -> bool:
    return bool(np.allclose(weights, weights.round(), rtol=1e-12))


def _counts_independent_draws(batch: Batch, members: Ints) -> bool:
    """Whether the rows are laid out as a table of counts. Single draws would repeat their labels by chance.

    One table has a row for each label of each cell. Several stacked, or one with columns left out, have as many rows
    for one label of a cell as for another.
    """
    if ITEM in batch.arrays or not labels_vary(batch, members):
        return False
    cells, rows = _pairs(batch, members)
    labels, sizes = np.bincount(cells), np.bincount(members)
    fewest_by_chance = (len(batch) - len(sizes)) / len(np.unique(batch.groups))
    if len(batch) - len(cells) <= fewest_by_chance / 4:
        return True
    telling = (labels > 1) & (sizes > labels)
    even = telling & (labels * np.bincount(cells, rows**2) == sizes**2)
    return are_whole(batch.row_weights) and bool(even.sum() > 3 / 4 * telling.sum())


def labels_vary(batch: Batch, members: Ints) -> bool:
    """Whether most of the weight lies on features that turn up in more than one group."""
    mixed = np.bincount(_pairs(batch, members)[0]) > 1
    return bool(batch.row_weights[mixed[members]].sum() > batch.weight / 2)


def _pairs(batch: Batch, members: Ints) -> tuple[Ints, Ints]:
    """For each distinct pair of features and group: the number of those features, and how many rows have the pair."""
    groups = int(batch.groups.max(initial=0)) + 1
    codes, rows = np.unique(members * groups + batch.groups, return_counts=True)
    return codes // groups, rows


def _share_out(batch: Batch, count: int, seed: int) -> tuple[Batch, Ints]:
    copies = np.maximum(batch.row_weights.round(), 1).astype(np.int64)
    dealt = np.random.default_rng(Stream.COUNTS.seed(seed)).multinomial(copies, np.full(count, 1 / count))
    rows, numbers = np.nonzero(dealt)
    return replace(batch[rows], weights=dealt[rows, numbers] * (batch.row_weights / copies)[rows]), numbers
