"""The caller's data as tables. It goes through the reader of uploads, so that it gives the service's model."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from meanmap.core.cgroups import memory_limit
from meanmap.core.limits import Limits
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.validation_errors import validated
from meanmap.exchange.data import Data, as_file
from meanmap.exchange.values import plain
from meanmap.local.reporting import logged_stages
from meanmap.pipeline.runtime import MemoryLimit, Runtime
from meanmap.pipeline.sources import Asked
from meanmap.tables import Frame, ReadOptions, options_for_totals, read_table
from meanmap.tables.datasets import Datasets
from meanmap.tables.formats.svmlight import sparse_rows

LocalData: TypeAlias = Data | NDArray[Any] | Mapping[str, Any]  # a SciPy sparse matrix too

ROWS, TOTALS = "data", "totals"  # the names of the two tables that a call may be given
# The limits that protect a shared server are lifted. Those that catch a mistake, such as ids for labels, stay.
LIMITS = Limits(
    max_upload_bytes=sys.maxsize,
    max_expanded_bytes=sys.maxsize,
    max_expansion_ratio=2**31,
    max_workbook_bytes=sys.maxsize,
    max_body_bytes=sys.maxsize,
    max_columns=2**24,
    max_prediction_rows=sys.maxsize,
)

_SHARE_OF_MEMORY = 0.75  # as for a worker's jobs


class Workbench:
    """The tables of one call, and the room to work on them. A name that it was not given is a file's path."""

    def __init__(self, folder: Path, given: Mapping[str, LocalData | None], options: ReadOptions) -> None:
        self._given, self._frames = dict(given), dict[str, Frame]()
        self._options = {ROWS: options, TOTALS: options_for_totals(options)}
        self.datasets = Datasets(self._open, LIMITS)
        self.runtime = Runtime(
            folder=folder,
            memory_bytes=int(_SHARE_OF_MEMORY * memory_limit()),
            memory_limit=MemoryLimit(memory_limit(), "Or use a machine with more memory."),
            progress=logged_stages(),
        )
        self.warnings: list[Notice] = []

    def name(self, table: LocalData) -> str:
        """What a request should call a further table."""
        if isinstance(table, str | os.PathLike):
            return os.fspath(table)
        self._given[name := f"table {len(self._given)}"] = table
        return name

    def _open(self, name: str, place: Place) -> Frame:
        if name not in self._frames:
            data, options = self._given.get(name), self._options.get(name, ReadOptions())
            with as_file(tabular(name if data is None else data)) as path:
                folder = self.runtime.folder / f"table-{len(self._frames)}"
                upload = read_table(path, folder, options, LIMITS, path.name)
            self._frames[name] = Frame.of(upload)
            self.warnings += upload.warnings
        return self._frames[name]


@contextmanager
def workbench(
    data: LocalData | None, totals: LocalData | None = None, options: Mapping[str, Any] | None = None
) -> Iterator[Workbench]:
    with tempfile.TemporaryDirectory(prefix="meanmap-") as folder:
        yield Workbench(Path(folder), {ROWS: data, TOTALS: totals}, validated(ReadOptions, plain(options or {})))


def tabular(data: LocalData) -> Data:
    """Arrays get the column names that they would have in an uploaded .npy or .npz file."""
    if issparse(data):
        data = {"features": data}
    elif isinstance(data, np.ndarray):
        data = {name: data[name] for name in data.dtype.names} if data.dtype.names else {"column": as_matrix(data)}
    if not isinstance(data, Mapping):
        return data
    columns = [column for name, values in data.items() for column in _columns(str(name), values)]
    if len({len(values) for _, values in columns}) > 1:
        told = ", ".join(f"{quote(name)} has {np.shape(values)[0]:,}" for name, values in list(data.items())[:8])
        raise Refusal("ragged_row", f"The arrays differ in their number of rows: {told}. Give one table's arrays.")
    table: Data = pa.table([values for _, values in columns], names=[name for name, _ in columns])
    return table


def as_matrix(array: NDArray[Any]) -> NDArray[Any]:
    if array.ndim != 2:
        raise Refusal("wrong_shape", f"An array needs a row for each example, and this has the shape {array.shape}.")
    return array


def _columns(name: str, values: Any) -> list[tuple[str, pa.Array]]:
    if issparse(values):
        rows = csr_array(values, dtype=float, copy=True)
        rows.sum_duplicates()
        if not np.isfinite(rows.data).all():
            row = int(np.searchsorted(rows.indptr, np.isfinite(rows.data).argmin(), side="right")) - 1
            detail = f"Row {row} of the sparse matrix holds NaN or infinity. Give finite numbers."
            raise Refusal("invalid_sparse_row", detail, Place(row=row, column=name))
        return [(name, sparse_rows(rows.indptr, rows.indices, rows.data))]
    if np.ndim(values) == 0:
        raise TypeError(f"A dict needs an array for each name, and {name!r} has one value. Put a single row in a list.")
    if np.ndim(values) > 1:
        matrix = as_matrix(values if np.ma.isMaskedArray(values) else np.asarray(values))
        return [(f"{name}_{number}", _array(each)) for number, each in enumerate(matrix.T, 1)]
    return [(name, _array(values))]


def _array(values: Any) -> pa.Array:
    if np.ma.isMaskedArray(values):
        return pa.array(np.asarray(values), mask=np.ma.getmaskarray(values).copy(), from_pandas=True)
    return pa.array(values, from_pandas=True)


def unmasked(values: Any) -> Any:
    """With NaN for each masked cell, since NumPy's conversions drop a mask and keep what lies under it."""
    if not np.ma.is_masked(values) or not isinstance(values, np.ndarray):
        return values
    return np.ma.filled(values.astype(float if values.dtype.kind in "fiub" else object), np.nan)


class NamedMatrix(NamedTuple):
    name: str
    width: int
    sparse: bool

    def restate(self, data: LocalData) -> LocalData:
        """With the data's one matrix under this name, and as sparse or dense as this is."""
        if (given := matrix_of(data)) is None:
            return data
        if isinstance(data, Mapping) and self.name in data and (given.name != self.name or given.sparse == self.sparse):
            return data
        if given.width != self.width:
            raise Refusal("wrong_shape", f"The model was fitted to an array of {self.width:,} columns. Give as many.")
        arrays: dict[str, Any] = dict(data) if isinstance(data, Mapping) else {given.name: data}
        values = arrays.pop(given.name)
        if given.sparse != self.sparse:
            values = csr_array(unmasked(values)) if self.sparse else values.toarray()
        return {self.name: values} | arrays


def matrix_of(data: LocalData | None) -> NamedMatrix | None:
    """The data's one two-dimensional array, if it has exactly one."""
    named = data if isinstance(data, Mapping) else {"features" if issparse(data) else "column": data}
    arrays: dict[str, Any] = {
        name: each for name, each in named.items() if issparse(each) or isinstance(each, np.ndarray)
    }
    matrices = [NamedMatrix(name, each.shape[1], issparse(each)) for name, each in arrays.items() if each.ndim == 2]
    return matrices[0] if len(matrices) == 1 else None


def as_json(value: Any) -> Any:
    """Part of a request as the service would receive it: keys are text, and so are paths."""
    return json.loads(json.dumps(plain(value)))


def naming_totals(sources: Asked, totals: LocalData | None) -> Asked:
    """With its supervision pointing at the table of totals, if one was given."""
    if totals is None:
        return sources
    if (supervision := sources.supervision and sources.supervision.with_totals(TOTALS)) is None:
        detail = "Nothing uses `totals`. Describe that table in `supervision.totals`, and leave out `dataset` there."
        raise Refusal("unused_totals", detail, pointer("supervision", "totals"))
    return sources.model_copy(update={"supervision": supervision})
