"""Freezing an encoder from a dataset's profile."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa

from meanmap.core.names import quote
from meanmap.core.problems import Notice
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features, Selection, is_constant, select
from meanmap.features.inputs import SMALLEST_SCALE, Boolean, Category, Date, Input, Number, Sparse, Text, Vector
from meanmap.features.statistics import ALL_LEVELS, RowWeights, Statistics
from meanmap.tables.frame import Frame
from meanmap.tables.ingest import at_most, stray_notices
from meanmap.tables.options import ColumnType
from meanmap.tables.parts import columns_of, open_part
from meanmap.tables.profile import MOST_LEVELS, Column, level_budget
from meanmap.tables.spelling.dialect import TRUTH_VALUES

_POOL_ABOVE_LEVELS, _RARE_BELOW_ROWS = 50, 5

MapParts = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


def fit_encoder(
    frame: Frame,
    features: Features,
    reserved: Collection[str],
    weights: RowWeights | None = None,
    map_parts: MapParts = map,
) -> tuple[Encoder, tuple[Notice, ...]]:
    """A row of weight n counts as n rows, but the columns' types and which are row ids go by the stored rows.

    `map_parts(function, frame.parts)` runs a scan, where one is needed.
    """
    selection = select(frame.profile, features, reserved)
    columns = {name: Statistics(frame.profile.by_name[name], kind) for name, kind in selection.types.items()}
    notices = [notice for each in columns.values() for notice in stray_notices(each.column, each.kind)]
    crowded = level_budget(len(frame.profile.columns)) < ALL_LEVELS
    unknown = {
        name: each.kind
        for name, each in columns.items()
        if weights is not None or _lacks_levels(each.column, each.kind, crowded=crowded)
    }
    if unknown:
        pieces = [piece for piece in map_parts(partial(_survey_part, unknown, weights), frame.parts) if piece]
        for name, found in zip(unknown, zip(*pieces, strict=True), strict=False):
            merged = reduce(Statistics.followed_by, found)
            columns[name] = replace(merged, column=merged.column.changed(dialect=columns[name].column.dialect))

    varying = {name: each.kind for name, each in columns.items() if not is_constant(each.column, each.kind)}
    selection = Selection(
        varying, selection.ids, selection.constants + [name for name in columns if name not in varying]
    )
    selection.require_some()
    inputs = [_input(columns[name]) for name in varying]
    for item in inputs:
        if isinstance(item, Category):
            notices += _category_notices(item, columns[item.name])
    return Encoder(inputs), (*selection.notices(), *at_most(notices))


def _lacks_levels(column: Column, kind: ColumnType, *, crowded: bool) -> bool:
    """Whether the profile has left out levels that might be few enough to list."""
    return kind == "category" and (column.spellings is None or (crowded and not column.spellings.complete))


def _survey_part(
    types: dict[str, ColumnType], weights: RowWeights | None, fetch: Callable[[], pa.Buffer]
) -> list[Statistics]:
    table = open_part(fetch())
    kept, uneven = None, None
    if weights is not None:
        given = weights(table)
        kept = given > 0
        if not kept.any():
            return []
        if (given != kept).any():  # some weight is neither 0 nor 1
            uneven = given[kept].astype(np.float64, copy=False)
    return [
        Statistics.of(name, kind, cells if kept is None or kept.all() else cells.only(kept), uneven)
        for (name, kind), cells in zip(types.items(), columns_of(table, types), strict=True)
    ]


def _input(statistics: Statistics) -> Input:
    column, kind = statistics.column, statistics.kind
    common: dict[str, Any] = {"name": column.name, "missing": column.dialect.missing}
    if moments := column.moments(kind):
        centres, deviations = statistics.means_and_deviations()
        scales = [scale if scale >= SMALLEST_SCALE else 1.0 for scale in deviations]
        common["flags_missing"] = statistics.has_gaps
        if kind == "vector":
            return Vector(centres=tuple(centres), scales=tuple(scales), **common)
        common |= {"centre": centres[0], "scale": scales[0]}
        if kind == "date":
            return Date(order=column.dialect.date_order, hours=not moments.whole, **common)
        return Number(decimal=column.dialect.decimal, **common)
    if kind == "sparse":
        return Sparse(features=column.sparse_width or 1, **common)
    if kind == "text":
        return Text(buckets=_buckets(max(statistics.words, statistics.rows)), **common)

    levels = statistics.levels
    common["flags_missing"] = statistics.has_gaps
    if levels is None or len(levels.counts) > MOST_LEVELS:
        return Category(buckets=_buckets(statistics.rows), **common)
    if kind == "boolean":
        share = sum(TRUTH_VALUES[level] * count for level, count in levels.counts.items()) / sum(levels.counts.values())
        scale = (share * (1 - share)) ** 0.5
        return Boolean(centre=share, scale=scale if scale >= SMALLEST_SCALE else 1.0, **common)
    least = _RARE_BELOW_ROWS if len(levels.counts) > _POOL_ABOVE_LEVELS else 0
    ordered = sorted(levels.counts, key=lambda level: (len(level) if level.isdecimal() else 99, level))
    rare = {level for level in ordered if levels.counts[level] < least}
    rare = rare if len(rare) < len(ordered) else set()  # pooling them all would leave a constant
    return Category(
        levels=tuple(levels.shown(level) for level in ordered if level not in rare),
        pooled=tuple(levels.shown(level) for level in ordered if level in rare),
        **common,
    )


def _buckets(terms: int) -> int:
    return 1 << min(max(terms.bit_length(), 12), 18)


def _category_notices(item: Category, statistics: Statistics) -> list[Notice]:
    if item.buckets:
        detail = f"Column {quote(item.name)} has very many levels, so they are hashed into {item.buckets:,} features."
        return [Notice(code="levels_hashed", detail=detail)]
    notices = list(statistics.levels.notices(item.name) if statistics.levels else ())
    if item.pooled:
        detail = (
            f"In column {quote(item.name)}, {len(item.pooled):,} levels with fewer than {_RARE_BELOW_ROWS} rows each "
            "share one feature, '(other)'."
        )
        notices.append(Notice(code="levels_pooled", detail=detail))
    return notices
