"""Totals with a line for each bag and class, as election results are published."""

from collections.abc import Sequence

import numpy as np

from meanmap.core.classes import ClassIndex, class_key
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue, Tally
from meanmap.supervision.bags.reported.classes import ClassPlan
from meanmap.supervision.bags.reported.report import TOTAL, CountUnits, ReportedTotals, check_size, numbered
from meanmap.supervision.bags.withheld_counts import expected_counts

_NEARLY_ALL = 0.9  # published sums have slips
_BEYOND_CHANCE = 20  # smaller counts may add up to one another by accident


def read_lines(
    tally: Tally,
    entry_keys: Sequence[str | None],
    matched: Mask,
    ignored: Sequence[ClassValue],
    plan: ClassPlan,
    units: CountUnits,
) -> ReportedTotals:
    """From a tally of the key, the class and the count. A line that is absent counts 0, unless some are withheld.

    `matched` says which entries belong to a bag of the rows. The others, such as footers, bring no class of their own.
    """
    (*_, of_class, of_count), (*_, labels, counts) = tally.readings, tally.values
    class_place, place = (each.place.model_copy(update={"column": each.column}) for each in (of_class, of_count))
    bags, keys = numbered(entry_keys)
    columns, names = numbered([None if label is None else class_key(label) for label in labels])
    if not keys or not names:
        detail = "No row of the totals has both a key and a class. Check `key` and `class_column`."
        raise Refusal("no_totals", detail, class_place)
    check_size(len(keys), len(names), plan.limits, class_place)

    warnings = [*tally.warnings]
    if classless := round(tally.counts[(bags >= 0) & (columns < 0)].sum()):
        detail = f"{classless:,} of the rows in the table of totals have no {quote(of_class.column)}, and were ignored."
        warnings.append(Notice(code="totals_without_class", detail=detail))
    index = ClassIndex(names)
    unwanted = [index.require(name, pointer("supervision", "totals", "ignore", at)) for at, name in enumerate(ignored)]
    if matched.any():
        asked = ClassIndex(plan.given or [])
        foreign = np.setdiff1d(np.arange(len(names)), columns[matched]).tolist()
        unwanted += [column for column in foreign if asked.find(names[column]) is None]
    used = (bags >= 0) & (columns >= 0) & ~np.isin(columns, unwanted)
    pairs = bags[used] * len(names) + columns[used]
    values, of_repeats = _add_up(pairs, np.array(counts, dtype=float)[used], tally.counts[used], keys, names, units)

    kept = [column for column in range(len(names)) if column not in unwanted]
    if (total := _total_among(values[:, kept], [names[column] for column in kept], plan.given or [])) is not None:
        detail = (
            f"The rows for {quote(names[kept.pop(total)])} were taken for each bag's total, and ignored. "
            "If that is a class, list it with the others in `classes`."
        )
        warnings.append(Notice(code="total_lines_ignored", detail=detail))
    if not kept:
        raise Refusal("no_totals", "`ignore` lists every class in the totals. Take some out.", class_place)

    classes = plan.reported([names[column] for column in kept], class_place)
    finder, by_class = ClassIndex(classes), np.zeros((len(keys), len(classes)))
    found = [finder.require(names[column], class_place) for column in kept]
    np.add.at(by_class.T, found, values.T[kept])
    rest = 1 - found[0] if len(classes) == 2 and len(found) == 1 else None
    values = by_class if rest is None else by_class[:, found]
    return ReportedTotals(classes, "counts", keys, values, place, lambda _: place, rest, (*warnings, *of_repeats))


def _add_up(
    pairs: Ints, counts: Floats, times: Floats, keys: list[str], names: list[str], units: CountUnits
) -> tuple[Floats, list[Notice]]:
    """The count of each bag and class. Its lines may be ways of voting, and one of them may be the others' sum."""
    size, empty = len(keys) * len(names), np.isnan(counts)
    counts = np.where(empty, 0, counts)
    sums, lines = np.bincount(pairs, counts * times, size).astype(float), np.bincount(pairs, times, size)
    largest = np.zeros(size)
    np.maximum.at(largest, pairs, counts)

    def such_as(among: Ints) -> str:
        bag, name = divmod(int(among[0]), len(names))
        return f"{len(among):,} of the counts, such as that of {quote(names[name])} in bag {quote(keys[bag])}"

    warnings, repeated = [], np.flatnonzero((lines > 1) & (sums != 0))
    doubled = repeated[np.isclose(sums[repeated], 2 * largest[repeated], rtol=1e-9)]
    unknown = np.bincount(pairs, empty * times, size)
    if len(doubled) >= _NEARLY_ALL * len(repeated) and largest[doubled].sum() >= _BEYOND_CHANCE:
        sums[doubled], unknown[doubled], repeated = largest[doubled], 0, np.setdiff1d(repeated, doubled)
        detail = f"For {such_as(doubled)}, one row is the sum or a copy of the others. It alone was counted."
        warnings.append(Notice(code="repeated_totals", detail=detail))
    if len(repeated):
        detail = (
            f"There are several rows for {such_as(repeated)}, and they were added up. "
            "If they belong to different bags or contests, add a column to the key, or keep one contest."
        )
        warnings.append(Notice(code="totals_added_up", detail=detail))
    if units.below is not None:
        partly = (unknown > 0) & (lines > 1)  # no threshold describes such a sum, so its small terms are estimated
        for name in np.unique(np.flatnonzero(partly) % len(names)):
            own = pairs % len(names) == name
            guesses = _guess_withheld(counts[own], empty[own], times[own], units)
            sums += partly * np.bincount(pairs[own], guesses * times[own], size)
        unknown = np.where(partly, 0, unknown + (lines == 0))
    return np.where(unknown > 0, np.nan, sums).reshape(len(keys), len(names)), warnings


def _guess_withheld(counts: Floats, withheld: Mask, times: Floats, units: CountUnits) -> Floats:
    """The count to expect of each withheld line of one class, and 0 for the others."""
    scale, below, repeats = units.scale or 1, units.in_rows().below or 1, times.astype(np.int64)
    marked = withheld.repeat(repeats)[:, None]
    start = np.where(marked, below / 2, counts.repeat(repeats)[:, None] / scale)
    expected, _ = expected_counts(start, marked, np.ones(len(start)), np.ceil(below) - 1)
    return np.where(withheld, scale * expected[marked].mean(), 0)


def _total_among(values: Floats, names: list[str], listed: Sequence[ClassValue]) -> int | None:
    """The class that is the sum of the others, or is named like a total and is at least that (with spoilt votes)."""
    if len(names) < 2:
        return None
    values = np.nan_to_num(values)
    column = int(values.sum(axis=0).argmax())
    own = values[:, column]
    others = values.sum(axis=1) - own
    if TOTAL.search(names[column]):
        fits = own >= others
    else:
        fits = np.isclose(own, others, rtol=1e-9) & (len(names) > 2 and own.sum() >= _BEYOND_CHANCE)
    is_total = own.any() and fits[values.any(axis=1)].mean() >= _NEARLY_ALL
    return column if is_total and ClassIndex(listed).find(names[column]) is None else None
