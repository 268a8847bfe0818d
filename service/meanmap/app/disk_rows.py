"""Rows that do not fit in memory: encoded once into scratch files, and mapped a block at a time on each pass."""

import mmap
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from meanmap.core.cpus import parallel_map
from meanmap.core.matrix import Matrix
from meanmap.learn.rows import Block, MemoryRows, Rows, Total, add

Source = Callable[[], Iterable[Block]]

_ALIGNMENT = 64


def hold(sources: Sequence[Source], expected_bytes: int, room_bytes: int, folder: Path) -> Rows:
    """Make the blocks, on every core, and keep them in memory if they will fit."""
    if expected_bytes > room_bytes:
        return DiskRows(sources, room_bytes, folder)
    return MemoryRows([block for blocks in parallel_map(lambda source: list(source()), sources) for block in blocks])


class DiskRows(Rows):
    def __init__(self, sources: Sequence[Source], room_bytes: int, folder: Path) -> None:
        self.room_bytes, self.folder = room_bytes, folder
        own = Path(tempfile.mkdtemp(dir=folder))
        weakref.finalize(self, shutil.rmtree, own, ignore_errors=True)
        written = parallel_map(lambda source: [_File.write(block, own) for block in source()], sources)
        self.files = [file for files in written for file in files]
        self.count = sum(file.rows for file in self.files)
        self.entries = sum(file.entries for file in self.files)
        self.width = self.files[0].width

    def sum(self, function: Callable[[Block], Total]) -> Total:
        return reduce(add, parallel_map(lambda file: function(file.read()), self.files))

    def keep(self, function: Callable[[Block], Block]) -> Rows:
        def derive(file: _File) -> list[Block]:
            return [function(file.read())]

        largest = max(self.files, key=lambda file: file.rows)
        expected = derive(largest)[0].nbytes * self.count // max(largest.rows, 1)
        # A fit may have a few sets of scores alive at once.
        return hold([partial(derive, file) for file in self.files], expected, self.room_bytes // 4, self.folder)


@dataclass(frozen=True)
class _File:
    """A block's arrays end to end. Only this process reads it, so the layout stays in memory."""

    path: Path
    layout: list[tuple[np.dtype[Any], int, int]]  # each array's type, size and offset
    rows: int
    dense_width: int
    width: int
    entries: int

    @classmethod
    def write(cls, block: Block, folder: Path) -> Self:
        x = block.x
        arrays: list[NDArray[Any]] = [block.groups, block.positions, x.dense]
        if x.sparse is not None:
            arrays += [x.sparse.data, x.sparse.indices, x.sparse.indptr]
        descriptor, name = tempfile.mkstemp(dir=folder)
        layout = []
        with os.fdopen(descriptor, "wb") as file:
            for array in arrays:
                layout.append((array.dtype, array.size, file.tell()))
                file.write(array.ravel(order="F").data)
                file.write(bytes(_ALIGNMENT - file.tell() % _ALIGNMENT))
        return cls(Path(name), layout, len(x), x.dense.shape[1], x.width, x.entries)

    def read(self) -> Block:
        with self.path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        groups, positions, dense, *stored = (np.frombuffer(mapped, *place) for place in self.layout)
        sparse = csr_array(tuple(stored), (self.rows, self.width - self.dense_width - 1)) if stored else None
        # Groups and positions may outlive the pass, and a view of them would keep the file mapped.
        return Block(Matrix(dense.reshape(self.dense_width, self.rows).T, sparse), groups.copy(), positions.copy())
