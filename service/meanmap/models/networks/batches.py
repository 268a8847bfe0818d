"""The order in which a network reads its training rows.

Rows that are too many to copy are read in chunks. Each chunk is a random share of the units (rows, or whole bags) and
costs a pass over the data, wherever that is. Every epoch reads every training row once.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import Unit
from meanmap.core.hashing import Stream, hash_uniform
from meanmap.core.matrix import Ints
from meanmap.optim.holdout import Holdout

CHUNK_ENTRIES = 2**23  # 64 MiB of dense rows


class Minibatches:
    def __init__(self, holdout: Holdout) -> None:
        self._rows, self._held, self._unit = holdout.rows, holdout.rule, holdout.rule.unit
        self._chunks = math.ceil(max(self._rows.entries, 2 * self._rows.count) / CHUNK_ENTRIES)

    def epoch(self, epoch: int, size: int, random: np.random.Generator) -> Iterator[Batch]:
        """Batches of about `size` rows that hold whole units."""
        for number in range(self._chunks):
            chunk = self._in_memory if self._chunks == 1 else self._gather(epoch, number)
            if len(chunk):
                for chosen in self._deal(chunk.groups, size, random):
                    yield chunk[chosen]

    @cached_property
    def _in_memory(self) -> Batch:
        return self._gather(0, 0)

    def _gather(self, epoch: int, number: int) -> Batch:
        held, count = self._held, self._chunks

        def in_chunk(batch: Batch) -> Batch:
            draws = hash_uniform(held.unit.ids(batch), Stream.EPOCHS.seed(held.seed, epoch))
            return held.rest(batch if count == 1 else batch[np.floor(draws * count) == number])

        chunk = self._rows.collect(in_chunk)
        # Batches are picked by row, which single precision in row order makes several times quicker.
        return replace(chunk, x=replace(chunk.x, dense=np.ascontiguousarray(chunk.x.dense, dtype=np.float32)))

    def _deal(self, groups: Ints, size: int, random: np.random.Generator) -> list[Ints]:
        if self._unit is Unit.ROW:
            return np.array_split(random.permutation(len(groups)), math.ceil(len(groups) / size))
        _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        order = random.permutation(len(sizes))
        starts = np.cumsum(sizes[order]) - sizes[order]
        firsts = np.unique(starts // size, return_index=True)[1]
        return np.split(np.argsort(np.argsort(order)[members], kind="stable"), starts[firsts[1:]])
