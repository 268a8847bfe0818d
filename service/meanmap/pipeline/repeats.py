"""Telling which rows are about one item, so that they can be held out together.

Rows with the same features are either copies of an item, or independent draws that fell into one cell of a small table.
Parting the first lets a model pass every check by memory. Keeping the second together hides what a cell's rows say of
each other, which may be all that there is to learn. They are taken as copies when chance cannot have made them alike.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from meanmap.core.batch import Batch
from meanmap.core.folds import are_whole, labels_vary, sample_rows
from meanmap.core.items import ITEM, numbered
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.names import listing
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows
from meanmap.features.columns import ColumnFeatures, columns_of
from meanmap.features.encoder import Encoder
from meanmap.pipeline.near_copies import LEAST_REPEATS, describing_columns, fingerprints_in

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
    columns = columns_of(encoder)[: None if encoder.only_crosses else len(encoder.inputs)]
    rate, stated = len(sample) / max(rows.count, 1), ITEM in sample.arrays
    could_be_counts = sample.weights is not None and are_whole(sample.weights)
    if not (stated or could_be_counts) and (near := _near_copies(sample, columns, rate)):
        return rows.keep(partial(_marked, near[0])), (near[1],)
    if sample.x.dense.size and len(np.unique(sample.x.dense[:, 0])) == len(sample):
        return rows, ()
    cells = numbered(sample.x.fingerprints())
    sizes = np.bincount(cells)
    if len(sample) - len(sizes) <= (0 if stated else _NEGLIGIBLE * rate * len(sample)):
        return rows, ()

    # Without text, a table of weighted rows is judged by its layout, in `core.folds`.
    plain, free_form = sample.weights is None, any(item.type in _FREE_FORM for item in encoder.inputs)
    if len(sizes) >= _FEWEST_ITEMS and (free_form or (plain and _are_copies(sample, cells, rate, columns))):
        identify: Identify | None = _joined_with_stated(rows) if stated else _fingerprints
        repeats = 1 - len(sizes) / len(sample)
    else:
        identify, repeats = _copies_of_a_table(sample, cells) if plain and rate == 1 and not stated else (None, 0)
    if identify is None:
        return rows, ()
    marked = rows.keep(partial(_marked, identify))
    return marked, () if stated or repeats < _SHARE_TO_TELL else (_notice(repeats, rate, labels_vary(sample, cells)),)


def _near_copies(sample: Batch, columns: Sequence[ColumnFeatures], rate: float) -> tuple[Identify, Notice] | None:
    """For rows that repeat in the columns that describe an item: any text or images, or else nearly all of them."""
    if len(sample) < 2 * _FEWEST_ITEMS or sample.x.raw is not None:
        return None
    free_form = [column for column in columns if column.type in _FREE_FORM]
    describing = free_form or describing_columns(sample.x, columns, rate)
    if not describing or len(describing) == len(columns):
        return None
    prints, cells, sizes = np.unique(fingerprints_in(describing, sample.x), return_inverse=True, return_counts=True)
    # An empty comment or a stock phrase is shared by too many rows to name an item.
    common = sizes > max(_MOST_COPIES * rate, _FEWEST_COUNTS)
    identify = partial(_fingerprints_unless_common, describing, prints[common])
    items = len(np.unique(identify(sample)))
    repeats, own = 1 - items / len(sample), sizes[cells][~common[cells]]
    if repeats < LEAST_REPEATS * rate or (~common).sum() < _FEWEST_ITEMS or np.mean(own - 1) / rate > _MOST_COPIES:
        return None
    if items > (1 - LEAST_REPEATS * rate) * len(np.unique(_fingerprints(sample))):  # most copies are exact
        return None
    if not free_form and not _are_copies(sample, cells, rate, describing):
        return None
    differing = [column.name for column in columns if column not in describing]
    return identify, _notice(repeats, rate, labels_vary(sample, cells), differing)


def _fingerprints_unless_common(describing: Sequence[ColumnFeatures], common: Ints, batch: Batch) -> Ints:
    prints = fingerprints_in(describing, batch.x)
    return np.where(np.isin(prints, common), _fingerprints(batch), prints)


def _are_copies(sample: Batch, cells: Ints, rate: float, columns: Sequence[ColumnFeatures]) -> bool:
    """`rate` is the share of all rows that the sample holds."""
    sizes, firsts = np.bincount(cells), np.unique(cells, return_index=True)[1]
    if np.median(sizes[cells] - 1) / rate >= _MOST_COPIES and labels_vary(sample, cells):
        return False
    alike = len(sizes) * _chance_of_a_match(sample.x[firsts], columns)
    # In a table whose cells are mostly empty, most of the others would hold one row.
    return bool(alike < _RARELY or (alike < 1 / 2 and np.median(sizes) > 1))


def _chance_of_a_match(distinct: Matrix, columns: Sequence[ColumnFeatures]) -> float:
    """That two rows are the same in all these columns, if they were independent.

    A number that differs in every row matches none. A level does, since later rows are drawn from the same levels,
    and so does a number that takes most of the steps of its scale, such as an age in years.
    """
    size = len(distinct)

    def chance(values: Floats | Ints, *, again: bool = False) -> float:
        counts = np.unique(values, return_counts=True)[1]
        return float(counts @ (counts - 1 + again) / (size * (size - 1 + again)))

    numbers = [distinct.dense[:, at] for column in columns for at in column.dense]
    chances = [chance(values, again=_fills_its_scale(values)) for values in numbers]
    for column in columns:
        if distinct.sparse is not None and not column.dense:
            chances.append(chance(fingerprints_in([column], distinct), again=column.type == "category"))
    return float(np.prod(chances))


def _fills_its_scale(values: Floats) -> bool:
    steps = np.diff(np.unique(values))
    return len(steps) > 0 and bool(np.median(steps) < 1.5 * np.quantile(steps, 0.1))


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


def _notice(repeats: float, rate: float, disagreeing: bool, differing: Sequence[str] = ()) -> Notice:
    share = f"{repeats:.0%}" if rate == 1 else f"At least {repeats:.0%}"
    votes = "If they are several sources' votes, use the supervision `annotators`. " if disagreeing else ""
    but = f" apart from {listing(differing)}" if differing else ""
    detail = (
        f"{share} of the rows repeat another row's features{but}, so the copies were held out together in every "
        f"check. {votes}If they are independent after all, number the rows and name that column in `item_column`."
    )
    return Notice(code="repeated_rows", detail=detail)
