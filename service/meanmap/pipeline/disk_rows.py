"""Rows that do not fit in memory: encoded once into scratch files, and mapped a batch at a time on each pass."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from meanmap.core.batch import Batch
from meanmap.core.cpus import parallel_map
from meanmap.core.matrix import Matrix
from meanmap.core.rows import MemoryRows, Rows, Total, add

Source = Callable[[], Iterable[Batch]]

_CSR = ("data", "indices", "indptr")


def hold(sources: Sequence[Source], expected_bytes: int, room_bytes: int, folder: Path) -> Rows:
    """Make the batches, on every core, and keep them in memory if they will fit."""
    if expected_bytes > room_bytes:
        return DiskRows(sources, room_bytes, folder)
    return MemoryRows([batch for batches in parallel_map(lambda source: list(source()), sources) for batch in batches])


class DiskRows(Rows):
    def __init__(self, sources: Sequence[Source], room_bytes: int, folder: Path) -> None:
        self.room_bytes, self.folder = room_bytes, folder
        own = Path(tempfile.mkdtemp(dir=folder))
        weakref.finalize(self, shutil.rmtree, own, ignore_errors=True)
        written = parallel_map(lambda source: [_File.write(batch, own) for batch in source()], sources)
        self.files = [file for files in written for file in files]
        self.count = sum(file.rows for file in self.files)
        self.weight = sum(file.weight for file in self.files)
        self.entries = sum(file.entries for file in self.files)
        self.width = self.files[0].width

    def sum(self, function: Callable[[Batch], Total]) -> Total:
        return reduce(add, parallel_map(lambda file: function(file.read()), self.files))

    def keep(self, function: Callable[[Batch], Batch]) -> Rows:
        def derive(file: _File) -> list[Batch]:
            return [function(file.read())]

        largest = max(self.files, key=lambda file: file.rows)
        expected = derive(largest)[0].nbytes * self.count // max(largest.rows, 1)
        # A fit may have a few sets of scores alive at once.
        return hold([partial(derive, file) for file in self.files], expected, self.room_bytes // 4, self.folder)


@dataclass(frozen=True)
class _Array:
    """An array as bare bytes in a file.

    `np.load` would parse a header with `ast` on every pass, and CPython before 3.11.8 fails if two threads do that.
    """

    path: Path
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    order: Literal["C", "F"]

    @classmethod
    def write(cls, array: NDArray[Any], path: Path) -> Self:
        by_column = array.ndim == 2 and array.strides[0] < array.strides[1]
        np.ascontiguousarray(array.T if by_column else array).tofile(path)
        return cls(path, array.dtype, array.shape, "F" if by_column else "C")

    def read(self) -> NDArray[Any]:
        return np.fromfile(self.path, self.dtype).reshape(self.shape, order=self.order)

    def mapped(self) -> NDArray[Any]:
        if 0 in self.shape:  # an empty file cannot be mapped
            return self.read()
        return np.asarray(np.memmap(self.path, self.dtype, "r", shape=self.shape, order=self.order))


@dataclass(frozen=True)
class _File:
    """A batch as one file per array, in a folder of its own."""

    arrays: dict[str, _Array]
    array_names: tuple[str, ...]
    sparse_width: int | None
    rows: int
    weight: float
    width: int
    entries: int

    @classmethod
    def write(cls, batch: Batch, parent: Path) -> Self:
        x, folder = batch.x, Path(tempfile.mkdtemp(dir=parent))
        arrays: dict[str, Any] = {"dense": x.dense, "groups": batch.groups, "ids": batch.ids, "weights": batch.weights}
        arrays |= {"raw": x.raw} | {str(number): array for number, array in enumerate(batch.arrays.values())}
        if x.sparse is not None:
            arrays |= {name: getattr(x.sparse, name) for name in _CSR}
        written = {name: _Array.write(array, folder / name) for name, array in arrays.items() if array is not None}
        sparse_width = None if x.sparse is None else x.sparse.shape[1]
        return cls(written, tuple(batch.arrays), sparse_width, len(x), batch.weight, x.width, x.entries)

    def read(self) -> Batch:
        """X is mapped. The rest is read, since it may outlive the pass and would keep its file mapped."""
        arrays, sparse = self.arrays, None
        if self.sparse_width is not None:
            sparse = csr_array(tuple(arrays[name].mapped() for name in _CSR), (self.rows, self.sparse_width))
        return Batch(
            Matrix(arrays["dense"].mapped(), sparse, arrays["raw"].mapped() if "raw" in arrays else None),
            arrays["groups"].read(),
            arrays["ids"].read(),
            arrays["weights"].read() if "weights" in arrays else None,
            {name: arrays[str(number)].read() for number, name in enumerate(self.array_names)},
        )
