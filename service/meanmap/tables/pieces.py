"""A file too large for one prediction, as tables that each read just as they would have within the whole.

The cells stay as they are written, so that the service reads them by the model's types. What only the whole file shows,
such as its decimal mark, is found in a first pass and goes with every piece.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
from pydantic import ValidationError

from meanmap.core.limits import Limits
from meanmap.core.names import match
from meanmap.core.problems import Refusal, pointer
from meanmap.tables.conventions import ColumnReader, column_readers, mixed
from meanmap.tables.formats import read_file
from meanmap.tables.formats.batches import RawBatch, batches
from meanmap.tables.formats.grid import rows_to_answer, warn_of_unanswered
from meanmap.tables.formats.scan import Scan
from meanmap.tables.options import ReadOptions

# The file is the caller's own, on the caller's machine.
_LIMITS = Limits(max_expanded_bytes=sys.maxsize, max_expansion_ratio=2**31, max_columns=2**24)


class Pieces:
    """`inputs` are the names of the model's inputs. A file that can't be read is refused before any piece is given."""

    def __init__(self, path: Path, options: Mapping[str, Any], inputs: Sequence[str]) -> None:
        self._path, self._inputs = path, inputs
        self._scan = Scan(_checked(options), _LIMITS, path.stat().st_size, expected=inputs)
        readers = self._survey()
        self.warnings = self._scan.notices
        self.query = self._conventions(readers)
        """The options to send with each piece."""

    def __iter__(self) -> Iterator[pa.Table]:
        for batch in self._batches(self._scan.again()):
            if batch.start < self.rows:
                yield pa.table({name: batch.take(name) for name in self._names})[: self.rows - batch.start]

    def _batches(self, scan: Scan) -> Iterator[RawBatch]:
        return batches(read_file(self._path, scan, self._path.suffix), scan)

    def _survey(self) -> dict[str, ColumnReader]:
        """Find the columns and the last row, and gather the inputs' votes."""
        scan, readers = self._scan, dict[str, ColumnReader]()
        self._names: dict[str, None] = {}  # JSON rows may bring a new key at any point
        self.rows = seen = 0
        for batch in self._batches(scan):
            self._names |= dict.fromkeys(batch.names)
            table = pa.table({name: batch.take(name) for name in self._names})
            readers = column_readers(self._names, scan.options) | readers
            for name in match(self._inputs, self._names).values():
                readers[name].rows = batch.start
                readers[name].read(table[name].chunk(0))
            if kept := rows_to_answer(table, scan):
                self.rows = seen + kept
            seen += len(table)
        if not seen:
            raise Refusal("no_rows", "The file has no data rows. Send at least one row below the header.")
        self.rows = self.rows or seen
        warn_of_unanswered(seen - self.rows, scan)
        return readers

    def _conventions(self, readers: Mapping[str, ColumnReader]) -> dict[str, str]:
        for name, reader in readers.items():
            if len(reader.order.votes) > 1 and not reader.order.fixed:
                raise mixed(name, reader.order, "date_order")
        options = self._scan.options
        marks = {name: reader.decimal.leader for name, reader in readers.items() if reader.decimal.leader}
        orders = {name: reader.order.leader for name, reader in readers.items() if reader.order.leader}
        found = {
            "separator": self._scan.read_as.separator,
            "decimal": options.decimal
            if isinstance(options.decimal, str)
            else _for_all_or_each(marks, options.decimal),
            "date_order": options.date_order if isinstance(options.date_order, str) else orders or None,
            "missing": options.missing,
            "bounds": options.bounds,
        }
        return {
            name: value if isinstance(value, str) else orjson.dumps(value).decode()
            for name, value in found.items()
            if value is not None
        }


def _for_all_or_each(marks: Mapping[str, str], by_user: object) -> object:
    """A column that shows no mark goes by the file's, if the file has just one."""
    shown = set(marks.values())
    return shown.pop() if len(shown) == 1 and not by_user else marks or None


def _checked(options: Mapping[str, Any]) -> ReadOptions:
    try:
        return ReadOptions.model_validate(options)
    except ValidationError as error:
        first = error.errors()[0]
        place = pointer("options", *first["loc"][:1])
        raise Refusal("invalid_request", f"At {place.pointer}: {first['msg'].rstrip('.')}.", place) from None
