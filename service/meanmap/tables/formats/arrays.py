"""NumPy's .npy and .npz, streamed by rows. Nothing is ever unpickled.

A lone matrix gives `column_1`, `column_2`, ...; a structured array gives its fields. In an .npz each array gives
columns under its own name (`y`; `X_1`, `X_2`), and a SciPy CSR matrix gives the sparse column `features`.
"""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import NDArray

from meanmap.core.names import quote
from meanmap.core.problems import Place, Refusal, TooLarge
from meanmap.tables.formats.scan import Scan, unreadable, unsupported
from meanmap.tables.formats.svmlight import first_unusable, sparse_rows, unusable_entry
from meanmap.tables.formats.text import DAMAGE
from meanmap.tables.parts import PART_BYTES

MAGIC = b"\x93NUMPY"
_CSR = {"data", "indices", "indptr", "shape", "format"}


class _Array:
    """An array in a file, read some rows at a time."""

    def __init__(self, file: IO[bytes], scan: Scan) -> None:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, by_column, self.dtype = read_header(file)
        if self.dtype.hasobject:
            raise unsupported(
                "an array of Python objects, which needs pickle", "Save numbers or text, or send Parquet."
            )
        if min(shape, default=0) < 0 or not self.dtype.itemsize:
            raise ValueError("its header makes no sense")
        self.file, self.scan, self.shape = file, scan, shape or (1,)
        self.rows, self.width = self.shape[0], math.prod(self.shape[1:])
        self.row_bytes = max(self.width, 1) * self.dtype.itemsize
        scan.check_width(self.width)
        scan.spend(self.rows * self.row_bytes)
        self.held: NDArray[Any] | None = None
        if by_column and self.width > 1:
            if self.rows * self.row_bytes > scan.limits.max_workbook_bytes:
                detail = (
                    "This array is in Fortran order and too large to transpose. Save numpy.ascontiguousarray of it."
                )
                raise TooLarge("expanded_too_large", detail)
            self.held = self._read(self.rows).reshape(self.shape, order="F")

    def _read(self, rows: int) -> NDArray[Any]:
        size = rows * self.width
        return np.frombuffer(self.file.read(size * self.dtype.itemsize), self.dtype, size)

    def take(self, rows: int) -> NDArray[Any]:
        """The next rows, of shape (rows, width)."""
        if self.held is None:
            taken = self._read(rows)
        else:
            taken, self.held = self.held[:rows], self.held[rows:]
        return taken.reshape(rows, self.width).astype(self.dtype.newbyteorder("="), copy=False)

    def columns(self, name: str, rows: int) -> list[tuple[str, pa.Array]]:
        taken = self.take(rows)
        if self.dtype.names and self.width == 1:
            fields = {field: taken[field][:, 0] for field in self.dtype.names}
            return [(field, pa.array(values if values.ndim == 1 else list(values))) for field, values in fields.items()]
        names = [name] if name and self.width == 1 else [f"{name or 'column'}_{n + 1}" for n in range(self.width)]
        return list(zip(names, map(pa.array, np.ascontiguousarray(taken.T)), strict=True))


@contextmanager
def _reading(scan: Scan) -> Iterator[None]:
    scan.read_as.format = "numpy"
    try:
        yield
    except (*DAMAGE, OSError, ValueError, TypeError, SyntaxError, TokenError) as error:
        raise unreadable("NumPy file", error) from None


def read_npy(file: IO[bytes], scan: Scan) -> Iterator[pa.Table]:
    with _reading(scan):
        yield from _tables({"": _Array(file, scan)}, {}, scan)


def read_npz(archive: zipfile.ZipFile, scan: Scan) -> Iterator[pa.Table]:
    with _reading(scan):
        scan.check_width(len(archive.namelist()))
        arrays = {name.removesuffix(".npy"): _Array(archive.open(name), scan) for name in archive.namelist()}
        sparse = {}
        if arrays.keys() >= _CSR:
            sparse = {name: arrays.pop(name) for name in _CSR}
            arrays.pop("_is_array", None)
            if sparse["format"].take(1)[0, 0] not in (b"csr", "csr"):
                raise unsupported("a sparse matrix that is not in CSR form", "Save its .tocsr().")
        yield from _tables(arrays, sparse, scan)


def _tables(arrays: dict[str, _Array], sparse: dict[str, _Array], scan: Scan) -> Iterator[pa.Table]:
    lengths = {name: array.rows for name, array in arrays.items()}
    row_bytes = sum(array.row_bytes for array in arrays.values())
    if sparse:
        lengths["features"] = sparse["indptr"].rows - 1
        row_bytes += 16 + 16 * sparse["data"].rows // sparse["indptr"].rows
        offsets = sparse["indptr"].take(1)[0].astype(np.int64)
    if len(set(lengths.values())) > 1:
        told = ", ".join(f"{quote(name)} has {rows:,}" for name, rows in list(lengths.items())[:8])
        raise Refusal("ragged_row", f"The arrays differ in their number of rows: {told}. Save one table's arrays.")
    total, step = max(lengths.values()), max(1, PART_BYTES // 2 // row_bytes)
    for start in range(0, total, step):
        rows = min(step, total - start)
        columns = [column for name, array in arrays.items() for column in array.columns(name, rows)]
        if sparse:
            offsets = np.concatenate([offsets[-1:], sparse["indptr"].take(rows)[:, 0].astype(np.int64)])
            columns.append(("features", _sparse_rows(offsets - offsets[0], sparse, start, scan)))
        yield pa.table([values for _, values in columns], names=scan.name_columns(name for name, _ in columns))


def _sparse_rows(offsets: NDArray[np.int64], sparse: dict[str, _Array], start: int, scan: Scan) -> pa.Array:
    if (np.diff(offsets) < 0).any() or offsets[-1] > sparse["data"].rows:
        raise ValueError("its row offsets are out of order")
    indices = sparse["indices"].take(int(offsets[-1]))[:, 0].astype(np.int64)
    values = sparse["data"].take(int(offsets[-1]))[:, 0].astype(float)
    if (entry := first_unusable(offsets, indices, values, scan)) is not None:
        row = start + int(np.searchsorted(offsets, entry, side="right")) - 1
        raise Refusal("invalid_sparse_row", f"Row {row} {unusable_entry(scan)}. Correct it.", Place(row=row))
    return sparse_rows(offsets, indices, values)
