"""Sorting a bound table's rows into the user's groups, and into cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from meanmap.core.matrix import Ints
from meanmap.core.names import listing, quote
from meanmap.core.problems import Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Tally
from meanmap.pipeline.bound_table import BoundTable
from meanmap.pipeline.loading import RowReader
from meanmap.supervision.groups import CELL, Aggregated, Cells
from meanmap.tables.tallies import Entries

MOST_SHARES = 3000  # groups × classes; a matrix of them is inverted, and they are all in the answer
_MOST_COVARIANCES = 2**26  # cells × classes²

_BY = pointer("by")


@dataclass(frozen=True)
class Grouping:
    columns: list[str]  # as the dataset spells them
    values: list[tuple[ClassValue | None, ...]]  # of each group
    cells: Cells
    tally: Tally  # by the supervision's readings, and then by `columns`
    cell_entries: Ints  # one entry of each cell
    reader: RowReader  # which also gives each row its `CELL`

    @classmethod
    def of(cls, bound: BoundTable, by: Sequence[str]) -> Self:
        supervision, own = bound.supervision, len(bound.supervision.tally.readings)
        readings = [Reading(name, "label", pointer("by", number)) for number, name in enumerate(by)]
        tally = bound.table.tally(*supervision.tally.readings, *readings)
        _check_columns(tally, own)

        entry_of = {values: entry for entry, values in enumerate(zip(*supervision.tally.values, strict=True))}
        entries = np.array([entry_of[values] for values in zip(*tally.values[:own], strict=True)])
        units = supervision.entry_groups[entries]
        kept, named = np.flatnonzero(units >= 0), list(zip(*tally.values[own:], strict=True))
        values = sorted({named[entry] for entry in kept}, key=lambda each: [_rank(value) for value in each])
        number = {each: at for at, each in enumerate(values)}
        codes = units[kept] * len(values) + [number[named[entry]] for entry in kept]
        distinct, first, entry_cells = np.unique(codes, return_index=True, return_inverse=True)
        cells = Cells(*np.divmod(distinct, len(values)), np.bincount(entry_cells, tally.counts[kept]).astype(float))
        columns = [reading.column for reading in tally.readings[own:]]
        _check_cells(cells, columns, bound)

        arrays = {name: array[entries] for name, array in supervision.entry_arrays.items()}
        arrays[CELL] = np.zeros(len(units), np.int64)
        arrays[CELL][kept] = entry_cells
        reader = RowReader.of(bound.table, supervision)
        reader = replace(reader, entries=Entries(tally), entry_groups=units, entry_arrays=arrays)
        return cls(columns, values, cells, tally, kept[first], reader)


def _rank(value: ClassValue | None) -> tuple[int, ClassValue]:
    """Numbers, then text, then the rows that have no value."""
    return (2, 0) if value is None else (1, value.casefold()) if isinstance(value, str) else (0, value)


def _check_columns(tally: Tally, own: int) -> None:
    taken = {reading.column: "part of the supervision" for reading in tally.readings[:own] if reading.role != "key"}
    for reading in tally.readings[own:]:
        if reading.column in taken:
            detail = f"Column {quote(reading.column)} is {taken[reading.column]}. Take it out of `by`."
            raise Refusal("column_used_twice", detail, reading.place)
        taken[reading.column] = "named twice"


def _check_cells(cells: Cells, columns: list[str], bound: BoundTable) -> None:
    groups, classes = len(cells.group_sizes), len(bound.supervision.classes)
    if groups * classes > MOST_SHARES:
        detail = (
            f"{listing(columns)} gives {groups:,} groups, and with {classes:,} classes the limit is "
            f"{MOST_SHARES // classes:,}. Group by fewer columns, or merge or bin their values."
        )
        raise Refusal("too_many_groups", detail, _BY)
    if not isinstance(bound.supervision, Aggregated):
        return
    if len(cells.sizes) * classes**2 > _MOST_COVARIANCES:
        detail = (
            f"There are {len(cells.sizes):,} pairs of a bag and a group, and with {classes:,} classes the limit is "
            f"{_MOST_COVARIANCES // classes**2:,}. Merge some groups, or pool the small classes."
        )
        raise Refusal("too_many_groups", detail, _BY)
    if len(np.unique(cells.units)) == len(cells.units):
        detail = (
            f"{listing(columns)} does not vary within any bag, so there is nothing to estimate: a group's shares are "
            "the sum of its bags' totals. Add a column to `by` that differs within bags."
        )
        raise Refusal("group_constant_in_bags", detail, _BY)
