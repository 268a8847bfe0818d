"""`kind: proportions`: rows come in bags, and only each bag's class totals are known."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field

from meanmap.core.classes import ClassIndex, class_key, class_order, named_first
from meanmap.core.limits import Limits
from meanmap.core.names import listing
from meanmap.core.problems import Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Table, Tally
from meanmap.supervision.bags.mean_maps.estimators import Automatic, Estimator, LaplacianMeanMap, MeanMap
from meanmap.supervision.bags.mean_maps.similarity import Edges
from meanmap.supervision.bags.reported.checks import check_information, check_values
from meanmap.supervision.bags.reported.classes import ClassPlan, Pool
from meanmap.supervision.bags.reported.conversion import merge_classes, to_totals
from meanmap.supervision.bags.reported.forms import ByBag, read_column, read_inline
from meanmap.supervision.bags.reported.groups import Groups
from meanmap.supervision.bags.reported.joining import RowBags, join
from meanmap.supervision.bags.reported.options import read_edges, read_weights
from meanmap.supervision.bags.reported.report import CountUnits, ReportedTotals
from meanmap.supervision.bags.reported.tables import TotalsTable, read_table
from meanmap.supervision.bags.supervision import BagSupervision
from meanmap.supervision.descriptor import DatasetDescriptor
from meanmap.supervision.keys import KeyColumns, check_distinct, key_readings
from meanmap.tables.stacking import Stacking

_FORMS = ("proportions", "counts", "proportion_column", "totals")
_OF_COUNTS = {"count_noise_sd": "noise_needs_counts", "count_scale": "needs_counts", "withheld_below": "needs_counts"}


class Proportions(DatasetDescriptor):
    """Rows come in bags, and only each bag's class totals are known.

    Give exactly one of `proportions`, `counts`, `proportion_column` and `totals`. The rows of a bag whose total is null
    or absent, or whose counts are zero for every class, are left out, unless `withheld_below` explains it.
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
    tells = "totals"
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
    """The table that holds the totals."""
    groups: Groups | None = None
    """For a dataset with a row per bag and a column per group. The `bag_column` "row" then numbers its rows."""
    classes: list[ClassValue] | None = None
    """The classes in order. By default they are those that the totals name, or 0 and 1."""
    rest_class: ClassValue | None = None
    """One more class, for the rows of a bag that its totals do not count, such as people who did not vote."""
    pool: Pool | None = None
    """Merges small classes into one."""
    count_noise_sd: Annotated[float, Field(ge=0, le=1e9)] | None = None
    """The standard deviation of privacy noise added to each count. Negative counts are then valid."""
    count_scale: Annotated[float, Field(ge=1e-6, le=1e12)] | None = None
    """The count that stands for one row. `count_noise_sd` and `withheld_below` are in the same units as the counts."""
    withheld_below: Annotated[float, Field(gt=0, le=1e15)] | None = None
    """A count that is null, absent or a mark such as `<5` or `*` is less than this, and not unknown."""
    estimator: Estimator = Automatic()
    """How μ is estimated."""

    def named_datasets(self) -> list[str]:
        return [] if self.totals is None or self.totals.dataset is None else [self.totals.dataset]

    def with_totals(self, dataset: str) -> Self | None:
        if self.totals is None or self.totals.dataset is not None:
            return None
        return self.model_copy(update={"totals": self.totals.model_copy(update={"dataset": dataset})})

    def stacking(self) -> Stacking | None:
        if self.groups is None:
            return None
        if self.weight_column is not None:
            detail = "The columns in `groups` already count the people in each row. Drop `weight_column`."
            raise Refusal("conflicting_fields", detail, pointer("supervision", "weight_column"))
        own = self.totals.columns() if self.totals is not None and self.totals.dataset is None else []
        return self.groups.stacking(self._key(), [reading for _, reading in own])

    def bind_held_out(self, table: Table, limits: Limits, classes: list[ClassValue]) -> BagSupervision:
        # One number per bag is the share of the second class, which is 1 if the classes are 0 and 1.
        numbered = {class_key(value) for value in classes} == {"0", "1"}
        named, index, pool = self.classes or ([0, 1] if numbered else []), ClassIndex(classes), None
        if self.rest_class is not None:
            class_order([self.rest_class], classes, pointer("supervision", "rest_class"))
        if self.pool is not None:  # the model's classes say what is pooled, whatever their sizes here
            named = [each for each in named if index.find(each) is not None]
            pool = None if index.find(self.pool.into) is None else Pool(into=self.pool.into)
        return self.model_copy(update={"classes": named_first(named, classes), "pool": pool}).bind(table, limits)

    def bind(self, table: Table, limits: Limits) -> BagSupervision:
        plan = ClassPlan(self.classes, self.rest_class, self.pool, limits)
        units = CountUnits(self.count_scale, self.count_noise_sd or 0, self.withheld_below)
        tally, bags, report = self._read(table, plan, units)
        check_distinct(tally.readings)
        self._check_units(report)
        report = plan.with_rest(report)
        if self.totals is None:
            check_values(report, units)
        kept, joined, of_keys = join(report, bags, units)
        if self.totals is not None:
            check_values(joined, units)  # a table's other lines, such as footers, may hold any number
        totals, of_counts = to_totals(joined, bags.sizes[kept], units, named_rest=self.rest_class is not None)
        classes, places, of_classes = plan.regroup(joined, totals)
        totals = merge_classes(totals, places, len(classes), units.in_rows().below)
        warnings = [*report.warnings, *of_keys, *of_counts, *of_classes]
        warnings += check_information(totals, classes, report.place)

        groups = np.where(kept, np.cumsum(kept) - 1, -1)
        estimator, weights, graph = self.estimator, None, None
        if isinstance(estimator, MeanMap | LaplacianMeanMap) and isinstance(estimator.bag_weights, dict):
            weights, loose = read_weights(estimator.bag_weights, bags.keys, bags.columns, groups)
            warnings += loose
        if isinstance(estimator, LaplacianMeanMap) and isinstance(estimator.similarity, Edges):
            graph, loose = read_edges(estimator.similarity, bags.keys, bags.columns, groups, report.keys)
            warnings += loose
        return BagSupervision(
            classes=classes,
            tally=tally,
            entry_groups=np.append(groups, -1)[bags.of_entries],
            warnings=tuple(dict.fromkeys(warnings)),
            keys=joined.keys,
            totals=totals,
            estimator=estimator,
            given_weights=weights,
            given_graph=graph,
        )

    def _key(self) -> list[Reading]:
        return key_readings(self.bag_column, "supervision", "bag_column")

    def _check_units(self, report: ReportedTotals) -> None:
        for field, code in _OF_COUNTS.items():
            if getattr(self, field) and report.measure != "counts":
                detail = f"`{field}` describes counts, and these totals are shares. Give counts, or drop it."
                raise Refusal(code, detail, pointer("supervision", field))

    def _read(self, table: Table, plan: ClassPlan, units: CountUnits) -> tuple[Tally, RowBags, ReportedTotals]:
        if len(forms := [form for form in _FORMS if getattr(self, form) is not None]) != 1:
            detail = f"Give exactly one of {listing(_FORMS)}." + (f" This has {listing(forms)}." if forms else "")
            raise Refusal("one_form_of_totals", detail, pointer("supervision"))
        bag = self._key()
        if self.proportion_column is not None:
            share = Reading(self.proportion_column, "number", pointer("supervision", "proportion_column"))
            tally = table.tally(*bag, share)
            return tally, RowBags.of(tally, plan.limits), read_column(tally, plan)
        tally = table.tally(*bag)
        bags = RowBags.of(tally, plan.limits)
        if self.totals is not None:
            groups = len(stacking.labels) if (stacking := self.stacking()) else 0
            return tally, bags, read_table(self.totals, table, bags, self.bag_column, plan, units, groups)
        if self.counts is not None:
            return tally, bags, read_inline(self.counts, "counts", len(bag), plan, units)
        return tally, bags, read_inline(self.proportions or {}, "proportions", len(bag), plan, units)
