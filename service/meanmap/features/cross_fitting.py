"""Choosing the cells of `features.crosses`, by counting the combinations in the training rows."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import listing
from meanmap.core.problems import Notice
from meanmap.features.crosses import Cross, Crossing
from meanmap.features.encoder import Encoder
from meanmap.features.layout import Layout
from meanmap.features.statistics import RowWeights
from meanmap.features.transformers import Input
from meanmap.features.transformers.category import POOL_ABOVE_LEVELS, RARE_BELOW_ROWS
from meanmap.tables.parts import open_part

_MOST_CELLS = 2**18  # of one cross; as many as a hashed category has features
_SLAB_ENTRIES = 2**22

Fetch = Callable[[], pa.Buffer]
Counted = tuple[Ints, Floats]  # distinct combinations in rising order, and the rows that have each


def fit_crosses(
    wanted: Sequence[tuple[str, ...]],
    inputs: Sequence[Input],
    weights: RowWeights | None,
    over_parts: Callable[[Callable[[Fetch], list[Counted]]], Iterable[list[Counted]]],
) -> tuple[list[Cross], list[Notice]]:
    """Rare combinations get no feature, by the rule that pools rare levels: their columns' own features remain."""
    crossed = [item for item in inputs if any(item.name in columns for columns in wanted)]
    crossing = Crossing(Layout(crossed), [Cross(columns=columns, cells=()) for columns in wanted])
    pieces = zip(*over_parts(partial(_count_part, Encoder(crossed), crossing, weights)), strict=True)
    crosses, notices = [], []
    for number, (columns, counted) in enumerate(zip(wanted, pieces, strict=True)):
        combinations, rows = _merged(counted)
        cells = crossing.cells_of(combinations, number)
        common = (rows >= (RARE_BELOW_ROWS if len(rows) > POOL_ABOVE_LEVELS else 0)) & (cells >= 0).all(axis=1)
        common[np.argsort(-rows, kind="stable")[_MOST_CELLS:]] = False
        crosses.append(Cross(columns=columns, cells=cells[common].tolist()))
        if not common.all():
            detail = f"{(~common).sum():,} of the combinations of {listing(columns)} are too rare to have a feature."
            notices.append(Notice(code="rare_combinations", detail=detail))
    return crosses, notices


def _count_part(encoder: Encoder, crossing: Crossing, weights: RowWeights | None, fetch: Fetch) -> list[Counted]:
    table = open_part(fetch())
    given = np.ones(table.num_rows) if weights is None else weights(table).astype(np.float64)
    length, slabs = _SLAB_ENTRIES // len(crossing.crosses), []
    for start in range(0, max(table.num_rows, 1), length):
        rows = given[start : start + length]
        numbers = crossing.combinations(encoder.encode(table.slice(start, length)))[rows > 0]
        slabs.append([_merged([(column, rows[rows > 0])]) for column in numbers.T])
    return list(map(_merged, zip(*slabs, strict=True)))


def _merged(pieces: Sequence[Counted]) -> Counted:
    numbers, rows = map(np.concatenate, zip(*pieces, strict=True))
    distinct, places = np.unique(numbers, return_inverse=True)
    return distinct, np.bincount(places, rows).astype(np.float64)
