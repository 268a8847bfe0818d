"""From a user's file to stored parts and their profile, in one pass and bounded memory.

Each part is typed by the evidence so far. If the end of the file overturns that (the only decimal comma is in the last
row, say), the file is read once more with what was learnt.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from meanmap.core.limits import Limits
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Place, Refusal, TooLarge
from meanmap.tables.cells import Cells
from meanmap.tables.conventions import ColumnReader, by_column, column_readers, mixed, settle_decimals, settle_orders
from meanmap.tables.formats import read_file
from meanmap.tables.formats.batches import RawBatch, batches
from meanmap.tables.formats.explode import exploded
from meanmap.tables.formats.json import tables_of_records
from meanmap.tables.formats.scan import Scan, out_of_memory
from meanmap.tables.options import ColumnType, DateOrder, Decimal, ReadAs, ReadOptions
from meanmap.tables.parts import Part, write_part
from meanmap.tables.profile import Column, Profile, level_budget
from meanmap.tables.spelling.dialect import dialect_of
from meanmap.tables.survey import survey
from meanmap.tables.wide import read_together

_MOST_NOTICES = 10  # of one code
_FAR_AHEAD = (date(2040, 1, 1) - date(1970, 1, 1)).days
_HOLED_LIST = re.compile(r"\[[-+.,\de\s]*+(?:null|nan|none)\b", re.IGNORECASE)
Choice = TypeVar("Choice", bound=str)


@dataclass(frozen=True)
class Written:
    """A dataset whose parts are files."""

    parts: list[Part]
    profile: Profile


@dataclass(frozen=True)
class Upload(Written):
    read_as: ReadAs
    warnings: tuple[Notice, ...]
    supervision: dict[str, Any] | None = None  # if the file is a whole JSON request


def read_table(source: Path, folder: Path, options: ReadOptions, limits: Limits, hint: str = "") -> Upload:
    """Read a file of any known format into parts in `folder`. `hint` is its name or content type."""
    size = source.stat().st_size
    if size > limits.max_upload_bytes:
        detail = f"The file is over {limits.max_upload_bytes:,} bytes. Upload it in pieces and join them with `concat`."
        raise TooLarge("upload_too_large", detail)
    return _ingest(lambda scan: read_file(source, scan, hint), folder, options, limits, size)


def read_records(rows: list[dict[str, Any]], folder: Path, options: ReadOptions, limits: Limits) -> Upload:
    return _ingest(lambda scan: exploded(tables_of_records(rows, scan), scan), folder, options, limits)


def write_tables(tables: Iterable[pa.Table], folder: Path, limits: Limits) -> Upload:
    """Store tables of our own making. They are read once, and nothing in them is questioned."""
    options = ReadOptions(decimal=".")
    with _Draft(folder, Scan(options, limits)) as draft:
        draft.fill(tables)
        upload = draft.upload({}, {})
    return Upload(upload.parts, upload.profile, ReadAs(), ())


def _ingest(
    read: Callable[[Scan], Iterator[pa.Table]], folder: Path, options: ReadOptions, limits: Limits, size: int = 0
) -> Upload:
    scan, names = Scan(options, limits, size), list[str]()
    decimals: dict[str, Decimal] = {}
    orders: dict[str, DateOrder] = {}
    while True:
        with _Draft(folder, scan, names, decimals, orders) as draft:
            try:
                draft.fill(read(scan))
            except MemoryError:
                raise out_of_memory() from None
            if draft.late_names:
                names = [*draft.readers, *draft.late_names]
            else:
                marks, sequences = draft.settle()
                if draft.agrees_with(marks, sequences):
                    draft.check()
                    return draft.upload(marks, sequences)
                decimals, orders = decimals | marks, orders | sequences
            scan = scan.again()


class _Draft:
    """One pass over the rows. Its parts are removed unless it ends in an upload."""

    def __init__(
        self,
        folder: Path,
        scan: Scan,
        names: Iterable[str] = (),
        decimals: Mapping[str, Decimal] | None = None,
        orders: Mapping[str, DateOrder] | None = None,
    ) -> None:
        self.folder, self.scan, self.names = folder, scan, list(names)
        self.learnt_decimals, self.learnt_orders = decimals or {}, orders or {}
        self.readers: dict[str, ColumnReader] = {}
        self.types: dict[str, ColumnType] = {}
        self.columns: dict[str, Column] = {}
        self.late_names: dict[str, None] = {}  # JSON rows may bring a new key at any point
        self.parts: list[Part] = []
        self._to_remove: list[Path] = []

    def __enter__(self) -> "_Draft":
        return self

    def __exit__(self, *_: object) -> None:
        for path in self._to_remove:
            path.unlink(missing_ok=True)

    def fill(self, tables: Iterable[pa.Table]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        stored: Future[None] | None = None
        # One batch is typed and written, its columns side by side, while the next is parsed.
        with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as threads, ThreadPoolExecutor(1) as background:
            for batch in batches(tables, self.scan, self.names):
                if not self.readers:
                    self._start(self.names or batch.names)
                self.late_names |= {name: None for name in batch.names if name not in self.readers}
                if stored:
                    stored.result()
                if not self.late_names:
                    stored = background.submit(self._store, batch, threads.map if batch.rows > 5000 else map)
            if stored:
                stored.result()
        if not self.parts and not self.late_names:
            raise Refusal("no_rows", "The table has no data rows. Send at least one row below the header.")
        self.columns = {
            name: column.changed(declared=self._declared(name, column), quoted=name in self.scan.quoted)
            for name, column in self.columns.items()
            if name not in self.scan.unnamed or column.blanks < column.rows  # such as after a trailing separator
        }

    def _declared(self, name: str, column: Column) -> ColumnType | None:
        misread = name in self.scan.categories and column.type in ("number", "date", "text")
        return self.types.get(name, "category" if misread else None)

    def _start(self, names: list[str]) -> None:
        self.readers = column_readers(names, self.scan.options)
        self.types = by_column(self.scan.options.types, names, "types")
        for name, reader in self.readers.items():
            reader.decimal.learnt, reader.order.learnt = self.learnt_decimals.get(name), self.learnt_orders.get(name)

    def _store(self, batch: RawBatch, run: Callable[..., Iterable[Cells]]) -> None:
        budget = level_budget(len(self.readers))
        untyped = {name: reader for name, reader in self.readers.items() if name not in self.types}
        together = read_together(batch, untyped, budget)

        def alone(name: str) -> tuple[Cells, Column]:
            cells = self.readers[name].read(batch.take(name))
            return cells, survey(name, cells, budget, as_levels=self.types.get(name) in ("category", "text"))

        def read(name: str) -> Cells:
            cells, column = together.get(name) or alone(name)
            self.columns[name] = self.columns[name].followed_by(column, budget) if name in self.columns else column
            return cells

        columns = dict(zip(self.readers, run(read, self.readers), strict=True))
        self.columns = {name: self.columns[name] for name in self.readers}
        self._to_remove.append(path := self.folder / f"part-{len(self.parts):06}.arrow")
        self.parts.append(write_part(path, columns))

    def settle(self) -> tuple[dict[str, Decimal], dict[str, DateOrder]]:
        numeric, dated = {}, {}
        for name, column in self.columns.items():
            decimal, order = self.readers[name].decimal, self.readers[name].order
            if column.type == "number":
                numeric[name] = decimal
            elif not column.declared and 0 < column.misfits("number") <= decimal.outvoted:
                # It would be numeric but for cells that only the other mark can read.
                if not decimal.fixed:
                    raise mixed(name, decimal, "decimal")
                raise column.refuse_as("number", "Check the option `decimal`; it can also be set by column.")
            if column.type == "date" or (not column.declared and 0 < column.misfits("date") <= order.votes.total()):
                dated[name] = order
                if order.fixed and column.type != "date":
                    raise column.refuse_as("date", "Check the option `date_order`; it can also be set by column.")
        decimals, notices = settle_decimals(numeric, self.scan.read_as, {})
        self.scan.notices += notices
        return decimals, settle_orders(dated, {})

    def agrees_with(self, decimals: Mapping[str, Decimal], orders: Mapping[str, DateOrder]) -> bool:
        """Whether every part was stored by the conventions that were settled in the end, or by ones learnt before."""
        return all(
            self.readers[name].decimal.used <= {mark} or name in self.learnt_decimals for name, mark in decimals.items()
        ) and all(
            self.readers[name].order.used <= {order} or name in self.learnt_orders for name, order in orders.items()
        )

    def check(self) -> None:
        if not self.columns:
            raise Refusal("no_rows", "The table has no values. Send at least one row below the header.")
        notices: list[Notice] = []
        for column in self.columns.values():
            if column.declared and not column.holds(column.declared):
                raise column.refuse_as(column.declared, "Give it another type in the option `types`.")
            if column.declared or column.name in self.scan.declared_images:
                column.check_images()
            if column.vectors and column.vectors.count < column.lists and _is_meant_as_vectors(column):
                raise _ragged(column)
            if column.vectors:
                self.scan.check_width(len(column.vectors.means))
            notices += stray_notices(column, column.type) + _century_notices(column) + _broken_image_notices(column)
            notices += _holed_notices(column)
            if column.type == "number":
                notices += self.readers[column.name].bounds.notices(column.name)
            if column.type == "category" and column.levels:
                notices += column.levels.notices(column.name)
        self.scan.notices += at_most(notices)

    def upload(self, decimals: Mapping[str, Decimal], orders: Mapping[str, DateOrder]) -> Upload:
        columns = []
        for name, column in self.columns.items():
            poll = self.readers[name].decimal
            decimal = decimals.get(name) or poll.current or "."
            dialect = dialect_of(decimal, orders.get(name), self.readers[name].missing)
            # Dates whose order was never settled must not be read as dates later on.
            dates = None if self.readers[name].order.used and name not in orders else column.dates
            columns.append(column.changed(dialect=dialect, one_dialect=poll.used <= {decimal}, dates=dates))
        read_as = self.scan.read_as
        read_as.decimal = _one_or_each(decimals) or ("." if read_as.format == "csv" else None)
        read_as.date_order = _one_or_each(orders)
        read_as.missing = sorted({cell for column in columns for cell in _gaps_met(column)})[:50]
        self._to_remove = []
        profile = Profile(rows=sum(part.rows for part in self.parts), columns=columns)
        return Upload(self.parts, profile, read_as, tuple(self.scan.notices), self.scan.supervision)


def _one_or_each(settled: Mapping[str, Choice]) -> Choice | dict[str, Choice] | None:
    return dict(settled) if len(set(settled.values())) > 1 else next(iter(settled.values()), None)


def _gaps_met(column: Column) -> list[str]:
    gaps = column.dialect.gaps(among_values=column.moments(column.type) is not None)
    return [cell for cell in column.gap_spellings if cell.lower() in gaps]


def _is_meant_as_vectors(column: Column) -> bool:
    """Lists of whole numbers that often differ in length are ids, not measurements."""
    return column.type == "vector" or not (column.declared or (column.vectors and column.vectors.whole))


def _century_notices(column: Column) -> list[Notice]:
    cell = next(iter(column.strays.get("number", ())), "")
    if column.type != "date" or not column.dates or column.dates.high < _FAR_AHEAD or re.search(r"\d{4}", cell):
        return []
    detail = (
        f"Column {quote(column.name)} has years of two digits, as in {quote(cell)}, and those up to 68 were read as "
        "20xx. If some are 19xx, write the years in full."
    )
    return [Notice(code="century_assumed", detail=detail)]


def _broken_image_notices(column: Column) -> list[Notice]:
    """Nobody said that these bytes are images, and a model of the other columns does not need them."""
    if not column.images or not column.images.broken:
        return []
    cause, row = next(iter(column.strays["image"].items()))
    detail = (
        f"Column {quote(column.name)} holds images, of which {column.images.broken:,} cannot be read: the one in row "
        f"{row} {cause}. No model can use this column until those are replaced or left out."
    )
    return [Notice(code="invalid_image", detail=detail)]


def _holed_notices(column: Column) -> list[Notice]:
    """For lists of measurements of which so many lack a number that they are no vectors."""
    if column.declared or column.type not in ("category", "text"):
        return []
    cells = [*column.strays.get("number", ()), *column.strays.get("vector", ())]
    if not (holed := [cell for cell in cells if _HOLED_LIST.match(cell)]):
        return []
    detail = (
        f"Column {quote(column.name)} is read as type {column.type} and not as vectors, because lists such as "
        f"{quote(holed[0])} lack a number. Fill them in, or give each place a column of its own."
    )
    return [Notice(code="incomplete_vectors", detail=detail)]


def _ragged(column: Column) -> Refusal:
    cell, row = next(iter(column.strays.get("vector", {}).items()), (None, None))
    example = "" if cell is None else f", as in row {row}: {quote(cell)}"
    detail = (
        f"The vectors in column {quote(column.name)} differ in length or lack a number{example}. "
        'Make them whole and equally long, or set the column to "text" in the option `types`.'
    )
    return Refusal("ragged_vector", detail, Place(row=row, column=column.name))


def stray_notices(column: Column, kind: ColumnType) -> list[Notice]:
    if column.moments(kind) is None or not (count := column.misfits(kind)):
        return []
    examples = ", ".join(f"{quote(cell)} in row {row}" for cell, row in column.strays.get(kind, {}).items())
    detail = (
        f"Column {quote(column.name)} is read as type {kind}, and {count:,} of its cells as missing because they hold "
        f"no {kind}{': ' if examples else ''}{examples}. Correct them, list them in the option `missing`, or make the "
        "column a category with `types`."
    )
    if count == 1 and 0 in column.strays.get(kind, {}).values():
        detail += " If that row is a second header, skip it with the option `data_row`."
    return [Notice(code="stray_values", detail=detail)]


def at_most(notices: Iterable[Notice]) -> list[Notice]:
    """The first few of each code, and a count of the rest."""
    by_code: dict[str, list[Notice]] = {}
    for notice in notices:
        by_code.setdefault(notice.code, []).append(notice)
    kept = []
    for code, found in by_code.items():
        kept += found[:_MOST_NOTICES]
        if len(found) > _MOST_NOTICES:
            kept.append(Notice(code=code, detail=f"The same goes for {len(found) - _MOST_NOTICES:,} more columns."))
    return kept
