"""The three forms in which rows may be given: a path, a data frame, or a dict for each row.

pyarrow is imported only when a frame or a file needs it, and pandas never.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

from meanmap.exchange.values import plain

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_ROWS = 65_536
_DECLARED_CATEGORY = b"meanmap.category"  # in a field's metadata, where `tables.formats.columnar` looks for it


@runtime_checkable
class Frame(Protocol):
    """A pandas or Polars DataFrame, an Arrow table, or anything else that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Data: TypeAlias = str | os.PathLike[str] | Frame | Iterable[Mapping[str, Any]]


def is_frame(data: object) -> bool:
    return isinstance(data, Frame) or hasattr(data, "iloc")


def with_tables_named(supervision: Mapping[str, Any], name: Callable[[Any], str]) -> dict[str, Any]:
    """Each table that the supervision holds as a `dataset`, such as a report, is replaced by what `name` calls it."""

    def named(part: Any) -> Any:
        table = part.get("dataset") if isinstance(part, Mapping) else None
        records = isinstance(table, list) and all(isinstance(row, Mapping) for row in table)
        is_table = records or is_frame(table) or isinstance(table, str | os.PathLike) or hasattr(table, "id")
        return {**part, "dataset": name(table)} if is_table else part

    return {
        field: list(map(named, value)) if isinstance(value, list | tuple) else named(value)
        for field, value in supervision.items()
    }


@contextmanager
def as_file(data: Data) -> Iterator[Path]:
    """A file on disk, so that it can be streamed, and read again for a retry. A pipe is therefore copied."""
    given = Path(data) if isinstance(data, str | os.PathLike) else None
    if given and given.is_file():
        yield given
        return
    with tempfile.TemporaryDirectory(prefix="meanmap-") as folder:
        with (path := Path(folder, "rows")).open("wb") as file:
            if given:
                with given.open("rb") as source:
                    shutil.copyfileobj(source, file)
            elif is_frame(data):
                write_arrow(as_table(data), file)
            else:
                _write_json(as_rows(data), file)
        yield path


def as_rows(data: Any) -> Iterator[Mapping[str, Any]]:
    for row in data if isinstance(data, Iterable) else [data]:
        if not isinstance(row, Mapping):
            given = f"a {type(data).__name__}" + ("" if isinstance(data, Mapping) else f" of {type(row).__name__}")
            raise TypeError(f"Give a path, a DataFrame, or a list with a dict for each row, and not {given}.")
        yield row


def as_table(frame: Any) -> "pa.Table":
    """Of a pandas index, the levels that have a name become columns."""
    import pyarrow as pa

    if not hasattr(frame, "iloc"):
        return pa.table(frame)
    frame = frame.to_frame() if frame.ndim == 1 else frame
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    return pa.table([_column(series) for _, series in frame.items()], names=[str(name) for name in frame.columns])


def _column(series: Any) -> "pa.Array":
    """Text where Arrow has no plain type for it: mixed values, intervals, periods."""
    import pyarrow as pa

    try:
        values = pa.array(series, from_pandas=True)
        if not isinstance(getattr(values.type, "value_type", values.type), pa.ExtensionType):
            return values
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array(
        [None if gap else str(value) for value, gap in zip(series, series.isna(), strict=True)], pa.string()
    )


def write_arrow(table: "pa.Table", file: IO[bytes]) -> None:
    import pyarrow as pa

    # A dictionary in a file may be mere compression. In a frame it is a category that the caller declared.
    mark = {_DECLARED_CATEGORY: b"true"}
    fields = [each.with_metadata(mark) if pa.types.is_dictionary(each.type) else each for each in table.schema]
    table = pa.Table.from_arrays(table.columns, schema=pa.schema(fields, table.schema.metadata))
    with pa.ipc.new_file(file, table.schema, options=pa.ipc.IpcWriteOptions(unify_dictionaries=True)) as writer:
        writer.write_table(table, max_chunksize=_BATCH_ROWS)


def _write_json(rows: Iterable[Mapping[str, Any]], file: IO[bytes]) -> None:
    file.write(b"[")
    for number, row in enumerate(rows):
        file.write((b",\n" if number else b"") + json.dumps(plain(row)).encode())
    file.write(b"]")
