"""Totals that are kept in a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from meanmap.core.classes import ClassIndex
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue, Reading, Table, Tally
from meanmap.supervision.bags.reported.classes import ClassPlan
from meanmap.supervision.bags.reported.joining import RowBags
from meanmap.supervision.bags.reported.long_form import read_lines
from meanmap.supervision.bags.reported.report import (
    CountUnits,
    Measure,
    ReportedTotals,
    check_size,
    first_repeat,
    numbered,
)
from meanmap.supervision.keys import KeyColumns, check_distinct, entry_keys, key_readings

Columns: TypeAlias = str | Annotated[dict[str, str], Field(min_length=1)] | Annotated[list[str], Field(min_length=1)]

_PATH = ("supervision", "totals")


class TotalsTable(Spec):
    """Totals kept in a table.

    With a row per bag, give `counts` or `proportions`. With a row per bag and class, give `class_column` and
    `count_column`.
    """

    dataset: str | None = None
    """The table's id. Leave it out when the table is uploaded as the `totals` part, or is the dataset of `groups`."""
    key: KeyColumns | None = None
    """Its column or columns of bag keys. By default they have the names in `bag_column`."""
    counts: Columns | None = None
    """The column that counts each class, or one column that counts the second class out of the bag's rows.

    In a list, each column has the name of its class.
    """
    proportions: Columns | None = None
    """The column that holds each class's share, or one column that holds the share of the second class."""
    class_column: str | None = None
    """The column that names each row's class. Rows of the same bag and class are added up."""
    count_column: str | None = None
    """The column that counts it."""
    ignore: list[ClassValue] | None = None
    """Values of `class_column` that are not classes, such as "Registered voters"."""

    @property
    def measure(self) -> Measure:
        return "counts" if self.proportions is None else "proportions"

    def columns(self) -> list[tuple[str, Reading]]:
        """With a row per bag, the column of each class."""
        columns = self.counts or self.proportions
        return [] if columns is None else named_readings(columns, *_PATH, self.measure)

    def check_form(self) -> None:
        fields = ("counts", "proportions", "class_column", "count_column", "ignore")
        given = [name for name in fields if getattr(self, name) is not None]
        if given not in (["counts"], ["proportions"]) and given[:2] != ["class_column", "count_column"]:
            detail = "In `totals`, give exactly one of `counts`, `proportions`, and `class_column` with `count_column`."
            detail += f" This has {listing(given)}." if given else ""
            raise Refusal("one_form_of_totals", detail, pointer(*_PATH))


def read_table(
    source: TotalsTable,
    rows: Table,
    bags: RowBags,
    bag_column: KeyColumns,
    plan: ClassPlan,
    units: CountUnits,
    groups: int,
) -> ReportedTotals:
    """With `groups`, the rows were a wide table, which may hold the totals too. Each of its rows is now that many."""
    source.check_form()
    if source.dataset is None and groups and source.class_column is None:
        return _read_columns(source, rows.unweighted(), _key(source, bag_column), bags, plan, units, groups)
    if source.dataset is None:
        detail = "There is no table of totals. Give its id as `dataset`, or upload it as the `totals` part."
        raise Refusal("no_totals_table", detail, pointer(*_PATH, "dataset"))
    table, key = rows.other(source.dataset, pointer(*_PATH, "dataset")), _key(source, bag_column)
    if source.class_column is None or source.count_column is None:
        return _read_columns(source, table, key, bags, plan, units)
    tally = table.tally(
        *key,
        Reading(source.class_column, "label", pointer(*_PATH, "class_column")),
        Reading(source.count_column, "number", pointer(*_PATH, "count_column"), units.below),
    )
    check_distinct(tally.readings)
    keys = entry_keys(tally, len(key))
    report = read_lines(tally, keys, bags.has(keys), source.ignore or [], plan, units)
    return replace(report, warnings=(*_of_keyless(tally, keys), *report.warnings))


def _key(source: TotalsTable, bag_column: KeyColumns) -> list[Reading]:
    place, bag = pointer(*_PATH, "key"), key_readings(bag_column)
    if source.key is None:
        return [replace(reading, place=place) for reading in bag]
    key = key_readings(source.key, *_PATH, "key")
    if len(key) != len(bag):
        detail = (
            f"The totals' key is {listing([each.column for each in key])}, and the rows' is "
            f"{listing([each.column for each in bag])}. Name as many columns in each, in the same order."
        )
        raise Refusal("key_columns_differ", detail, place)
    return key


def _read_columns(
    source: TotalsTable,
    table: Table,
    key: list[Reading],
    bags: RowBags,
    plan: ClassPlan,
    units: CountUnits,
    groups: int = 0,
) -> ReportedTotals:
    """From a row per bag."""
    measure, named, place = source.measure, source.columns(), pointer(*_PATH, source.measure)
    bare = isinstance(source.counts or source.proportions, str)
    classes = plan.reported([] if bare else [name for name, _ in named], place)
    by_class = {1: named[0][1]} if bare else _by_class(named, classes)
    tally = table.tally(*key, *(replace(each, withheld_below=units.below) for each in by_class.values()))
    check_distinct(tally.readings)

    every_key = entry_keys(tally, len(key))
    # Lines whose key no row has, such as footers, may share one. The first stands for them, to be reported as unused.
    first, matched = np.unique(numbered(every_key)[0], return_index=True)[1], bags.has(every_key)
    keyed = [entry for entry in np.union1d(first, np.flatnonzero(matched)).tolist() if every_key[entry] is not None]
    keys = [str(every_key[entry]) for entry in keyed]
    if (repeat := first_repeat(keys)) is not None:
        raise Refusal(
            "duplicate_bag",
            f"The table of totals has different rows for the bag {quote(keys[repeat])}. Merge them into one row, "
            "choose a key that tells the bags apart, or, if there is a row for each class, give `class_column` and "
            "`count_column` in place of `counts`.",
            key[0].place.model_copy(update={"column": tally.readings[0].column}),
        )
    warnings = () if groups else _of_keyless(tally, every_key)
    if len(repeats := np.flatnonzero(matched[keyed] & (tally.counts[keyed] > max(groups, 1)))):
        if groups:  # its people would count twice, and its totals once
            detail = f"There are several rows for the bag {quote(keys[repeats[0]])}. Keep one, or add a key column."
            raise Refusal("duplicate_bag", detail, key[0].place)
        detail = (
            f"The table of totals repeats the row of {len(repeats):,} of the bags, such as "
            f"{quote(keys[repeats[0]])}. Each was counted once."
        )
        warnings += (Notice(code="repeated_totals", detail=detail),)

    values = np.array(tally.values[len(key) :], dtype=float).T[keyed]
    if len(classes) == 2 and len(by_class) == 1:
        return ReportedTotals(classes, measure, keys, values, place, lambda _: place, 1 - min(by_class), warnings)
    check_size(len(keys), len(classes), plan.limits, place)
    every_class = np.zeros((len(keys), len(classes)))
    every_class[:, list(by_class)] = values
    return ReportedTotals(classes, measure, keys, every_class, place, lambda _: place, None, warnings)


def named_readings(columns: Columns, *path: str) -> list[tuple[str, Reading]]:
    """Each column with the name of what it counts, which is its own unless a mapping gives another."""
    if isinstance(columns, str):
        return [(columns, Reading(columns, "number", pointer(*path)))]
    if isinstance(columns, Mapping):
        return [(name, Reading(column, "number", pointer(*path, name))) for name, column in columns.items()]
    return [(column, Reading(column, "number", pointer(*path, at))) for at, column in enumerate(columns)]


def _by_class(named: list[tuple[str, Reading]], classes: list[ClassValue]) -> dict[int, Reading]:
    index, by_class = ClassIndex(classes), dict[int, Reading]()
    for name, reading in named:
        if (found := index.require(name, reading.place)) in by_class:
            detail = f"The class {quote(index.keys[found])} is named twice. Keep one."
            raise Refusal("duplicate_class", detail, reading.place)
        by_class[found] = reading
    return by_class


def _of_keyless(tally: Tally, keys: Sequence[str | None]) -> tuple[Notice, ...]:
    if not (keyless := round(tally.counts[[key is None for key in keys]].sum())):
        return ()
    detail = f"{keyless:,} of the rows in the table of totals have no key, and were ignored."
    return (Notice(code="totals_without_key", detail=detail),)
