"""From a party's rows to its summary, in a few passes and bounded memory.

A sum over one row is that row. So no level, class or block that is written out has fewer than `least` rows, and no
number is written out that only so few rows differ in. This blunts the plainest exposure. It is not a privacy guarantee.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.core.classes import class_key
from meanmap.core.gram import gram
from meanmap.core.matrix import Floats
from meanmap.core.names import fold, listing, quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import ClassValue
from meanmap.supervision.parties.blocks import Key, Scan, sum_blocks
from meanmap.supervision.parties.columns import (
    CategoryColumn,
    Column,
    Feature,
    NumberColumn,
    indicators,
    positions,
    restatement,
)
from meanmap.supervision.parties.summary import MOST_FEATURES, EstimatorName, Group, Summary

LEAST_ROWS = 5


class Exposure(Refusal):
    """There are too few rows to hide anyone among them."""

    def __init__(self, *causes: str) -> None:
        remedy = "Add rows, or lower --min-rows if exposure is acceptable."
        super().__init__("group_too_small", " ".join([*causes, remedy]))


@dataclass(frozen=True)
class Holding:
    """What one party has."""

    column: str  # of the labels
    classes: Sequence[ClassValue]
    columns: Sequence[Column]
    scan: Scan  # encoded by `columns`


@dataclass(frozen=True)
class _Totals:
    by_class: Floats  # (K, d)
    gram: Floats  # (d, d)
    spread_out: dict[str, bool]  # by number column: whether its variation rests on `least` rows or more


def summarise(
    holding: Holding, estimator: EstimatorName, shared: Sequence[str], least: int = LEAST_ROWS
) -> tuple[Summary, list[Notice]]:
    """`shared` names some of the holding's columns, exactly."""
    check_width(len(positions(holding.columns)) - 1)
    totals = _add_up(holding, least)
    count = round(totals.gram[-1, -1])
    for label, rows in zip(holding.classes, totals.by_class[:, -1], strict=True):
        if rows < least:
            raise Exposure(f"The class {quote(class_key(label))} has {rows:.0f} rows, whose sums would expose them.")
    columns, notices = _safe_columns(holding.columns, totals, least)
    by_name = {column.name: column for column in columns}
    if not columns or not by_name.keys() >= set(shared):
        raise Exposure(*(notice.detail for notice in notices if notice.code == "column_withheld"))

    restate, products = restatement(holding.columns, columns), None
    sums: dict[Key, Floats] = {(label, None): total for label, total in enumerate(totals.by_class)}
    if estimator == "rados":
        sums = sum_blocks(holding.scan, count, holding.columns, [by_name[name] for name in shared], least)
        if pooled := sum(total[-1] for (_, block), total in sums.items() if block is None):
            detail = f"{pooled:,.0f} of {count:,} rows are pooled by class, so that no block has under {least} rows."
            notices.append(Notice(code="blocks_pooled", detail=detail))
    else:
        if least > 1 and count <= restate.shape[1]:
            raise Exposure(f"The products of {restate.shape[1] - 1:,} features over {count:,} rows would expose them.")
        products = (restate.T @ totals.gram @ restate)[:-1, :-1].tolist()
    groups = [
        Group(label=holding.classes[label], block=block, rows=round(total[-1]), sums=(total @ restate)[:-1].tolist())
        for (label, block), total in sums.items()
    ]
    summary = Summary(
        format="meanmap-summary",
        version=1,
        estimator=estimator,
        column=holding.column,
        shared=list(shared) if estimator == "rados" else [],
        columns=columns,
        groups=groups,
        products=products,
    )
    return summary, notices


def check_width(features: int) -> None:
    if features > MOST_FEATURES:
        detail = f"One party's columns give {features:,} features, and {MOST_FEATURES:,} is the most. Exclude some."
        raise Refusal("too_many_features", detail, pointer("features"))


def _add_up(holding: Holding, least: int) -> _Totals:
    width, classes = len(positions(holding.columns)), len(holding.classes)
    numbers = [column for column in holding.columns if isinstance(column, NumberColumn)]
    gappy = np.array([column.flags_missing for column in numbers], dtype=bool)
    by_class, products = np.zeros((width, classes)), np.zeros((width, width))
    extremes = np.full((least, 2 * len(numbers)), np.inf)  # each number's lowest values, then its negation's
    for batch in holding.scan():
        by_class += batch.x.weighted_sum(np.eye(classes)[batch.groups])
        products += gram(batch.x)
        values = batch.x.dense[:, : len(numbers)]
        signed = np.where(np.tile(gappy & (values == 0), 2), np.inf, np.hstack([values, -values]))
        extremes = np.partition(np.vstack([extremes, signed]), least - 1, axis=0)[:least]
    lows, negated_highs = extremes[-1].reshape(2, -1)
    spread_out = (lows < -negated_highs) | (least == 1)
    return _Totals(by_class.T, products, {column.name: bool(spread_out[at]) for at, column in enumerate(numbers)})


def _safe_columns(columns: Sequence[Column], totals: _Totals, least: int) -> tuple[list[Column], list[Notice]]:
    counts = dict(zip(positions(columns), totals.gram[-1].round().tolist(), strict=True))
    safe: list[Column] = []
    withheld, pooled = [], []
    for column in columns:
        kept: Column | None = None
        if isinstance(column, CategoryColumn):
            kept = _pool_levels(column, counts, least)
            pooled += [column.name] * (kept not in (None, column))
        elif totals.spread_out[column.name]:
            kept = column.model_copy(update={"flags_missing": counts.get(Feature(column.name, "missing"), 0) >= least})
        if kept is None:
            withheld.append(column.name)
        else:
            safe.append(kept)
    notices = []
    if pooled:
        detail = f"In {listing(pooled)}, the smallest levels share one feature, so that none has under {least} rows."
        notices.append(Notice(code="levels_pooled", detail=detail))
    if withheld:
        detail = f"Left out {listing(withheld)}, whose sums would single out fewer than {least} rows."
        notices.append(Notice(code="column_withheld", detail=detail))
    return safe, notices


def _pool_levels(column: CategoryColumn, counts: dict[Feature, float], least: int) -> CategoryColumn | None:
    """The pool must be large enough too, since it is what is left when the named levels are taken from the whole."""
    pool, kept = counts.get(Feature(column.name, "other"), 0), set()
    for feature in sorted((each for each in indicators(column) if each.role != "other"), key=counts.__getitem__):
        if counts[feature] < least or 0 < pool < least:
            pool += counts[feature]
        else:
            kept.add(feature)
    levels = tuple(level for level in column.levels if Feature(column.name, "level", fold(level)) in kept)
    changes = {"levels": levels, "pools_rare": pool > 0, "flags_missing": Feature(column.name, "missing") in kept}
    return column.model_copy(update=changes) if levels else None
