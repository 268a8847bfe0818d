"""Freezing an encoder from a dataset's profile."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import pyarrow as pa

from meanmap.core.matrix import Mask
from meanmap.core.names import quote
from meanmap.core.problems import Notice
from meanmap.features.encoder import Encoder
from meanmap.features.features import Features, Selection, is_constant, select
from meanmap.features.inputs import SMALLEST_SCALE, Boolean, Category, Date, Input, Number, Sparse, Text, Vector
from meanmap.tables.frame import Frame
from meanmap.tables.ingest import at_most, stray_notices
from meanmap.tables.options import ColumnType
from meanmap.tables.parts import columns_of, open_part
from meanmap.tables.profile import MOST_LEVELS, Column, level_budget
from meanmap.tables.spelling.dialect import TRUTH_VALUES
from meanmap.tables.survey import survey

_POOL_ABOVE_LEVELS, _RARE_BELOW_ROWS = 50, 5
_ALL_LEVELS = level_budget(1)

MapParts = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


def fit_encoder(
    frame: Frame,
    features: Features,
    reserved: Collection[str],
    keep: Callable[[pa.Table], Mask] | None = None,
    map_parts: MapParts = map,
) -> tuple[Encoder, tuple[Notice, ...]]:
    """`keep` picks the rows to train on. `map_parts(function, frame.parts)` runs a scan, where one is needed."""
    selection = select(frame.profile, features, reserved)
    columns = {name: frame.profile.by_name[name] for name in selection.types}
    notices = [notice for name, kind in selection.types.items() for notice in stray_notices(columns[name], kind)]
    crowded = level_budget(len(frame.profile.columns)) < _ALL_LEVELS
    unknown = {
        name: kind
        for name, kind in selection.types.items()
        if keep is not None or _lacks_levels(columns[name], kind, crowded=crowded)
    }
    if unknown:
        pieces = [piece for piece in map_parts(partial(_survey_part, unknown, keep), frame.parts) if piece]
        for name, found in zip(unknown, zip(*pieces, strict=True), strict=False):
            merged = reduce(lambda left, right: left.followed_by(right, _ALL_LEVELS), found)
            columns[name] = merged.changed(dialect=columns[name].dialect)

    varying = {name: kind for name, kind in selection.types.items() if not is_constant(columns[name], kind)}
    selection = Selection(
        varying, selection.ids, selection.constants + [name for name in columns if name not in varying]
    )
    selection.require_some()
    inputs = [_input(columns[name], kind) for name, kind in varying.items()]
    for item in inputs:
        if isinstance(item, Category):
            notices += _category_notices(item, columns[item.name])
    return Encoder(inputs), (*selection.notices(), *at_most(notices))


def _lacks_levels(column: Column, kind: ColumnType, *, crowded: bool) -> bool:
    """Whether the profile has left out levels that might be few enough to list."""
    return kind == "category" and (column.spellings is None or (crowded and not column.spellings.complete))


def _survey_part(
    types: dict[str, ColumnType], keep: Callable[[pa.Table], Mask] | None, fetch: Callable[[], pa.Buffer]
) -> list[Column]:
    table = open_part(fetch())
    kept = None if keep is None else keep(table)
    if kept is not None and not kept.any():
        return []
    found = []
    for (name, kind), cells in zip(types.items(), columns_of(table, types), strict=True):
        as_levels = kind in ("category", "text", "boolean")
        cells = cells if kept is None or kept.all() else cells.only(kept)
        found.append(survey(name, cells, _ALL_LEVELS if as_levels else 0, as_levels=as_levels))
    return found


def _input(column: Column, kind: ColumnType) -> Input:
    common: dict[str, Any] = {"name": column.name, "missing": column.dialect.missing}
    if moments := column.moments(kind):
        centres, scales = moments.means, [scale if scale >= SMALLEST_SCALE else 1.0 for scale in moments.deviations]
        common["flags_missing"] = moments.count < column.rows
        if kind == "vector":
            return Vector(centres=tuple(centres), scales=tuple(scales), **common)
        common |= {"centre": centres[0], "scale": scales[0]}
        if kind == "date":
            return Date(order=column.dialect.date_order, hours=not moments.whole, **common)
        return Number(decimal=column.dialect.decimal, **common)
    if kind == "sparse":
        return Sparse(features=column.sparse_width or 1, **common)
    if kind == "text":
        return Text(buckets=_buckets(max(column.words, column.rows)), **common)

    levels = column.levels
    common["flags_missing"] = column.blanks > 0
    if levels is None or len(levels.counts) > MOST_LEVELS:
        return Category(buckets=_buckets(column.rows), **common)
    if kind == "boolean":
        share = sum(TRUTH_VALUES[level] * count for level, count in levels.counts.items()) / sum(levels.counts.values())
        return Boolean(centre=share, scale=(share * (1 - share)) ** 0.5 or 1.0, **common)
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


def _category_notices(item: Category, column: Column) -> list[Notice]:
    if item.buckets:
        detail = f"Column {quote(item.name)} has very many levels, so they are hashed into {item.buckets:,} features."
        return [Notice(code="levels_hashed", detail=detail)]
    notices = list(column.levels.notices(item.name) if column.levels else ())
    if item.pooled:
        detail = (
            f"In column {quote(item.name)}, {len(item.pooled):,} levels with fewer than {_RARE_BELOW_ROWS} rows each "
            "share one feature, '(other)'."
        )
        notices.append(Notice(code="levels_pooled", detail=detail))
    return notices
