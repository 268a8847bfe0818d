"""Finding wild values: those so far from the rest of their column that they would set its scale.

Sort a column's distinct values by their distance from the median one, d₁ ≤ d₂ ≤ …. The values after dᵢ are wild if

    dᵢ₊₁ / dᵢ > max(10, exp(7γ)),

where γ is Hill's estimate (1975) of the weight of the tail up to dᵢ. An honest tail thins out step by step, and makes
such a jump with probability e⁻⁷. Taking distinct values lets a code for "missing" be found however often it occurs.

The profile's moments clear most columns, and a few rows clear nearly all the others, so ordinary data needs no pass.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa

from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice
from meanmap.features.statistics import MapParts, RowWeights, Statistics, Wild, values_of
from meanmap.tables.cells import Cells
from meanmap.tables.frame import Frame
from meanmap.tables.parts import columns_of, open_part
from meanmap.tables.profile import Moments
from meanmap.tables.spelling.numbers import LARGEST

_LEAST_JUMP, _SURE_JUMP = 10.0, 1000.0
_SURPRISE, _TAIL_VALUES = 7.0, 20
_MOST_SHARE = 0.05  # more rows than this, with various values, are a second population unless the jump is sure
_FEWEST_TAME = 8  # rows off either end of the tame range; a column that is nearly all zeros has no scale to protect
_SMALLEST_CODE = 99
_PROBE_ROWS, _EVEN_RANKS, _RANK_STEP = 2000, 200, 1.1
_SHOWN = 8

Columns: TypeAlias = Mapping[str, Statistics]
Fetch: TypeAlias = Callable[[], pa.Buffer]


@dataclass(frozen=True)
class _Split:
    """Of each place of a column, (width,). A place with no wild values has an infinite `reach`."""

    median: Floats
    reach: Floats  # a value further than this from the median is wild
    tame_low: Floats
    tame_high: Floats
    sure: Mask  # whether they are wild however many rows have them

    @classmethod
    def of(cls, places: list[Floats], *, flagged: bool, sure_jump: float = _SURE_JUMP) -> Self:
        """From each place's sorted distinct values. One value loses nothing by being `flagged` as missing."""
        found = []
        for values in places:
            median = np.median(values) if len(values) else 0.0
            distances = np.abs(values - median)
            inner, outer = _jump(np.sort(distances), sure_jump) or (np.inf, np.inf)
            tame = values[distances <= inner]
            sure = outer >= _SURE_JUMP * inner or (flagged and len(tame) == len(values) - 1)
            reach = np.sqrt(inner) * np.sqrt(outer)
            found.append((median, reach, tame.min(initial=np.inf), tame.max(initial=-np.inf), sure))
        return cls(*map(np.array, zip(*found, strict=True)))

    @property
    def found(self) -> bool:
        return bool(np.isfinite(self.reach).any())


@dataclass(frozen=True)
class _Counted:
    """What one part holds on either side of a split."""

    sums: Floats  # (6, width), by weight: tame rows, their Σd and Σd², those above and below the tame ends, wild rows
    cells: Ints  # (width,), how many are wild
    examples: list[tuple[int, int, str]]  # the row in the part, the place and the text of each place's first few


def find_wild(frame: Frame, columns: Columns, weights: RowWeights | None, map_parts: MapParts) -> dict[str, Wild]:
    """Of the columns that have some."""
    suspects = {name: each for name, each in columns.items() if may_be_wild(each.column.moments(each.kind))}
    if suspects:
        [probe] = map_parts(partial(_sketch_part, suspects, weights, _PROBE_ROWS), frame.parts[:1])
        suspects = {name: each for name, each in suspects.items() if _reaches_beyond(each, probe[name])}
    if not suspects:
        return {}

    sketches, splits = list(map_parts(partial(_sketch_part, suspects, weights, None), frame.parts)), {}
    for name, each in suspects.items():
        places = [np.unique(np.concatenate(own)) for own in zip(*(part[name] for part in sketches), strict=True)]
        if (split := _Split.of(places, flagged=each.kind != "vector")).found:
            splits[name] = split
    if not splits:
        return {}

    suspects = {name: suspects[name] for name in splits}
    counted = list(map_parts(partial(_count_part, suspects, splits, weights), frame.parts))
    found = {name: _settle(suspects[name], splits[name], [part[name] for part in counted], frame) for name in splits}
    return {name: wild for name, wild in found.items() if wild is not None}


def wild_notice(name: str, wild: Wild, *, kept: bool) -> Notice:
    one = wild.count == 1
    rows = ", ".join(map(str, wild.rows)) + (" and others" if wild.count > _SHOWN else "")
    found = (
        f"Column {quote(name)} has {'a value' if one else f'{wild.count:,} values'} far from all its others: "
        f"{listing(wild.examples)}, in {'row' if len(wild.rows) == 1 else 'rows'} {rows}."
    )
    remedy = "Name any code for a missing value in the upload's option `missing`, and correct any mistake."
    if kept:
        effect = "Such values set the column's scale and can spoil the model, but this supervision's sums include them."
        return Notice(code="wild_values_kept", detail=f"{found} {effect} {remedy}")
    effect = "The model takes such values as missing, in training and in predictions."
    return Notice(code="wild_values", detail=f"{found} {effect} {remedy}")


def may_be_wild(moments: Moments | None) -> bool:
    if moments is None or (moments.whole and moments.high - moments.low <= _LEAST_JUMP):
        return False
    means, deviations = np.array(moments.means), np.array(moments.deviations)
    # A few wild values lie further out than the largest of as many normal ones would.
    reach = (np.sqrt(2 * np.log(moments.count * len(means))) + 1) * deviations
    few = moments.high > (means + reach).max() or moments.low < (means - reach).min()
    # Many make the variance nearly the most that the range allows (Bhatia and Davis 2000), unless on both sides.
    many = (deviations**2 > (moments.high - means) * (means - moments.low) / 2).any()
    on_both_sides = min(-moments.low, moments.high) >= _SMALLEST_CODE and moments.low % 1 == moments.high % 1 == 0
    return bool(few or many or on_both_sides)


def _reaches_beyond(column: Statistics, probe: list[Floats]) -> bool:
    """Whether the column's extremes, among a few of its rows, show even the least jump."""
    moments = column.column.moments(column.kind)
    assert moments is not None
    places = [np.union1d(values, [moments.low, moments.high]) for values in probe]
    return any(len(values) < _TAIL_VALUES for values in probe) or (
        _Split.of(places, flagged=False, sure_jump=_LEAST_JUMP / 2).found
    )


def _jump(distances: Floats, sure_jump: float) -> tuple[float, float] | None:
    """The distances on either side of the first jump, beyond the middle, that no honest tail would make."""
    jumps = np.flatnonzero(distances[1:] > min(_LEAST_JUMP, sure_jump) * distances[:-1])
    for last in jumps[jumps >= len(distances) // 2]:
        inner, outer = distances[last : last + 2]
        tail = distances[max(last - _TAIL_VALUES, (last + 1) // 2) : last + 1]
        hill = np.log(tail[1:] / tail[0]).mean() if len(tail) > 1 else 0.0
        if np.log(outer) - np.log(inner) > min(_SURPRISE * hill, np.log(sure_jump)):
            return inner, outer
    return None


def _read(columns: Columns, weights: RowWeights | None, table: pa.Table) -> Iterator[tuple[str, Cells, Floats, Floats]]:
    """Each column's values, (m, width), with NaN in the rows that are left out; and the rows' weights."""
    given = np.ones(table.num_rows) if weights is None else weights(table).astype(np.float64, copy=False)
    for (name, each), cells in zip(columns.items(), columns_of(table, columns), strict=True):
        values = values_of(cells, each.kind, len(each.means_and_deviations()[0]))
        yield name, cells, values if given.all() else np.where(given[:, None] > 0, values, np.nan), given


def _sketch_part(
    columns: Columns, weights: RowWeights | None, most_rows: int | None, fetch: Fetch
) -> dict[str, list[Floats]]:
    table = open_part(fetch()).slice(0, most_rows)
    return {name: list(map(_sketch, values.T)) for name, _, values, _ in _read(columns, weights, table)}


def _sketch(values: Floats) -> Floats:
    """A few hundred of the distinct values: evenly spaced, and ever more of them towards either end."""
    distinct = np.unique(values[~np.isnan(values)])
    if (count := len(distinct)) <= _EVEN_RANKS:
        return distinct
    from_an_end = (_RANK_STEP ** np.arange(np.log(count) / np.log(_RANK_STEP))).astype(np.int64) - 1
    even = np.linspace(0, count - 1, _EVEN_RANKS).astype(np.int64)
    return np.unique(distinct[np.concatenate([from_an_end, even, count - 1 - from_an_end])])


def _count_part(
    columns: Columns, splits: Mapping[str, _Split], weights: RowWeights | None, fetch: Fetch
) -> dict[str, _Counted]:
    counted = {}
    for name, cells, values, given in _read(columns, weights, open_part(fetch())):
        split = splits[name]
        offsets = values - split.median
        tame, wild = np.abs(offsets) <= split.reach, np.abs(offsets) > split.reach
        offsets[~tame] = 0
        inside = tame & (values > split.tame_low), tame & (values < split.tame_high)
        sums = np.array([given @ each for each in (tame, offsets, offsets**2, *inside, wild)])
        examples = [
            (row, place, f"{values[row, place]:.15g}" if columns[name].kind == "vector" else cells.cell(row).strip())
            for place in np.flatnonzero(wild.any(axis=0)).tolist()
            for row in np.flatnonzero(wild[:, place])[:_SHOWN].tolist()
        ]
        counted[name] = _Counted(sums, wild.sum(axis=0), examples)
    return counted


def _settle(column: Statistics, split: _Split, parts: list[_Counted], frame: Frame) -> Wild | None:
    tame, first, second, above_lowest, below_highest, wild = np.sum([part.sums for part in parts], axis=0)
    supported = np.minimum(above_lowest, below_highest) >= _FEWEST_TAME
    chosen = (wild > 0) & supported & (split.sure | (wild <= _MOST_SHARE * (tame + wild)))
    if not chosen.any():
        return None
    examples = sorted(
        (start + row, text)
        for start, part in zip(frame.first_rows, parts, strict=True)
        for row, place, text in part.examples
        if chosen[place]
    )[:_SHOWN]
    means, deviations = column.means_and_deviations()
    shifts, reach = first / tame, np.where(chosen, split.reach, np.inf)
    low, high = (np.clip(split.median + side * reach, -LARGEST, LARGEST).tolist() for side in (-1, 1))
    return Wild(
        bounds=tuple(zip(low, high, strict=True)),
        means=np.where(chosen, split.median + shifts, means).tolist(),
        deviations=np.where(chosen, np.sqrt(np.maximum(second / tame - shifts**2, 0)), deviations).tolist(),
        count=int(sum(part.cells[chosen].sum() for part in parts)),
        rows=list(dict.fromkeys(row for row, _ in examples)),
        examples=list(dict.fromkeys(text for _, text in examples)),
    )
