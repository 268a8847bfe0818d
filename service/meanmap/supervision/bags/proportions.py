"""`kind: proportions`: rows come in bags, and only each bag's class totals are known."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field

from meanmap.core.classes import class_key, named_first
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import listing
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Table, Tally
from meanmap.supervision.bags.mean_maps.estimators import Automatic, Estimator, LaplacianMeanMap, MeanMap
from meanmap.supervision.bags.mean_maps.similarity import Edges
from meanmap.supervision.bags.reported.checks import check_information, check_values, known_totals, to_totals
from meanmap.supervision.bags.reported.classes import ClassPlan
from meanmap.supervision.bags.reported.forms import ByBag, read_column, read_inline
from meanmap.supervision.bags.reported.options import read_edges, read_weights
from meanmap.supervision.bags.reported.report import ReportedTotals
from meanmap.supervision.bags.reported.tables import TotalsTable, read_table
from meanmap.supervision.bags.supervision import BagSupervision
from meanmap.supervision.descriptor import DatasetDescriptor
from meanmap.supervision.keys import KeyColumns, check_distinct, entry_keys, key_readings, match_keys

_FORMS = ("proportions", "counts", "proportion_column", "totals")


class Proportions(DatasetDescriptor):
    """Rows come in bags, and only each bag's class totals are known.

    Give exactly one of `proportions`, `counts`, `proportion_column` and `totals`. The rows of a bag whose total is null
    or absent, or whose counts are zero for every class, are left out.
    """

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "kind": "proportions",
                    "bag_column": "precinct",
                    "counts": {"A": {"no": 70, "yes": 30}, "B": {"no": 45, "yes": 55}},
                }
            ]
        }
    )
    in_words = "bag totals"
    y_field = "bag_column"

    kind: Literal["proportions"]
    bag_column: KeyColumns
    """The column or columns that say which bag a row is in. Write a key of several columns as `Wake|01`."""
    proportions: ByBag | None = None
    """By bag key: each class's share, or one number for the share of the second class."""
    counts: ByBag | None = None
    """By bag key: each class's count, or one number for the second class out of the bag's rows."""
    proportion_column: str | None = None
    """A column that repeats, on each row, its bag's share of the second class."""
    totals: TotalsTable | None = None
    """A second table that holds the totals."""
    classes: list[ClassValue] | None = None
    """The classes in order. By default they are those that the totals name, or 0 and 1."""
    count_noise_sd: Annotated[float, Field(ge=0, le=1e9)] | None = None
    """The standard deviation of privacy noise added to each count. Negative and fractional counts are then valid."""
    estimator: Estimator = Automatic()
    """How μ is estimated."""

    def named_datasets(self) -> list[str]:
        return [] if self.totals is None or self.totals.dataset is None else [self.totals.dataset]

    def with_totals(self, dataset: str) -> Self | None:
        if self.totals is None or self.totals.dataset is not None:
            return None
        return self.model_copy(update={"totals": self.totals.model_copy(update={"dataset": dataset})})

    def bind_held_out(self, table: Table, limits: Limits, classes: list[ClassValue]) -> BagSupervision:
        # One number per bag is the share of the second class, which is 1 if the classes are 0 and 1.
        numbered = {class_key(value) for value in classes} == {"0", "1"}
        own = named_first(self.classes or ([0, 1] if numbered else []), classes)
        return self.model_copy(update={"classes": own}).bind(table, limits)

    def bind(self, table: Table, limits: Limits) -> BagSupervision:
        tally, report = self._read(table, limits)
        noise_sd = self.count_noise_sd or 0
        if noise_sd and report.measure != "counts":
            detail = "`count_noise_sd` describes noise on counts, and these totals are shares. Give counts, or drop it."
            raise Refusal("noise_needs_counts", detail, pointer("supervision", "count_noise_sd"))
        check_values(report, noise_sd)

        columns = sum(reading.role == "key" for reading in tally.readings)
        check_distinct(tally.readings)
        keys, entry_bags, sizes = _bags_in(tally, columns, limits)
        sources, key_warnings = _join(report, keys, columns, sizes, keyless=tally.counts[entry_bags < 0].sum())
        kept = sources >= 0
        totals, count_warnings = to_totals(report, sources[kept], sizes[kept], noise_sd)
        warnings = [*report.warnings, *key_warnings, *count_warnings, *check_information(totals, report)]

        groups = np.where(kept, np.cumsum(kept) - 1, -1)
        estimator, weights, graph = self.estimator, None, None
        if isinstance(estimator, MeanMap | LaplacianMeanMap) and isinstance(estimator.bag_weights, dict):
            weights, loose = read_weights(estimator.bag_weights, keys, columns, groups)
            warnings += loose
        if isinstance(estimator, LaplacianMeanMap) and isinstance(estimator.similarity, Edges):
            graph, loose = read_edges(estimator.similarity, keys, columns, groups, report.keys)
            warnings += loose
        return BagSupervision(
            classes=report.classes,
            tally=tally,
            entry_groups=np.append(groups, -1)[entry_bags],
            warnings=tuple(dict.fromkeys(warnings)),
            keys=[keys[bag] for bag in np.flatnonzero(kept)],
            totals=totals,
            estimator=estimator,
            given_weights=weights,
            given_graph=graph,
        )

    def _read(self, table: Table, limits: Limits) -> tuple[Tally, ReportedTotals]:
        if len(forms := [form for form in _FORMS if getattr(self, form) is not None]) != 1:
            detail = f"Give exactly one of {listing(_FORMS)}." + (f" This has {listing(forms)}." if forms else "")
            raise Refusal("one_form_of_totals", detail, pointer("supervision"))
        bag, plan = key_readings(self.bag_column, "supervision", "bag_column"), ClassPlan(self.classes, limits)
        if self.proportion_column is not None:
            share = Reading(self.proportion_column, "number", pointer("supervision", "proportion_column"))
            tally = table.tally(*bag, share)
            return tally, read_column(tally, plan)
        tally = table.tally(*bag)
        if self.totals is not None:
            return tally, read_table(self.totals, table, self.bag_column, plan)
        if self.counts is not None:
            return tally, read_inline(self.counts, "counts", len(bag), plan)
        return tally, read_inline(self.proportions or {}, "proportions", len(bag), plan)


def _bags_in(tally: Tally, columns: int, limits: Limits) -> tuple[list[str], Ints, Floats]:
    """The bags' keys, each entry's bag (−1 with no key), and the bags' sizes."""
    numbers: dict[str, int] = {}
    entry_bags = np.array(
        [-1 if key is None else numbers.setdefault(key, len(numbers)) for key in entry_keys(tally, columns)],
        dtype=np.int64,
    )
    if len(numbers) > limits.max_bags:
        detail = f"There are {len(numbers):,} bags, and the limit is {limits.max_bags:,}. Merge some, or use fewer."
        raise Refusal("too_many_bags", detail, tally.readings[0].place)
    return list(numbers), entry_bags, np.bincount(entry_bags + 1, tally.counts, len(numbers) + 1)[1:].astype(float)


def _join(
    report: ReportedTotals, keys: list[str], columns: int, sizes: Floats, keyless: float
) -> tuple[Ints, list[Notice]]:
    """For each bag in the rows, the place of its total in the report, or −1; and what matched on one side only."""
    match, known = match_keys(report.keys, keys, columns), known_totals(report)
    used = known & (match.bags >= 0)
    if not known.any():
        raise Refusal("no_totals", "No bag has a total. Give totals for at least two bags.", report.place)
    if not used.any():
        raise Refusal(
            "no_matching_bags",
            f"No total belongs to a bag in the rows. The totals have keys such as {listing(report.keys[:3])}, and "
            f"the rows have {listing(keys[:3]) or 'none'}. Check `bag_column`, and write the keys alike on both sides.",
            report.place,
        )
    sources = np.full(len(keys), -1)
    sources[match.bags[used]] = np.flatnonzero(used)

    warnings = [*match.warnings]
    if len(unknown := np.flatnonzero(sources < 0)):
        detail = (
            f"{sizes[unknown].sum():,.0f} of the rows were left out, because {len(unknown):,} of the bags have no "
            f"known total: {listing([keys[bag] for bag in unknown])}."
        )
        warnings.append(Notice(code="bags_without_totals", detail=detail))
    if len(spare := np.flatnonzero(known & ~used)):
        detail = (
            f"{len(spare):,} of the totals were ignored, because no row has their key: "
            f"{listing([report.keys[key] for key in spare])}."
        )
        warnings.append(Notice(code="totals_without_rows", detail=detail))
    if keyless:
        warnings.append(
            Notice(code="rows_without_bag", detail=f"{keyless:,.0f} of the rows have no bag, and were left out.")
        )
    return sources, warnings
