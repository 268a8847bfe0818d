"""Settling what text alone leaves open: whether 1.234 is a thousand, and whether 01/02 is in January.

Cells that can be read one way only are votes. A column goes by its own votes, then by the file's, then by custom; if
nothing decides, the file is refused with the option that would.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.matrix import Floats, Mask
from meanmap.core.names import listing, match, quote, suggestion
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.tables.bounds import Bounds
from meanmap.tables.cells import Cells
from meanmap.tables.options import DateOrder, Decimal, ReadAs, ReadOptions
from meanmap.tables.parts import pack_numbers, pack_spellings
from meanmap.tables.spelling.dates import read_dates
from meanmap.tables.spelling.dialect import Dialect, dialect_of
from meanmap.tables.spelling.numbers import (
    read_numbers,
    read_plain_numbers,
    read_plain_with_comma,
    unusually_spelt,
    usable,
    with_sure_point,
)
from meanmap.tables.spelling.strings import matches, raw_bytes

Choice = TypeVar("Choice", bound=str)
Setting = TypeVar("Setting")


@dataclass
class Poll(Generic[Choice]):
    """The evidence of one column on one question."""

    fixed: Choice | None = None  # by the user
    learnt: Choice | None = None  # in an earlier pass over the file
    votes: Counter[Choice] = field(default_factory=Counter)
    examples: dict[Choice | None, tuple[int, str]] = field(default_factory=dict)  # under None: a cell open to both
    used: set[Choice] = field(default_factory=set)  # the readings by which rows have been stored

    @property
    def leader(self) -> Choice | None:
        return self.fixed or (max(self.votes, key=self.votes.__getitem__) if self.votes else None)

    @property
    def current(self) -> Choice | None:
        return self.learnt or self.leader

    @property
    def outvoted(self) -> int:
        """How many cells only the other reading can read."""
        return sum(votes for choice, votes in self.votes.items() if choice != self.leader)

    def count(self, readings: Mapping[Choice, Floats], cells: Cells, start: int) -> bool:
        """Add the votes of two readings of the distinct cells. Returns whether they differ at all."""
        (one, first), (other, second) = readings.items()
        gaps = np.isnan(first), np.isnan(second)
        sides: dict[Choice | None, Mask] = {one: gaps[1] & ~gaps[0], other: gaps[0] & ~gaps[1]}
        sides[None] = ~gaps[0] & ~gaps[1] & (first != second)
        for choice, side in sides.items():
            if side.any():
                rows = side[cells.codes]
                self.examples.setdefault(choice, (start + int(rows.argmax()), cells.cell(int(rows.argmax()))))
                if choice is not None:
                    self.votes[choice] += int(rows.sum())
        return any(side.any() for side in sides.values())

    def choose(self, otherwise: Choice) -> Choice:
        self.used.add(choice := self.current or otherwise)
        return choice


@dataclass
class ColumnReader:
    """Types a column part by part, by the best reading so far, and keeps the evidence."""

    missing: tuple[str, ...] | None
    decimal: Poll[Decimal]
    order: Poll[DateOrder]
    bounds: Bounds
    rows: int = 0

    def read(self, values: pa.Array) -> Cells:
        cells = self._read_text(values) if pa.types.is_string(values.type) else self._read_typed(values)
        self.rows += len(values)
        return cells

    def dialect(self) -> Dialect:
        order = self.order.current or next(iter(self.order.used), None)
        return dialect_of(self.decimal.current or ".", order, self.missing)

    def _read_typed(self, values: pa.Array) -> Cells:
        dialect = dialect_of(".", None, self.missing)
        if not pa.types.is_floating(values.type):
            return Cells(values, None, dialect)
        given = values.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
        numbers = usable(given)
        if numbers is given:
            return Cells(values, None, dialect)
        too_large = np.isnan(numbers) & ~np.isnan(given)
        spellings = pack_spellings(values.cast(pa.string()), too_large) if too_large.any() else None
        return Cells(pc.if_else(np.isnan(numbers), None, values), spellings, dialect)

    def _read_text(self, text: pa.Array) -> Cells:
        numbers = read_plain_numbers(text)
        if numbers is not None and self._reads_plainly(text):
            return Cells(pack_numbers(numbers), pack_spellings(text, unusually_spelt(text, numbers)), self.dialect())

        if (
            self.decimal.current == ","
            and self.decimal.votes[","]
            and (numbers := read_plain_with_comma(text)) is not None
        ):
            self.decimal.votes[self.decimal.choose(",")] += len(text)
            return Cells(pack_numbers(numbers), pack_spellings(text, np.ones(len(text), bool)), self.dialect())

        cells = Cells(text, None, self.dialect())
        unsigned = self.bounds.without_signs(cells, self.rows)
        distinct = cells.distinct if unsigned is None else unsigned
        readings: dict[Decimal, Floats] = {".": read_numbers(distinct, ".")}
        data = raw_bytes(distinct)[1]
        marked = ((data == ord(".")) | (data == ord(",")) | (data > 127)).any()
        readings[","] = read_numbers(distinct, ",") if marked else readings["."]
        numbers = readings[self.decimal.choose(".") if self.decimal.count(readings, cells, self.rows) else "."]
        if matches(cells.distinct, r"^\D{0,11}\d\d?[-/.] ?\d\d?[-/.] ?\d\d").any():
            orders: tuple[DateOrder, ...] = ("day_first", "month_first")
            if self.order.count({order: read_dates(cells.distinct, order) for order in orders}, cells, self.rows):
                self.order.choose("day_first")

        numbers = numbers[cells.codes]
        text_is_smaller = 2 * len(distinct) <= len(text) or np.isnan(numbers).mean() > 0.5
        if text_is_smaller and unsigned is None:  # text alone would not say how a bound was read
            return Cells(cells.coded, None, self.dialect())
        return Cells(pack_numbers(numbers), pack_spellings(text, np.ones(len(text), bool)), self.dialect())

    def _reads_plainly(self, text: pa.Array) -> bool:
        """Whether plain numbers may stand as read. If their points could mark thousands, they need a closer look."""

        def first_sure() -> tuple[int, str] | None:
            for cells in (text[:64], text):
                if (sure := with_sure_point(cells)).any():
                    return int(sure.argmax()), cells[int(sure.argmax())].as_py()
            return None

        return not (raw_bytes(text)[1] == ord(".")).any() or self.accepts_points(len(text), first_sure)

    def accepts_points(self, rows: int, first_sure: Callable[[], tuple[int, str] | None]) -> bool:
        """Vote for the decimal point in the next rows, if an earlier cell or one of theirs leaves no doubt of it."""
        if self.decimal.current == ",":
            return False
        if "." not in self.decimal.votes:
            if (sure := first_sure()) is None:
                return False
            self.decimal.examples["."] = (self.rows + sure[0], sure[1])
        self.decimal.votes["."] += rows
        self.decimal.used.add(".")
        return True


def by_column(setting: Setting | dict[str, Setting] | None, names: Collection[str], option: str) -> dict[str, Setting]:
    """An option that is given for the file or by column, under the file's own column names."""
    if not isinstance(setting, dict):
        return {} if setting is None else dict.fromkeys(names, setting)
    own = match(setting, names)
    for name in setting:
        if name not in own:
            detail = f"The option `{option}` names {quote(name)}, which is not a column. {suggestion(name, names)}"
            raise Refusal("unknown_column", detail, pointer("options", option, name))
    return {own[name]: value for name, value in setting.items()}


def column_readers(names: Collection[str], options: ReadOptions) -> dict[str, ColumnReader]:
    decimals: dict[str, Decimal] = by_column(options.decimal, names, "decimal")
    orders: dict[str, DateOrder] = by_column(options.date_order, names, "date_order")
    gaps: dict[str, tuple[str, ...]] = by_column(options.missing, names, "missing")
    bounds: dict[str, bool] = by_column(options.bounds, names, "bounds")
    return {
        name: ColumnReader(gaps.get(name), Poll(decimals.get(name)), Poll(orders.get(name)), Bounds(bounds.get(name)))
        for name in names
    }


def settle_decimals(
    polls: Mapping[str, Poll[Decimal]], read_as: ReadAs, known: Mapping[str, Decimal]
) -> tuple[dict[str, Decimal], list[Notice]]:
    """The mark of each numeric column in which it matters. `known` has the marks that a model was trained with."""
    shown = {poll.leader for poll in polls.values() if poll.votes}
    settled: dict[str, Decimal] = {}
    assumed = []
    for name, poll in polls.items():
        if poll.leader and (poll.votes or poll.used):
            settled[name] = poll.leader
        elif None in poll.examples:
            row, cell = poll.examples[None]
            mark, sure = _open_mark(cell, shown, read_as.separator, known.get(name))
            if mark is None:
                detail = (
                    f"Column {quote(name)} holds {quote(cell)} in row {row}, and nothing shows whether its mark is for "
                    'decimals or for thousands. Set the option `decimal` to "." or ",".'
                )
                raise Refusal("ambiguous_decimal", detail, Place(row=row, column=name))
            settled[name] = mark
            assumed += [] if sure else [name]
    if assumed:
        cell, mark = polls[assumed[0]].examples[None][1], settled[assumed[0]]
        remedy = f'set the option `decimal` to "{"," if mark == "." else "."}"'
        return settled, [assumed_decimal(cell, [name for name in assumed if settled[name] == mark], mark, remedy)]
    commas = [name for name, mark in settled.items() if mark == "," and not polls[name].fixed]
    if not commas or len(shown) < 2:
        return settled, []
    detail = (
        f"The commas in {listing(commas)} were read as decimal marks, though other columns have decimal points. "
        "If that is wrong, set the option `decimal` or `types`."
    )
    return settled, [Notice(code="decimal_assumed", detail=detail)]


def _open_mark(
    cell: str, shown: Collection[Decimal | None], separator: str | None, trained: Decimal | None
) -> tuple[Decimal | None, bool]:
    """The decimal mark for a column of cells like 1.234 or 1,234, and whether it is sure enough to go unreported."""
    has_point = "," not in cell
    # Programs write decimals so, and a stray "1,2" elsewhere is weak evidence that this point marks thousands.
    as_programs_write = has_point and separator in (",", None)
    if len(shown) == 1:
        return (",", not as_programs_write) if "," in shown else (".", True)
    if as_programs_write and trained == ",":
        return "." if separator else ",", False
    if trained == "," or (trained and has_point):
        return trained, True
    commas_mark_thousands = separator == "," or (trained and separator is None)
    if not shown and (commas_mark_thousands or (has_point and separator != ";")):
        return ".", as_programs_write
    return None, False


def assumed_decimal(cell: str, names: Collection[str], mark: Decimal, remedy: str) -> Notice:
    marks = "point and commas" if mark == "." else "comma and points"
    detail = (
        f"Values such as {quote(cell)} in {listing(names)} were read with a decimal {marks} for thousands. "
        f"If that is wrong, {remedy}."
    )
    return Notice(code="decimal_assumed", detail=detail)


def settle_orders(polls: Mapping[str, Poll[DateOrder]], known: Mapping[str, DateOrder]) -> dict[str, DateOrder]:
    """The order of day and month in each date column in which it matters."""
    shown = {poll.leader for poll in polls.values() if poll.votes}
    if any(poll.votes and known.get(name, poll.leader) != poll.leader for name, poll in polls.items()):
        known = {}  # this file is not written as the training file was
    settled: dict[str, DateOrder] = {}
    for name, poll in polls.items():
        if len(poll.votes) > 1 and not poll.fixed:
            raise mixed(name, poll, "date_order")
        if poll.leader and poll.used:
            settled[name] = poll.leader
        elif None in poll.examples:
            row, cell = poll.examples[None]
            sole = next(iter(shown)) if len(shown) == 1 else None
            order = known.get(name) or ("day_first" if is_dotted(cell) else sole)
            if order is None:
                detail = (
                    f"Column {quote(name)} holds {quote(cell)} in row {row}, and no date shows whether the day or the "
                    'month comes first. Set the option `date_order` to "day_first" or "month_first".'
                )
                raise Refusal("ambiguous_date", detail, Place(row=row, column=name))
            settled[name] = order
    return settled


def is_dotted(date: str) -> bool:
    """Such a date starts with its day: no country writes month.day.year."""
    return date.split(":", 1)[0].count(".") >= 2


def mixed(name: str, poll: Poll[Choice], option: str) -> Refusal:
    examples = [example for choice, example in poll.examples.items() if choice]
    told = " and ".join(f"{quote(cell)} in row {row}" for row, cell in examples)
    detail = (
        f"Column {quote(name)} is written in two ways: {told}. Write it in one, or set the option `{option}`, or make "
        "it a category with `types`."
    )
    return Refusal("mixed_spellings", detail, *(Place(row=row, column=name) for row, _ in examples))


def options_for_totals(options: ReadOptions) -> ReadOptions:
    """How to read the table of totals that comes with the rows.

    The rows' marks for a missing value hold there too, but not their numeric codes: 0 or 99 may be a count. A count
    such as `10+` is not taken for 10.
    """
    stated: dict[str, object] = {"bounds": False}
    theirs = options.missing if isinstance(options.missing, tuple) else ()
    if marks := [mark for mark in theirs if not Dialect(missing=(mark,)).sentinels]:
        stated["missing"] = (*sorted(Dialect().gaps(among_values=True)), *marks)
    own = options.totals.model_dump(exclude_none=True) if options.totals else {}
    return ReadOptions().model_copy(update=stated | own)
