"""Rows come in bags, and only each bag's class totals are known."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter
from scipy.sparse import csr_array

from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import listing
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Table, Tally
from meanmap.learn.bags.checks import check_information, check_values, known_totals, to_totals
from meanmap.learn.bags.estimators import Automatic, BagEstimator, Bags, Estimator, LaplacianMeanMap, MeanMap
from meanmap.learn.bags.keys import match_keys
from meanmap.learn.bags.likelihood import bag_losses
from meanmap.learn.bags.options import read_edges, read_weights
from meanmap.learn.bags.report import ByBag, Report, TotalsTable, read_column, read_inline, read_table
from meanmap.learn.bags.similarity import Edges
from meanmap.learn.bags.sums import present_bags
from meanmap.learn.bags.totals import Totals, spread
from meanmap.learn.estimate import Estimate, Targets
from meanmap.learn.rows import Block, Rows
from meanmap.learn.supervision.base import Context, Descriptor, Signal

_FORMS = ("proportions", "counts", "proportion_column", "totals")
_ESTIMATORS: TypeAdapter[BagEstimator] = TypeAdapter(Estimator)


@dataclass(frozen=True, kw_only=True)
class BagSignal(Signal):
    """A group is a bag that has both rows and a total."""

    unit: ClassVar[Literal["row", "group"] | None] = "group"

    keys: list[str]  # as the rows spell them
    totals: Totals
    estimator: BagEstimator
    given_weights: Floats | None = None  # (G,)
    given_graph: csr_array | None = None  # (G, G)

    @property
    def sizes(self) -> Floats:
        """The rows in each bag, (G,)."""
        return self.totals.sizes

    @property
    def shares(self) -> Floats:
        """As reported, (G, K)."""
        return self.totals.shares

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        return self._estimate(rows, context, self.estimator)

    def reestimate(self, rows: Rows, context: Context, whole: Estimate) -> Estimate:
        return self._estimate(rows, context, _ESTIMATORS.validate_python(whole.estimator))

    def _estimate(self, rows: Rows, context: Context, asked: BagEstimator) -> Estimate:
        bags = self._bags(rows, context)
        estimator = asked.resolved(bags)
        outcome = estimator.apply(bags)
        table = np.tile(outcome.targets.table.mean(axis=0), (len(self.keys), 1))
        table[bags.numbers] = outcome.targets.table
        targets, totals = Targets(table, outcome.targets.slopes), bags.totals
        return Estimate(
            targets.operator(rows),
            targets,
            outcome.suggested_l2,
            estimator.model_dump(mode="json", exclude_none=True),
            extras={"drawn_by_class": np.ones(1)} if totals.variances.any() and bags.drawn_by_class else {},
            diagnostics={
                "bags": len(totals),
                "smallest_bag": int(totals.sizes.min()),
                "median_bag": float(np.median(totals.sizes)),
                "largest_bag": int(totals.sizes.max()),
                "pure_bags": int((totals.shares == 1).any(axis=1).sum()),
                "share_sd": float(np.sqrt(spread(totals.sizes, totals.shares) / 2)),
                "share_dispersion": totals.dispersion,
                **outcome.diagnostics,
            },
            warnings=outcome.warnings,
        )

    def held_out_losses(self, probabilities: Floats, block: Block, estimate: Estimate) -> Floats:
        """The negative log-likelihood of the total of each bag in the block, in group order."""
        return bag_losses(probabilities, block.groups, self.likelihood_totals(estimate))

    def likelihood_totals(self, estimate: Estimate) -> Totals:
        """The totals as the likelihood should read them. If they are inexact, that depends on how bags were filled."""
        return self.totals.drawn_by_class() if "drawn_by_class" in estimate.extras else self.totals

    def class_means(self, rows: Rows, context: Context, estimate: Estimate) -> Floats:
        """Each class's mean row in each bag, (G, K, d), in encoded units. `rows` must hold every bag."""
        estimator = _ESTIMATORS.validate_python(estimate.estimator)
        return estimator.class_means(self._bags(rows, context), (estimate.operator / estimate.class_prior).T)

    def _bags(self, rows: Rows, context: Context) -> Bags:
        numbers = present_bags(rows, self.sizes)
        weights = None if self.given_weights is None else self.given_weights[numbers]
        graph = None if self.given_graph is None else self.given_graph[numbers][:, numbers]
        return Bags(rows, numbers, self.totals[numbers], context.seed, weights, graph)


class Proportions(Descriptor):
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

    kind: Literal["proportions"]
    bag_column: str
    """The column that says which bag a row is in."""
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

    def bind(self, table: Table, limits: Limits) -> BagSignal:
        tally, report = self._read(table, limits)
        noise_sd = self.count_noise_sd or 0
        if noise_sd and report.measure != "counts":
            detail = "`count_noise_sd` describes noise on counts, and these totals are shares. Give counts, or drop it."
            raise Refusal("noise_needs_counts", detail, pointer("supervision", "count_noise_sd"))
        check_values(report, noise_sd)

        keys, entry_bags, sizes = _bags_in(tally, limits)
        sources, key_warnings = _join(report, keys, sizes, keyless=int(tally.counts.sum() - sizes.sum()))
        kept = sources >= 0
        totals, count_warnings = to_totals(report, sources[kept], sizes[kept], noise_sd)
        warnings = [*report.warnings, *key_warnings, *count_warnings, *check_information(totals, report)]

        groups = np.where(kept, np.cumsum(kept) - 1, -1)
        estimator, weights, graph = self.estimator, None, None
        if isinstance(estimator, MeanMap | LaplacianMeanMap) and isinstance(estimator.bag_weights, dict):
            weights, loose = read_weights(estimator.bag_weights, keys, groups)
            warnings += loose
        if isinstance(estimator, LaplacianMeanMap) and isinstance(estimator.similarity, Edges):
            graph, loose = read_edges(estimator.similarity, keys, groups, report.keys)
            warnings += loose
        return BagSignal(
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

    def _read(self, table: Table, limits: Limits) -> tuple[Tally, Report]:
        if len(forms := [form for form in _FORMS if getattr(self, form) is not None]) != 1:
            detail = f"Give exactly one of {listing(_FORMS)}." + (f" This has {listing(forms)}." if forms else "")
            raise Refusal("one_form_of_totals", detail, pointer("supervision"))
        bag = Reading(self.bag_column, "key", pointer("supervision", "bag_column"))
        if self.proportion_column is not None:
            share = Reading(self.proportion_column, "number", pointer("supervision", "proportion_column"))
            tally = table.tally(bag, share)
            return tally, read_column(tally, self.classes, limits)
        tally = table.tally(bag)
        if self.totals is not None:
            return tally, read_table(self.totals, table, self.bag_column, self.classes, limits)
        if self.counts is not None:
            return tally, read_inline(self.counts, "counts", self.classes, limits)
        return tally, read_inline(self.proportions or {}, "proportions", self.classes, limits)


def _bags_in(tally: Tally, limits: Limits) -> tuple[list[str], Ints, Floats]:
    """The bags' keys, each entry's bag (−1 with no key), and the bags' sizes."""
    numbers: dict[str, int] = {}
    entry_bags = np.array(
        [-1 if key is None else numbers.setdefault(str(key), len(numbers)) for key in tally.values[0]], dtype=np.int64
    )
    if len(numbers) > limits.max_bags:
        detail = f"There are {len(numbers):,} bags, and the limit is {limits.max_bags:,}. Merge some, or use fewer."
        raise Refusal("too_many_bags", detail, tally.readings[0].place)
    return list(numbers), entry_bags, np.bincount(entry_bags + 1, tally.counts, len(numbers) + 1)[1:].astype(float)


def _join(report: Report, keys: list[str], sizes: Floats, keyless: int) -> tuple[Ints, list[Notice]]:
    """For each bag in the rows, the place of its total in the report, or −1; and what matched on one side only."""
    match, known = match_keys(report.keys, keys), known_totals(report)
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
            Notice(code="rows_without_bag", detail=f"{keyless:,} of the rows have no bag, and were left out.")
        )
    return sources, warnings
