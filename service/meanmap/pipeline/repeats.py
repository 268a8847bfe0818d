"""Telling which rows are about one item, so that they can be held out together.

Rows with the same features are either copies of an item, or independent draws that fell into one cell of a small table.
Parting the first lets a model pass every check by memory. Keeping the second together hides what a cell's rows say of
each other, which may be all that there is to learn. They are taken as copies when chance cannot have made them alike.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from meanmap.core.batch import Batch
from meanmap.core.folds import labels_vary, sample_rows
from meanmap.core.items import ITEM, numbered
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows
from meanmap.features.columns import columns_of
from meanmap.features.encoder import Encoder

_SAMPLE_ROWS, _ROWS_PER_ROOT = 10_000, 10  # a sample of 10√m rows holds 50 pairs if every row is there twice
_FEWEST_ITEMS = 20
_MOST_COPIES = 50  # more rows than this with the same numbers and categories, and with various labels, are a cell
_RARELY = 0.05  # distinct rows that chance would make like a given one; correlated columns make the true figure larger
_FEWEST_COUNTS = 8  # which are then all even by chance once in 256 times
_NEGLIGIBLE = 0.005  # so few repeats lend a held-out gain almost nothing, and are no reason to deal other folds
_SHARE_TO_TELL = 0.1
_FREE_FORM = ("text", "image")  # which never match by chance

Identify: TypeAlias = Callable[[Batch], Ints]


def with_items(rows: Rows, encoder: Encoder) -> tuple[Rows, tuple[Notice, ...]]:
    """The rows with an `ITEM` each, if some are copies."""
    sample = sample_rows(rows, max(_SAMPLE_ROWS, _ROWS_PER_ROOT * int(rows.count**0.5)), seed=0)
    if sample.x.dense.size and len(np.unique(sample.x.dense[:, 0])) == len(sample):
        return rows, ()
    cells, stated = numbered(sample.x.fingerprints()), ITEM in sample.arrays
    sizes, rate = np.bincount(cells), len(sample) / rows.count
    if len(sample) - len(sizes) <= (0 if stated else _NEGLIGIBLE * rate * len(sample)):
        return rows, ()

    # Without text, a table of weighted rows is judged by its layout, in `core.folds`.
    plain, free_form = sample.weights is None, any(item.type in _FREE_FORM for item in encoder.inputs)
    if len(sizes) >= _FEWEST_ITEMS and (free_form or (plain and _are_copies(sample, cells, rate, encoder))):
        identify: Identify | None = _joined_with_stated(rows) if stated else _fingerprints
        repeats = 1 - len(sizes) / len(sample)
    else:
        identify, repeats = _copies_of_a_table(sample, cells) if plain and rate == 1 and not stated else (None, 0)
    if identify is None:
        return rows, ()
    marked = rows.keep(partial(_marked, identify))
    return marked, () if stated or repeats < _SHARE_TO_TELL else (_notice(repeats, rate, labels_vary(sample, cells)),)


def _are_copies(sample: Batch, cells: Ints, rate: float, encoder: Encoder) -> bool:
    """`rate` is the share of all rows that the sample holds."""
    sizes, firsts = np.bincount(cells), np.unique(cells, return_index=True)[1]
    if np.median(sizes[cells] - 1) / rate >= _MOST_COPIES and labels_vary(sample, cells):
        return False
    alike = len(sizes) * _chance_of_a_match(sample.x[firsts], encoder)
    # In a table whose cells are mostly empty, most of the others would hold one row.
    return bool(alike < _RARELY or (alike < 1 / 2 and np.median(sizes) > 1))


def _chance_of_a_match(distinct: Matrix, encoder: Encoder) -> float:
    """That two rows are the same in every column, if the columns were independent.

    A number that differs in every row matches none. A level does, since later rows are drawn from the same levels.
    """
    size, split = len(distinct), distinct.dense.shape[1]

    def chance(values: Floats | Ints, *, again: bool = False) -> float:
        counts = np.unique(values, return_counts=True)[1]
        return float(counts @ (counts - 1 + again) / (size * (size - 1 + again)))

    chances = [chance(values) for values in distinct.dense.T]
    for column in columns_of(encoder)[: None if encoder.only_crosses else len(encoder.inputs)]:
        if distinct.sparse is not None and not column.dense:
            own = distinct.sparse[:, column.sparse.start - split : column.sparse.stop - split]
            chances.append(chance(Matrix(np.zeros((size, 0)), own).fingerprints(), again=column.type == "category"))
    return float(np.prod(chances))


def _copies_of_a_table(rows: Batch, cells: Ints) -> tuple[Identify | None, float]:
    """Independent draws that were all repeated k times, as by a join, show in counts that are all multiples of k."""
    pairs = numbered(cells * (rows.groups.max() + 1) + rows.groups)
    counts = np.bincount(pairs)
    times = int(np.gcd.reduce(counts))
    if times == 1 or len(counts) < _FEWEST_COUNTS or len(rows) < _FEWEST_ITEMS * times:
        return None, 0
    items = np.zeros(rows.ids.max() + 1, np.int64)
    items[rows.ids[np.argsort(pairs, kind="stable")]] = np.arange(len(rows)) // times
    return lambda batch: items[batch.ids], 1 - 1 / times


def _joined_with_stated(rows: Rows) -> Identify | None:
    """Stated items that share a row become one. None if no item has two rows, which says that all are independent."""
    listed = rows.sum(lambda batch: [np.array([batch.arrays[ITEM], _fingerprints(batch)])])
    stated, prints = np.hstack(listed)
    known, items = np.unique(stated, return_inverse=True)
    if len(known) == len(stated):
        return None
    nodes = len(known) + len(stated)
    links = csr_array((np.ones(len(items)), (items, len(known) + numbered(prints))), (nodes, nodes))
    joined = connected_components(links, directed=False)[1][: len(known)].astype(np.int64)
    return lambda batch: joined[np.searchsorted(known, batch.arrays[ITEM])]


def _fingerprints(batch: Batch) -> Ints:
    return batch.x.fingerprints()


def _marked(identify: Identify, batch: Batch) -> Batch:
    return replace(batch, arrays={**batch.arrays, ITEM: identify(batch)})


def _notice(repeats: float, rate: float, disagreeing: bool) -> Notice:
    share = f"{repeats:.0%}" if rate == 1 else f"At least {repeats:.0%}"
    votes = "If they are several sources' votes, use the supervision `annotators`. " if disagreeing else ""
    detail = (
        f"{share} of the rows repeat another row's features, so the copies were held out together in every check. "
        f"{votes}If they are independent after all, number the rows and name that column in `item_column`."
    )
    return Notice(code="repeated_rows", detail=detail)
