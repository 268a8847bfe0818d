"""The encoded data as "sum this function over your batches".

Objectives and estimators are written once against `Rows`. Memory, disk and a cluster are three ways to run them, so a
function given to `sum` must be pure, picklable by cloudpickle, and return nothing of the size of the rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any, Self, TypeVar

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.cpus import parallel_map
from meanmap.core.matrix import Floats, Mask, Matrix

Total = TypeVar("Total")

_THREADED_ENTRIES = 200_000  # below this, handing batches to threads costs more than it saves
_COPIED_ENTRIES = 2**24  # a subset up to this size is copied once, and a larger one picked afresh on each pass


def add(left: Any, right: Any) -> Any:
    """Tuples add item by item; anything else with `+`, so lists are joined."""
    return tuple(map(add, left, right)) if isinstance(left, tuple) else left + right


class Rows(ABC):
    count: int  # the rows that are stored, which is what a pass costs
    weight: float  # m: the rows that they count as, by which every mean divides
    width: int  # d
    entries: int  # about how many numbers are stored

    @abstractmethod
    def sum(self, function: Callable[[Batch], Total]) -> Total:
        """Add up `function` over the batches, in a fixed order."""

    @abstractmethod
    def keep(self, function: Callable[[Batch], Batch]) -> "Rows":
        """Apply `function` to each batch once, and hold the results in memory wherever the batches are.

        This is how a few numbers per row last from one pass to the next without travelling.
        """

    def sum_tiles(self, function: Callable[[Batch], Total]) -> Total:
        """`sum` over pieces that stay in the cache, so that a function may read X twice for the price of once."""
        return self.sum(lambda batch: reduce(add, map(function, batch.tiles())))

    def scores(self, score: Callable[[Matrix], Floats]) -> "Rows":
        """The same rows with their scores, (m, k), kept in place of X: read them as `batch.x.dense`."""
        return self.keep(lambda batch: batch.with_x(score(batch.x)))

    def where(self, choose: Callable[[Batch], Mask]) -> "Rows":
        """The chosen rows, such as a fold. A batch may be left empty."""
        return _Chosen(self, choose)

    def reweighted(self, weigh: Callable[[Batch], Floats]) -> "Rows":
        """The same rows with other weights, such as what is left of each count. Those of weight 0 are left out."""
        return _Reweighted(self, weigh)

    def collect(self, function: Callable[[Batch], Batch] = lambda batch: batch) -> Batch:
        """Bring what `function` makes of each batch into this process. It should leave a bounded number of rows."""
        return Batch.stack(self.sum(lambda batch: [function(batch)]))

    def gather(self, choose: Callable[[Batch], Mask]) -> Batch:
        return self.collect(lambda batch: batch[choose(batch)])

    def sample(self, size: int, seed: int) -> Batch:
        """About `size` rows at random, in proportion to their weights; or all, if no more than that are stored."""
        if size >= self.count:
            return self.collect()
        rate = size / self.weight
        return self.collect(lambda batch: batch.thinned(rate, seed))


class _Chosen(Rows):
    def __init__(self, rows: Rows, choose: Callable[[Batch], Mask]) -> None:
        self.rows, self.choose = rows, choose

        def size(batch: Batch) -> tuple[int, float]:
            chosen = choose(batch)
            return int(chosen.sum()), float(batch.row_weights[chosen].sum())

        (self.count, self.weight), self.width = rows.sum(size), rows.width
        self.entries = rows.entries * self.count // max(rows.count, 1)

    def sum(self, function: Callable[[Batch], Total]) -> Total:
        return self.rows.sum(self._after_choosing(function))

    def keep(self, function: Callable[[Batch], Batch]) -> Rows:
        return self.rows.keep(self._after_choosing(function))

    def _after_choosing(self, function: Callable[[Batch], Total]) -> Callable[[Batch], Total]:
        choose = self.choose  # the closure may travel, and `self` must not
        return lambda batch: function(batch[choose(batch)])


class _Reweighted(Rows):
    def __init__(self, rows: Rows, weigh: Callable[[Batch], Floats]) -> None:
        self.rows, self.weigh = rows, weigh
        (self.count, self.weight), self.width = self.sum(lambda batch: (len(batch), batch.weight)), rows.width
        self.entries = rows.entries * self.count // max(rows.count, 1)

    def sum(self, function: Callable[[Batch], Total]) -> Total:
        return self.rows.sum(self._after_weighing(function))

    def keep(self, function: Callable[[Batch], Batch]) -> Rows:
        return self.rows.keep(self._after_weighing(function))

    def _after_weighing(self, function: Callable[[Batch], Total]) -> Callable[[Batch], Total]:
        weigh = self.weigh  # the closure may travel, and `self` must not
        return lambda batch: function(batch.reweighted(weigh(batch)))


class MemoryRows(Rows):
    """Batches in this process, shared among its cores."""

    def __init__(self, batches: Sequence[Batch]) -> None:
        self.batches = batches
        self.count = sum(len(batch) for batch in batches)
        self.weight = sum(batch.weight for batch in batches)
        self.width = batches[0].x.width
        self.entries = sum(batch.x.entries for batch in batches)

    @classmethod
    def of(cls, batch: Batch) -> Self:
        return cls([batch])

    @classmethod
    def none(cls, width: int) -> Self:
        """No rows at all, for supervision that has only their moments."""
        nothing = np.zeros(0, np.int64)
        return cls.of(Batch(Matrix(np.zeros((0, width - 1))), nothing, nothing))

    def sum(self, function: Callable[[Batch], Total]) -> Total:
        return reduce(add, self._map(function))

    def keep(self, function: Callable[[Batch], Batch]) -> "MemoryRows":
        return MemoryRows(list(self._map(function)))

    def where(self, choose: Callable[[Batch], Mask]) -> Rows:
        chosen = super().where(choose)
        if chosen.entries > _COPIED_ENTRIES:
            return chosen
        return self.keep(lambda batch: batch[choose(batch)])

    def _map(self, function: Callable[[Batch], Total]) -> Iterator[Total]:
        threaded = len(self.batches) > 1 and self.entries >= _THREADED_ENTRIES
        return parallel_map(function, self.batches) if threaded else map(function, self.batches)
