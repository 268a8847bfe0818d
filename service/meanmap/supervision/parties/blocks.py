"""The blocks that rados sum over: the rows of one class that fall in the same bin of every shared column.

A category's bins are its levels, and so are the values of a number that has at most four. Any other number is cut at
the party's own quartiles, which are the same at parties that hold the same rows, and are never written out.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.batch import Batch
from meanmap.core.hashing import hash_uniform
from meanmap.core.matrix import Floats, Ints
from meanmap.core.problems import Refusal, pointer
from meanmap.supervision.parties.columns import CategoryColumn, Column, Feature, NumberColumn, indicators, positions
from meanmap.supervision.parties.summary import MOST_BLOCKS, Signature

Scan: TypeAlias = Callable[[], Iterable[Batch]]  # one pass over a party's rows, whose groups are their classes
Key: TypeAlias = tuple[int, Signature | None]  # a class and a block; None holds the rest of the class

OTHER = "(other)"
BINS = 4
_ROWS_FOR_QUARTILES = 2_000_000


@dataclass(frozen=True)
class _Bins:
    names: Sequence[str | None]  # None for a missing value
    of: Callable[[Floats], Ints]  # from encoded rows


def sum_blocks(
    scan: Scan, count: int, source: Sequence[Column], shared: Sequence[Column], least: int
) -> dict[Key, Floats]:
    """Each block's sum of rows, (d,), in the encoding `source`. The levels of `shared` are those left after pooling."""
    places = positions(source)
    values = _values(scan, count, places, [column for column in shared if isinstance(column, NumberColumn)])
    bins = [
        _level_bins(column, places)
        if isinstance(column, CategoryColumn)
        else _number_bins(column, places, values[column.name])
        for column in shared
    ]
    blocks: dict[Key, Floats] = defaultdict(lambda: np.zeros(len(places)))
    for batch in scan():
        x = batch.x.to_array()
        codes = np.column_stack([batch.groups, *(each.of(x) for each in bins)])
        found, members = np.unique(codes, axis=0, return_inverse=True)
        sums = csr_array((np.ones(len(x)), (members, np.arange(len(x))))) @ x
        for (label, *numbers), total in zip(found.tolist(), sums, strict=True):
            blocks[label, tuple(each.names[number] for each, number in zip(bins, numbers, strict=True))] += total
        if len(blocks) > MOST_BLOCKS:
            detail = f"The shared columns cut the rows into over {MOST_BLOCKS:,} blocks. Use 'moment_completion'."
            raise Refusal("too_many_blocks", detail, pointer("supervision", "shared"))
    return _pool_small(blocks, least)


def _pool_small(blocks: dict[Key, Floats], least: int) -> dict[Key, Floats]:
    """Merge each class's blocks, smallest first, until neither they nor the merged one have under `least` rows."""
    pooled: dict[Key, Floats] = {}
    for (label, signature), total in sorted(blocks.items(), key=lambda item: (item[1][-1], repr(item[0]))):
        rest = pooled.get((label, None))
        if total[-1] < least or (rest is not None and rest[-1] < least):
            pooled[label, None] = total if rest is None else rest + total
        else:
            pooled[label, signature] = total
    return dict(sorted(pooled.items(), key=lambda item: repr(item[0])))


def _values(scan: Scan, count: int, places: dict[Feature, int], columns: Sequence[NumberColumn]) -> dict[str, Floats]:
    pieces: dict[str, list[Floats]] = {column.name: [] for column in columns}
    for batch in scan() if columns else ():
        x = batch.x[hash_uniform(batch.ids, 0) * count < _ROWS_FOR_QUARTILES].to_array()
        for name, found in pieces.items():
            values, flag = x[:, places[Feature(name, "value")]], places.get(Feature(name, "missing"))
            found.append(values.copy() if flag is None else values[x[:, flag] == 0])
    return {name: np.concatenate(found) for name, found in pieces.items()}


def _number_bins(column: NumberColumn, places: dict[Feature, int], values: Floats) -> _Bins:
    distinct = np.unique(values) if len(values) else np.zeros(1)
    if len(distinct) <= BINS:
        digits = 6 - math.floor(math.log10(column.scale))  # enough to tell them apart, and short of rounding error
        names = [f"{round(value * column.scale + column.centre, digits) + 0.0:.15g}" for value in distinct.tolist()]
        edges = distinct[:-1]
    else:
        names = [f"quarter {number + 1}" for number in range(BINS)]
        edges = np.quantile(values, np.arange(1, BINS) / BINS, method="lower")
    place, flag = places[Feature(column.name, "value")], places.get(Feature(column.name, "missing"))

    def bins(x: Floats) -> Ints:
        found = np.searchsorted(edges, x[:, place])
        return found if flag is None else np.where(x[:, flag] > 0, len(names), found)

    return _Bins([*names, None], bins)


def _level_bins(column: CategoryColumn, places: dict[Feature, int]) -> _Bins:
    named = [feature for feature in indicators(column) if feature.role != "other"]
    own = [places[feature] for feature in named]
    names = [feature.level if feature.role == "level" else None for feature in named]
    return _Bins([*names, OTHER], lambda x: np.where(x[:, own].any(axis=1), x[:, own].argmax(axis=1), len(own)))
