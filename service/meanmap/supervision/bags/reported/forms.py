"""Totals that are written in the request, or repeated on the rows."""

from typing import TypeAlias

import numpy as np

from meanmap.core.classes import ClassIndex
from meanmap.core.names import quote
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.core.tally import Tally
from meanmap.supervision.bags.reported.classes import ClassPlan
from meanmap.supervision.bags.reported.report import CountUnits, Measure, ReportedTotals, check_size, first_repeat
from meanmap.supervision.keys import entry_keys, written_key

ByBag: TypeAlias = dict[str, float | dict[str, float | None] | None]

_SAME_SHARE = 1e-6  # a share repeated on each row may differ by this much, from the way floats were written


def read_inline(
    by_bag: ByBag, measure: Measure, key_columns: int, plan: ClassPlan, units: CountUnits
) -> ReportedTotals:
    """From `counts` or `proportions` in the request."""
    path, written = ("supervision", measure), list(by_bag)
    place = pointer(*path)

    def place_of(index: int) -> Place:
        return pointer(*path, written[index])

    keys = [written_key(key, key_columns) for key in written]
    if (repeat := first_repeat(keys)) is not None:
        raise Refusal("duplicate_bag", f"Two keys name the bag {quote(keys[repeat])}. Keep one.", place_of(repeat))

    # Bags mostly name the same classes in the same order, so each such layout is matched once.
    layouts: dict[tuple[str, ...], dict[int, list[float | None]]] = {}
    totals = list(by_bag.values())
    for index, total in enumerate(totals):
        if isinstance(total, dict) and total:
            layouts.setdefault(tuple(total), {})[index] = list(total.values())
    classes = plan.reported([name for layout in layouts for name in layout], place)
    numbers = np.array([total if isinstance(total, float | int) else None for total in totals], dtype=float)
    if not layouts:
        return ReportedTotals(classes, measure, keys, numbers[:, None], place, place_of, rest=0)
    if not np.isnan(numbers).all():
        index = int(np.flatnonzero(~np.isnan(numbers))[0])
        detail = (
            f"Bag {quote(keys[index])} has one number, and others have one per class. Write every bag the same way."
        )
        raise Refusal("mixed_totals", detail, place_of(index))

    check_size(len(keys), len(classes), plan.limits, place)
    values, named, finder = np.full((len(keys), len(classes)), np.nan), set[int](), ClassIndex(classes)
    for layout, by_index in layouts.items():
        bags = list(by_index)
        columns = list(finder.match(dict.fromkeys(layout), *path, written[bags[0]]))
        named.update(columns)
        values[bags] = 0 if units.below is None else np.nan  # a class that is not named may have been withheld
        values[np.ix_(bags, columns)] = np.array(list(by_index.values()), dtype=float)
    if len(classes) == 2 and len(named) == 1:
        return ReportedTotals(classes, measure, keys, values[:, [*named]], place, place_of, rest=1 - min(named))
    return ReportedTotals(classes, measure, keys, values, place, place_of)


def read_column(tally: Tally, plan: ClassPlan) -> ReportedTotals:
    """From a tally of bag keys and the share repeated on their rows. A bag's share may be blank on some of them."""
    place = tally.readings[-1].place.model_copy(update={"column": tally.readings[-1].column})
    if tally.readings[-1].column in (reading.column for reading in tally.readings[:-1]):
        raise Refusal("column_used_twice", "The bag keys and the shares need a column each.", place)
    shares: dict[str, float] = {}
    for key, share in zip(entry_keys(tally, len(tally.readings) - 1), tally.values[-1], strict=True):
        if key is None or share is None:
            continue
        first = shares.setdefault(key, float(share))
        if abs(first - float(share)) > _SAME_SHARE:
            raise Refusal(
                "share_varies_in_bag",
                f"Bag {quote(key)} has the share {first:g} on some rows and {share:g} on others. "
                "The column must repeat one share on all of a bag's rows; check that `bag_column` is the right one.",
                place,
            )
    values = np.array(list(shares.values()), dtype=float)[:, None]
    classes = plan.reported([], place)
    return ReportedTotals(classes, "proportions", list(shares), values, place, lambda _: place, rest=0)
