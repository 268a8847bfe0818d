"""`kind: marginals`, and its checks against the rows."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import ConfigDict, Field

from meanmap.core.classes import check_classes, classes_from_keys
from meanmap.core.findings import Finding
from meanmap.core.limits import Limits
from meanmap.core.names import fold, quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue, Table
from meanmap.supervision.descriptor import DatasetDescriptor
from meanmap.supervision.marginals.cells import Cells, match_report, tolerance
from meanmap.supervision.marginals.consistency import is_sample, noise_shown
from meanmap.supervision.marginals.reports import Report, Reported, read_report, shown
from meanmap.supervision.marginals.supervision import ReportedSums

_MOST_REPORTS = 1000
_ENOUGH_COVERAGE = 0.95


class Marginals(DatasetDescriptor):
    """The rows have no labels. Several reports count the classes, each in the cells of some of the rows' columns."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "kind": "marginals",
                    "count_noise_sd": 5,
                    "reports": [
                        {"dataset": "ds_1", "key": ["campaign", "device"], "counts": "conversions", "rows": "clicks"},
                        {"dataset": "ds_2", "key": ["region"], "counts": "conversions", "rows": "clicks"},
                    ],
                }
            ]
        }
    )
    in_words = "overlapping reports"

    kind: Literal["marginals"]
    reports: Annotated[list[Report], Field(min_length=1, max_length=_MOST_REPORTS)]
    """Their cells are the features."""
    classes: list[ClassValue] | None = None
    """By default those that the reports' `counts` name, or else 0 and 1."""
    count_noise_sd: Annotated[float, Field(ge=0, le=1e18)] = 0
    """The standard deviation of any noise that was added to each count."""
    count_scale: Annotated[float, Field(ge=1e-9, le=1e18)] = 1
    """The reported value that stands for one. `count_noise_sd` and `withheld_below` are in the reported units too."""
    withheld_below: Annotated[float, Field(gt=0, le=1e18)] | None = None
    """A count that is empty, left out or a mark such as `<5` is less than this, and not unknown."""

    def named_datasets(self) -> list[str]:
        return list(dict.fromkeys(report.dataset for report in self.reports))

    def bind(self, table: Table, limits: Limits) -> ReportedSums:
        classes, stated = self._classes(limits), self.count_noise_sd / self.count_scale
        below = None if self.withheld_below is None else self.withheld_below / self.count_scale
        read = list(self._read(table, classes, limits))
        table.expect_to_read(sum(len(report.key) for report in read))
        reports = [match_report(report, table, stated, below) for report in read]
        sampled, noise = is_sample(reports, stated), noise_shown(reports, stated, classes)
        tally = table.tally()
        bound = ReportedSums(
            classes=classes,
            tally=tally,
            entry_groups=np.zeros(len(tally.counts), np.int64),
            warnings=tuple(_warnings(reports, noise)),
            reports=reports,
            noise_sd=noise,
            sampled=sampled,
            findings=tuple(self._findings(reports, noise)),
        )
        if (prior := bound.operator[-1]).min() <= 1e-12:
            detail = (
                f"The reports count no rows of class {quote(classes[int(prior.argmin())])}, or too few to show through "
                "their noise. Use reports that cover a longer period."
            )
            raise Refusal("impossible_class_prior", detail, pointer("supervision", "reports"))
        return bound

    def _classes(self, limits: Limits) -> list[ClassValue]:
        named = [name for report in self.reports if not isinstance(report.counts, str) for name in report.counts]
        classes = classes_from_keys(named or ["0", "1"]) if self.classes is None else self.classes
        check_classes(classes, limits, pointer("supervision", "classes"))
        return classes

    def _read(self, table: Table, classes: list[ClassValue], limits: Limits) -> Iterator[Reported]:
        """With all the checks that need no pass over the rows."""
        keys, columns, cells = dict[frozenset[str], Reported](), set[str](), 0
        for number, each in enumerate(self.reports):
            report = read_report(each, number, table, classes, self.count_scale, self.withheld_below)
            first = keys.setdefault(frozenset(fold(reading.column) for reading in report.key), report)
            if first is not report:
                detail = f"There are two reports with one key: {first} and {report}. Merge them, or keep one."
                raise Refusal("duplicate_report", detail, report.place("key"))
            if (cells := cells + len(report.cells)) * (len(classes) - 1) > limits.max_bags:
                detail = f"The reports have more than {limits.max_bags:,} counts. Leave out those with the most cells."
                raise Refusal("too_many_cells", detail, report.place())
            for reading in (reading for reading in report.key if reading.column not in columns):
                columns.add(reading.column)
                try:
                    table.tally(reading)
                except Refusal as refusal:
                    detail = f"The rows cannot be put in the cells of {report}. {refusal.detail}"
                    raise Refusal(refusal.code, detail, *refusal.places) from None
            yield report

    def _findings(self, reports: Sequence[Cells], noise: float) -> Iterator[Finding]:
        if noise > self.count_noise_sd / self.count_scale:
            detail = (
                f"The reports disagree as if their noise were {noise * self.count_scale:,.3g}, and `count_noise_sd` is "
                f"{self.count_noise_sd:,.3g}. The fit allows for the larger. Check that they count the same rows."
            )
            yield Finding(code="noise_understated", level="caution", detail=detail)
        if (best := max(each.coverage for each in reports)) < _ENOUGH_COVERAGE:
            detail = (
                f"No report has counts for more than {best:.0%} of the rows, so the overall rate is that of those "
                "alone. If small counts are left out, it is too high: give `withheld_below`."
            )
            yield Finding(code="rows_not_covered", level="caution", detail=detail)


def _warnings(reports: Sequence[Cells], noise: float) -> Iterator[Notice]:
    """One of each code, however many reports share it."""
    yield from {notice.code: notice for each in reports for notice in each.warnings}.values()
    unknown = [(each, at) for each in reports for at in np.flatnonzero((each.held > 0) & ~each.usable).tolist()]
    if unknown:
        each, at = unknown[0]
        detail = (
            f"{len(unknown):,} of the cells have rows and no count, such as {shown(each.cells[at])} in {each.report}. "
            "They are not used as features. If small counts are left out, give `withheld_below`: 1 if only zeros are."
        )
        yield Notice(code="cells_without_counts", detail=detail)
    clearly = tolerance(np.array(noise / 2), 1, np.zeros(1)) - 1  # a report may list empty cells, with their noise
    stray = [
        (each, at)
        for each in reports
        if each.report.sizes is None
        for at in np.flatnonzero((each.held == 0) & (each.counts > clearly).any(axis=1)).tolist()
    ]
    if stray:
        each, at = stray[0]
        detail = (
            f"{len(stray):,} of the cells have a count and no rows, such as {shown(each.cells[at])} in {each.report}. "
            "They were ignored. If the rows are a sample, name each report's column of sizes as `rows`."
        )
        yield Notice(code="cells_without_rows", detail=detail)
