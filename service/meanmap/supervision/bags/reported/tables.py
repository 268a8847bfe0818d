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
from meanmap.supervision.bags.reported.long_form import read_lines
from meanmap.supervision.bags.reported.report import Measure, ReportedTotals, check_size, first_repeat
from meanmap.supervision.keys import KeyColumns, check_distinct, entry_keys, key_readings

Columns: TypeAlias = str | Annotated[dict[str, str], Field(min_length=1)] | Annotated[list[str], Field(min_length=1)]

_PATH = ("supervision", "totals")


class TotalsTable(Spec):
    """Totals kept in a table.

    With a row per bag, give `counts` or `proportions`. With a row per bag and class, give `class_column` and
    `count_column`.
    """

    dataset: str | None = None
    """The table's id. Leave it out when the table is uploaded as the `totals` part."""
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
    """Values of `class_column` that are no class, such as "Registered voters"."""

    def check_form(self) -> None:
        fields = ("counts", "proportions", "class_column", "count_column", "ignore")
        given = [name for name in fields if getattr(self, name) is not None]
        if given not in (["counts"], ["proportions"]) and given[:2] != ["class_column", "count_column"]:
            detail = "In `totals`, give exactly one of `counts`, `proportions`, and `class_column` with `count_column`."
            detail += f" This has {listing(given)}." if given else ""
            raise Refusal("one_form_of_totals", detail, pointer(*_PATH))


def read_table(source: TotalsTable, rows: Table, bag_column: KeyColumns, plan: ClassPlan) -> ReportedTotals:
    source.check_form()
    if source.dataset is None:
        detail = "There is no table of totals. Give its id as `dataset`, or upload it as the `totals` part."
        raise Refusal("no_totals_table", detail, pointer(*_PATH, "dataset"))
    table, key = rows.other(source.dataset, pointer(*_PATH, "dataset")), _key(source, bag_column)
    if source.class_column is None or source.count_column is None:
        return _read_columns(source, table, key, plan)
    tally = table.tally(
        *key,
        Reading(source.class_column, "label", pointer(*_PATH, "class_column")),
        Reading(source.count_column, "number", pointer(*_PATH, "count_column")),
    )
    check_distinct(tally.readings)
    keys = entry_keys(tally, len(key))
    report = read_lines(tally, keys, source.ignore or [], plan)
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


def _read_columns(source: TotalsTable, table: Table, key: list[Reading], plan: ClassPlan) -> ReportedTotals:
    """From a row per bag."""
    measure: Measure = "counts" if source.counts is not None else "proportions"
    columns, place = source.counts or source.proportions or "", pointer(*_PATH, measure)
    classes = plan.reported([] if isinstance(columns, str) else list(columns), place)
    by_class = _class_readings(columns, classes, *_PATH, measure)
    tally = table.tally(*key, *by_class.values())
    check_distinct(tally.readings)

    every_key = entry_keys(tally, len(key))
    keyed = [entry for entry, each in enumerate(every_key) if each is not None]
    keys = [each for each in every_key if each is not None]
    if (repeat := first_repeat(keys)) is not None:
        raise Refusal(
            "duplicate_bag",
            f"The table of totals has different rows for the bag {quote(keys[repeat])}. Merge them into one row, "
            "choose a key that tells the bags apart, or give `class_column` if there is a row for each class.",
            key[0].place.model_copy(update={"column": tally.readings[0].column}),
        )
    warnings = _of_keyless(tally, every_key)
    if len(repeats := np.flatnonzero(tally.counts[keyed] > 1)):
        detail = (
            f"The table of totals repeats the row of {len(repeats):,} of the bags, such as "
            f"{quote(keys[repeats[0]])}. Each was counted once."
        )
        warnings += (Notice(code="repeated_totals", detail=detail),)

    values = np.array(tally.values[len(key) :], dtype=float).T[keyed]
    if len(classes) == 2 and len(by_class) == 1:
        return ReportedTotals(classes, measure, keys, values, place, lambda _: place, min(by_class), warnings)
    check_size(len(keys), len(classes), plan.limits, place)
    every_class = np.zeros((len(keys), len(classes)))
    every_class[:, list(by_class)] = values
    return ReportedTotals(classes, measure, keys, every_class, place, lambda _: place, None, warnings)


def _class_readings(columns: Columns, classes: list[ClassValue], *path: str) -> dict[int, Reading]:
    if isinstance(columns, str):
        return {1: Reading(columns, "number", pointer(*path))}
    if isinstance(columns, Mapping):
        readings = {name: Reading(column, "number", pointer(*path, name)) for name, column in columns.items()}
        return ClassIndex(classes).match(readings, *path)
    listed = [Reading(column, "number", pointer(*path, at)) for at, column in enumerate(columns)]
    index = ClassIndex(classes)
    found = [index.require(reading.column, reading.place) for reading in listed]
    check_distinct([replace(reading, column=index.keys[at]) for reading, at in zip(listed, found, strict=True)])
    return dict(zip(found, listed, strict=True))


def _of_keyless(tally: Tally, keys: Sequence[str | None]) -> tuple[Notice, ...]:
    if not (keyless := round(tally.counts[[key is None for key in keys]].sum())):
        return ()
    detail = f"{keyless:,} of the rows in the table of totals have no key, and were ignored."
    return (Notice(code="totals_without_key", detail=detail),)
