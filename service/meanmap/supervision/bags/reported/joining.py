"""Finding the total of each bag in the rows, and telling of what matched on one side only."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.names import listing
from meanmap.core.problems import Notice, Refusal
from meanmap.core.tally import Tally
from meanmap.supervision.bags.reported.report import TOTAL, CountUnits, ReportedTotals, numbered
from meanmap.supervision.keys import entry_keys, match_keys, split_key


@dataclass(frozen=True)
class RowBags:
    """The bags that the rows have."""

    keys: list[str]
    columns: int  # of the key
    sizes: Floats
    of_entries: Ints  # −1 for an entry with no key
    keyless: float

    @classmethod
    def of(cls, tally: Tally, limits: Limits) -> Self:
        columns = sum(reading.role == "key" for reading in tally.readings)
        of_entries, keys = numbered(entry_keys(tally, columns))
        if len(keys) > limits.max_bags:
            detail = f"There are {len(keys):,} bags, and the limit is {limits.max_bags:,}. Merge some, or use fewer."
            raise Refusal("too_many_bags", detail, tally.readings[0].place)
        sizes = np.bincount(of_entries + 1, tally.counts, len(keys) + 1).astype(float)
        return cls(keys, columns, sizes[1:], of_entries, float(sizes[0]))

    def has(self, written: Sequence[str | None]) -> Mask:
        """Which of these keys, which may repeat, name a bag."""
        places, distinct = numbered(written)
        found: Mask = np.append(match_keys(distinct, self.keys, self.columns).bags >= 0, False)[places]
        return found

    def listing(self, bags: Mask) -> str:
        return listing([self.keys[bag] for bag in np.flatnonzero(bags)])

    def subtotals(self) -> Mask:
        """The bags that are called a total, such as `Wake|Total`, and are as large as those that they would cover."""
        found = np.zeros(len(self.keys), bool)
        named = {bag for bag, key in enumerate(self.keys) if "total" in key.lower() and TOTAL.search(key)}
        if not named:
            return found
        cells = [split_key(key, self.columns) for key in self.keys]
        by_columns = defaultdict(list)  # by the columns that it shares with those bags
        for bag in named:
            by_columns[tuple(at for at, cell in enumerate(cells[bag]) if cell and not TOTAL.search(cell))].append(bag)
        for columns, bags in by_columns.items():
            sums: dict[tuple[str, ...], float] = defaultdict(float)
            for bag, (own, size) in enumerate(zip(cells, self.sizes.tolist(), strict=True)):
                sums[tuple(own[at] for at in columns)] += 0 if bag in named else size
            covered = [sums[tuple(cells[bag][at] for at in columns)] for bag in bags]
            found[bags] = np.isclose(self.sizes[bags], covered, rtol=1e-6)
        return found


def join(report: ReportedTotals, bags: RowBags, units: CountUnits) -> tuple[Mask, ReportedTotals, list[Notice]]:
    """Which bags have a total, and the report of those alone, in their order. A NaN in it is a withheld count."""
    match, known = match_keys(report.keys, bags.keys, bags.columns), _known(report, units)
    used = known & (match.bags >= 0)
    if not known.any():
        empty = report.measure == "counts" and units.below is None and np.isnan(report.values).any()
        hint = " A bag with an empty count has none: write 0, or give `withheld_below`." if empty else ""
        raise Refusal("no_totals", f"No bag has a total. Give totals for at least two bags.{hint}", report.place)
    if not used.any():
        raise Refusal(
            "no_matching_bags",
            f"No total belongs to a bag in the rows. The totals have keys such as {listing(report.keys[:3])}, and the "
            f"rows have {listing(bags.keys[:3]) or 'none'}. "
            "Check `bag_column`, and write the keys alike on both sides.",
            report.place,
        )
    sources, subtotals = np.full(len(bags.keys), -1), bags.subtotals()
    sources[match.bags[used]] = np.flatnonzero(used)
    kept, warnings = (sources >= 0) & ~subtotals, [*match.warnings]

    if (below := units.in_rows().below) is not None:
        listed, blank = np.zeros((2, len(bags.keys)), bool)
        listed[match.bags[match.bags >= 0]] = True
        blank[match.bags[(match.bags >= 0) & np.isnan(report.values).all(axis=1)]] = True
        # Of three or more classes, nothing tells which one fills a bag that is too large for all to be small.
        readable = (bags.sizes <= len(report.classes) * below) | (report.rest is not None or len(report.classes) == 2)
        silent = (blank | ~listed) & readable & ~subtotals
        kept |= silent
        if (absent := silent & ~listed).any():
            detail = (
                f"{absent.sum():,} of the bags are not in the totals, so their counts were taken as withheld: "
                f"{bags.listing(absent)}. If they were never counted, leave out their rows."
            )
            warnings.append(Notice(code="absent_totals_withheld", detail=detail))

    if subtotals.any():
        detail = f"Left out as sums of other bags: {bags.listing(subtotals)}."
        warnings.append(Notice(code="total_lines_ignored", detail=detail))
    if (unknown := ~kept & ~subtotals).any():
        detail = (
            f"{bags.sizes[unknown].sum():,.0f} of the rows were left out, because {unknown.sum():,} of the bags have "
            f"no known total: {bags.listing(unknown)}."
        )
        warnings.append(Notice(code="bags_without_totals", detail=detail))
    if len(spare := np.flatnonzero(known & ~used)):
        detail = (
            f"{len(spare):,} of the totals were ignored, because no row has their key: "
            f"{listing([report.keys[key] for key in spare])}."
        )
        warnings.append(Notice(code="totals_without_rows", detail=detail))
    if bags.keyless:
        detail = f"{bags.keyless:,.0f} of the rows have no bag, and were left out."
        warnings.append(Notice(code="rows_without_bag", detail=detail))
    if not kept.any():
        detail = "Only sums of other bags have a total. Give totals for the bags themselves."
        raise Refusal("no_totals", detail, report.place)
    return kept, _of_bags(report, sources[kept], [bags.keys[bag] for bag in np.flatnonzero(kept)]), warnings


def _known(report: ReportedTotals, units: CountUnits) -> Mask:
    """Which keys have a total: none of it is unknown, not all of it is withheld, and something was counted."""
    gaps = np.isnan(report.values)
    known: Mask = gaps.sum(axis=1) < (1 if units.below is None else gaps.shape[1])
    return known & report.values.any(axis=1) if report.measure == "counts" and report.rest is None else known


def _of_bags(report: ReportedTotals, sources: Ints, keys: list[str]) -> ReportedTotals:
    return replace(
        report,
        keys=keys,
        values=np.where(sources[:, None] >= 0, report.values[sources], np.nan),
        place_of=lambda bag: report.place_of(int(sources[bag])) if sources[bag] >= 0 else report.place,
    )
