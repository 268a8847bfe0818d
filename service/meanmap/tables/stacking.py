"""A wide table, with a column of people for each group, seen as a long one: a weighted row for each row and group."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pyarrow as pa

from meanmap.core.matrix import Floats, Mask
from meanmap.core.names import match, quote
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.core.tally import Reading
from meanmap.tables.cells import Cells
from meanmap.tables.frame import Frame
from meanmap.tables.parts import columns_of, open_part, part_in_memory
from meanmap.tables.profile import MOST_LEVELS, Column, Profile
from meanmap.tables.spelling.dialect import Dialect
from meanmap.tables.survey import survey
from meanmap.tables.weights import LARGEST_WEIGHT, WeightColumn

ROW_NUMBER = "row"  # a key that any wide table has
_ROUNDING, _MOST_ROUNDING = 0.005, 0.05  # of a share written with two decimals, and of their sum
_SLACK = 1e-6
_CELLS_OF_A_SMALL_PART = 2**22


@dataclass(frozen=True)
class Stacking:
    """Which columns of a wide table count people, and what the long table calls them."""

    name: str  # of the column of groups
    place: Place
    groups: dict[str, Reading]  # the column of each
    shares: bool  # whether those hold shares of `size`, and not counts
    size: Reading | None
    rest: str | None  # the group of those in `size` who are in no other
    key: list[Reading]
    outcomes: list[Reading]  # columns that can never be features

    @property
    def labels(self) -> list[str]:
        return [*self.groups, *([] if self.rest is None else [self.rest])]

    @property
    def readings(self) -> list[Reading]:
        return [*self.groups.values(), *([self.size] if self.size else [])]


def stack(frame: Frame, stacking: Stacking) -> tuple[Frame, WeightColumn]:
    """The long table and its weights. It has every column of the wide one, and its parts are made when fetched."""
    profile, groups = frame.profile, len(stacking.labels)
    _check_columns(profile, stacking)
    weight = "people"
    while match([weight], [*profile.by_name, stacking.name]):
        weight += "_"
    numbered = any(each.column == ROW_NUMBER for each in stacking.key) and not match([ROW_NUMBER], profile.by_name)
    maker = _PartMaker(stacking, list(profile.by_name), weight, numbered)

    parts, part_rows, surveys, empty = list[Callable[[], pa.Buffer]](), [], [], 0
    for fetch, rows, first_row in zip(frame.parts, frame.part_rows, frame.first_rows, strict=True):
        # No long part is much larger than the wide one that it comes from.
        step = max(math.ceil(rows / groups), _CELLS_OF_A_SMALL_PART // (groups * len(profile.columns)))
        table = open_part(fetch())
        for start in range(0, rows, step):
            piece = table.slice(start, step)
            added, gaps = maker.new_columns(piece, first_row + start)
            surveys.append([survey(name, cells, 2 * MOST_LEVELS) for name, cells in added.items()])
            parts.append(partial(maker, fetch, start, step, first_row))
            part_rows.append(piece.num_rows * groups)
            empty += gaps
    of_groups, of_weights, *of_rows = (
        reduce(lambda left, right: left.followed_by(right, 2 * MOST_LEVELS), pieces)
        for pieces in zip(*surveys, strict=True)
    )
    of_groups = of_groups.changed(declared="category", quoted=True)
    repeated = [column.repeated(groups) for column in profile.columns]
    long = Frame(Profile(rows=sum(part_rows), columns=[of_groups, of_weights, *of_rows, *repeated]), parts, part_rows)
    return long, _weights(of_weights, empty, stacking.place)


def _check_columns(profile: Profile, stacking: Stacking) -> None:
    if match([stacking.name], [*profile.by_name, *(each.column for each in stacking.key)]):
        detail = (
            f"The groups are to be called {quote(stacking.name)}, and there is a column of that name already. "
            "Give another as `groups.name`."
        )
        raise Refusal("column_used_twice", detail, stacking.place)
    used = set(match([each.column for each in stacking.key], profile.by_name).values())
    for reading in (*stacking.readings, *stacking.outcomes):
        column = profile.column(reading.column, reading.place)
        if column.name in used:
            detail = f"The column {quote(column.name)} is used twice. Each key, group and class needs its own."
            raise Refusal("column_used_twice", detail, reading.place)
        used.add(column.name)
        if reading in stacking.readings and column.misfits("number"):
            raise column.refuse_as("number", "Correct the cell: the size of a group must be known.", reading.place)


def _weights(column: Column, empty: int, place: Place) -> WeightColumn:
    if column.numbers is None or column.numbers.high <= 0:
        raise Refusal("no_weight", "Every group is empty in every row. Check the columns in `groups`.", place)
    detail = f"{empty:,} of the groups' cells are empty in rows that have others filled, and were read as 0."
    warnings = (Notice(code="empty_group_cells", detail=detail),) if empty else ()
    return WeightColumn(column.name, column.numbers.whole and column.numbers.high == 1, warnings)


@dataclass(frozen=True)
class _PartMaker:
    """Makes a long part from some rows of a wide one. It travels to the rows."""

    stacking: Stacking
    columns: list[str]
    weight: str
    numbered: bool

    def __call__(self, fetch: Callable[[], pa.Buffer], start: int, rows: int, first_row: int) -> pa.Buffer:
        table = open_part(fetch()).slice(start, rows)
        each = np.arange(table.num_rows).repeat(len(self.stacking.labels))
        own = {
            name: cells.take(each) for name, cells in zip(self.columns, columns_of(table, self.columns), strict=True)
        }
        return part_in_memory(self.new_columns(table, first_row + start)[0] | own)

    def new_columns(self, table: pa.Table, first_row: int) -> tuple[dict[str, Cells], int]:
        """The groups, their weights and perhaps the rows' numbers; and how many empty cells were read as 0."""
        people, empty = _people(table, self.stacking, first_row)
        rows, groups = np.divmod(np.arange(people.size, dtype=np.int32), people.shape[1])
        labels = pa.DictionaryArray.from_arrays(groups, self.stacking.labels)
        added = {
            self.stacking.name: Cells(labels, None, Dialect(missing=())),
            self.weight: Cells(pa.array(people.ravel())),
        }
        if self.numbered:
            added[ROW_NUMBER] = Cells(pa.array(first_row + rows.astype(np.int64)))
        return added, empty


def _people(table: pa.Table, stacking: Stacking, first_row: int) -> tuple[Floats, int]:
    """The size of each group in each row, (rows, groups). A row that says nothing of any group has no people."""
    readings, count = stacking.readings, len(stacking.groups)
    cells = np.column_stack([each.numbers() for each in columns_of(table, [each.column for each in readings])])
    silent = (np.isnan(cells[:, :count]).sum(axis=1) == count) | ((cells[:, -1] == 0) & stacking.shares)
    gaps = np.isnan(cells) & ~silent[:, None]
    cells = np.where(gaps | silent[:, None], 0, cells)
    values, sums = cells[:, :count], cells[:, :count].sum(axis=1)

    def refuse(wrong: Mask, code: str, found: Floats, complaint: str, reading: Reading | None = None) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            where = "" if reading is None else f", column {quote(reading.column)},"
            place = stacking.place if reading is None else reading.place.model_copy(update={"column": reading.column})
            detail = f"Row {first_row + row}{where} {complaint.format(found[row])}"
            raise Refusal(code, detail, place.model_copy(update={"row": first_row + row}))

    for at, (reading, column) in enumerate(zip(readings, cells.T, strict=True)):
        if stacking.shares and at < count:
            complaint = "has the share {:g}, outside 0 to 1. Divide percentages by 100, and give numbers as `counts`."
            refuse((column < -_SLACK) | (column > 1 + _SLACK), "share_out_of_range", column, complaint, reading)
        else:
            complaint = "has the count {:g}. Give a number of people from 0 to 1e15."
            refuse((column < 0) | (column > LARGEST_WEIGHT), "invalid_weight", column, complaint, reading)
    if stacking.size is None:
        return values, int(gaps.sum())

    sizes = cells[:, -1]
    refuse(gaps[:, -1], "invalid_weight", sizes, "is empty. Give the number of people, or 0.", stacking.size)
    if stacking.shares:
        rounding = min(_ROUNDING * count, _MOST_ROUNDING) + _SLACK
        complaint = "has groups whose shares sum to {:.4g}, not 1. "
        refuse(sums > 1 + rounding, "shares_do_not_sum_to_one", sums, complaint + "Give groups that do not overlap.")
        short = (sums < 1 - rounding) & ~silent & (stacking.rest is None)
        refuse(short, "shares_do_not_sum_to_one", sums, complaint + "Name the others as `groups.rest`.")
        whole = np.maximum(sums, _SLACK if stacking.rest is None else 1)
        values = np.maximum(values, 0) * (sizes / whole)[:, None]
    else:
        complaint = "is less than its groups, which add up to {:,.10g}. Give groups that do not overlap, or no `size`."
        refuse(sums > sizes * (1 + _SLACK), "groups_exceed_size", sums, complaint, stacking.size)
    if stacking.rest is not None:
        rest = sizes - values.sum(axis=1)
        values = np.column_stack([values, np.where(rest > _SLACK * sizes, rest, 0)])
    return values, int(gaps.sum())
