"""Totals as the user reported them, in whichever form, brought to one table of numbers by key."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from meanmap.core.classes import ClassIndex, check_classes, classes_from_keys
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue, Reading, Table, Tally

Measure: TypeAlias = Literal["counts", "proportions"]
ByBag: TypeAlias = dict[str, float | dict[str, float | None] | None]
Columns: TypeAlias = str | Annotated[dict[str, str], Field(min_length=1)]

_SAME_SHARE = 1e-6  # a share repeated on each row may differ by this much, from the way floats were written


class TotalsTable(Spec):
    """Totals kept in a second table, one row per bag. Give either `counts` or `proportions`."""

    dataset: str | None = None
    """The table's id. Leave it out when the table is uploaded as the `totals` part."""
    key: str | None = None
    """Its column of bag keys. By default it has the name of `bag_column`."""
    counts: Columns | None = None
    """The column that counts each class, or one column that counts the second class out of the bag's rows."""
    proportions: Columns | None = None
    """The column that holds each class's share, or one column that holds the share of the second class."""


@dataclass(frozen=True)
class ReportedTotals:
    classes: list[ClassValue]
    measure: Measure
    keys: list[str]  # distinct and trimmed
    values: Floats  # (keys, K), with NaN where nothing is known; or (keys, 1), for `only_class`
    place: Place  # of the totals as a whole
    place_of: Callable[[int], Place]  # of one key's totals
    only_class: int | None = None  # of two, when the other is the rest of the bag
    warnings: tuple[Notice, ...] = ()


def _settle_classes(
    given: list[ClassValue] | None, named: Sequence[str], limits: Limits, place: Place
) -> list[ClassValue]:
    """`named` is empty when each bag has a single number."""
    if given is None:
        classes: list[ClassValue] = classes_from_keys(named) if named else [0, 1]
        if len(classes) == 1:
            detail = (
                f"The totals name only the class {quote(classes[0])}. Give the other's too, or list both in `classes`."
            )
            raise Refusal("one_class", detail, place)
        check_classes(classes, limits, place)
        return classes
    check_classes(given, limits, pointer("supervision", "classes"))
    if not named and len(given) > 2:
        detail = (
            f"One number per bag describes two classes, and `classes` lists {len(given)}. Give a number for each class."
        )
        raise Refusal("totals_need_classes", detail, place)
    return given


def read_inline(by_bag: ByBag, measure: Measure, given: list[ClassValue] | None, limits: Limits) -> ReportedTotals:
    """From `counts` or `proportions` in the request."""
    path, written = ("supervision", measure), list(by_bag)
    place = pointer(*path)

    def place_of(index: int) -> Place:
        return pointer(*path, written[index])

    keys = [key.strip() for key in written]
    if (repeat := _first_repeat(keys)) is not None:
        raise Refusal("duplicate_bag", f"Two keys name the bag {quote(keys[repeat])}. Keep one.", place_of(repeat))

    # Bags mostly name the same classes in the same order, so each such layout is matched once.
    layouts: dict[tuple[str, ...], dict[int, list[float | None]]] = {}
    totals = list(by_bag.values())
    for index, total in enumerate(totals):
        if isinstance(total, dict) and total:
            layouts.setdefault(tuple(total), {})[index] = list(total.values())
    classes = _settle_classes(given, [name for layout in layouts for name in layout], limits, place)
    numbers = np.array([total if isinstance(total, float | int) else None for total in totals], dtype=float)
    if not layouts:
        return ReportedTotals(classes, measure, keys, numbers[:, None], place, place_of, only_class=1)
    if not np.isnan(numbers).all():
        index = int(np.flatnonzero(~np.isnan(numbers))[0])
        detail = (
            f"Bag {quote(keys[index])} has one number, and others have one per class. Write every bag the same way."
        )
        raise Refusal("mixed_totals", detail, place_of(index))

    _check_size(len(keys), len(classes), limits, place)
    values, named, finder = np.full((len(keys), len(classes)), np.nan), set[int](), ClassIndex(classes)
    for layout, by_index in layouts.items():
        bags = list(by_index)
        columns = list(finder.match(dict.fromkeys(layout), *path, written[bags[0]]))
        named.update(columns)
        values[bags] = 0
        values[np.ix_(bags, columns)] = np.array(list(by_index.values()), dtype=float)
    if len(classes) == 2 and len(named) == 1:
        return ReportedTotals(classes, measure, keys, values[:, [*named]], place, place_of, only_class=min(named))
    return ReportedTotals(classes, measure, keys, values, place, place_of)


def read_column(tally: Tally, given: list[ClassValue] | None, limits: Limits) -> ReportedTotals:
    """From a tally of bag keys and the share repeated on their rows. A bag's share may be blank on some of them."""
    place = tally.readings[1].place.model_copy(update={"column": tally.readings[1].column})
    if tally.readings[0].column == tally.readings[1].column:
        raise Refusal("column_used_twice", "The bag keys and the shares need a column each.", place)
    shares: dict[str, float] = {}
    for key, share in zip(*tally.values, strict=True):
        if key is None or share is None:
            continue
        first = shares.setdefault(str(key), float(share))
        if abs(first - float(share)) > _SAME_SHARE:
            raise Refusal(
                "share_varies_in_bag",
                f"Bag {quote(key)} has the share {first:g} on some rows and {share:g} on others. "
                "The column must repeat one share on all of a bag's rows; check that `bag_column` is the right one.",
                place,
            )
    values = np.array(list(shares.values()), dtype=float)[:, None]
    classes = _settle_classes(given, [], limits, place)
    return ReportedTotals(classes, "proportions", list(shares), values, place, lambda _: place, only_class=1)


def read_table(
    source: TotalsTable, table: Table, bag_column: str, given: list[ClassValue] | None, limits: Limits
) -> ReportedTotals:
    """From a second table."""
    path = ("supervision", "totals")
    measure: Measure = "counts" if source.counts is not None else "proportions"
    columns = source.counts if source.counts is not None else source.proportions
    if columns is None or (source.counts is not None and source.proportions is not None):
        raise Refusal(
            "one_form_of_totals", "Give exactly one of `counts` and `proportions` in `totals`.", pointer(*path)
        )
    if source.dataset is None:
        detail = "There is no table of totals. Give its id as `dataset`, or upload it as the `totals` part."
        raise Refusal("no_totals_table", detail, pointer(*path, "dataset"))

    place = pointer(*path, measure)
    classes = _settle_classes(given, [] if isinstance(columns, str) else list(columns), limits, place)
    by_class = _class_readings(columns, classes, *path, measure)
    key = Reading(bag_column if source.key is None else source.key, "key", pointer(*path, "key"))
    tally = table.other(source.dataset, pointer(*path, "dataset")).tally(key, *by_class.values())
    if (repeat := _first_repeat([reading.column for reading in tally.readings])) is not None:
        detail = (
            f"The column {quote(tally.readings[repeat].column)} is used twice. The key and each class need their own."
        )
        raise Refusal("column_used_twice", detail, tally.readings[repeat].place)

    keyed = [entry for entry, key in enumerate(tally.values[0]) if key is not None]
    keys = [str(tally.values[0][entry]) for entry in keyed]
    if (repeat := _first_repeat(keys)) is not None:
        raise Refusal(
            "duplicate_bag",
            f"The table of totals has different rows for the bag {quote(keys[repeat])}. "
            "Merge them into one row, or choose a `key` that tells the bags apart.",
            key.place.model_copy(update={"column": tally.readings[0].column}),
        )
    warnings = [*tally.warnings]
    if keyless := round(tally.counts.sum() - tally.counts[keyed].sum()):
        detail = f"{keyless:,} of the rows in the table of totals have no key, and were ignored."
        warnings.append(Notice(code="totals_without_key", detail=detail))
    if len(repeats := np.flatnonzero(tally.counts[keyed] > 1)):
        detail = (
            f"The table of totals repeats the row of {len(repeats):,} of the bags, such as "
            f"{quote(keys[repeats[0]])}. Each was counted once."
        )
        warnings.append(Notice(code="repeated_totals", detail=detail))

    values = np.array(tally.values[1:], dtype=float).T[keyed]
    if len(classes) == 2 and len(by_class) == 1:
        return ReportedTotals(classes, measure, keys, values, place, lambda _: place, min(by_class), tuple(warnings))
    _check_size(len(keys), len(classes), limits, place)
    every_class = np.zeros((len(keys), len(classes)))
    every_class[:, list(by_class)] = values
    return ReportedTotals(classes, measure, keys, every_class, place, lambda _: place, None, tuple(warnings))


def _class_readings(columns: str | Mapping[str, str], classes: list[ClassValue], *path: str) -> dict[int, Reading]:
    if isinstance(columns, str):
        return {1: Reading(columns, "number", pointer(*path))}
    readings = {name: Reading(column, "number", pointer(*path, name)) for name, column in columns.items()}
    return ClassIndex(classes).match(readings, *path)


def _check_size(bags: int, classes: int, limits: Limits, place: Place) -> None:
    """A short request can name many bags and many classes, and their product is what takes memory."""
    if bags * classes > (most := 10 * limits.max_bags):
        detail = f"{bags:,} bags of {classes:,} classes are more than {most:,} totals. Merge some bags or classes."
        raise Refusal("too_many_bags", detail, place)


def _first_repeat(names: Sequence[str]) -> int | None:
    seen: set[str] = set()
    for index, name in enumerate(names):
        if name in seen:
            return index
        seen.add(name)
    return None
