"""Bounded samples of the rows, from which the errors of an estimate on all of them are reckoned.

A uniform sample would miss a rare label or category, and report its coefficient as certain. Rows that hold one are
therefore drawn more often and weighted down (Horvitz and Thompson 1952).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.gram import gram_diagonal
from meanmap.core.hashing import Stream, hash_uniform
from meanmap.core.matrix import Floats, Ints, Mask, Matrix
from meanmap.core.rows import Rows

EVIDENCE_ROWS = 10_000
MOST_COEFFICIENTS = 512  # beyond which nothing is done with a matrix of them

_FEWEST_ROWS_PER_FEATURE = 30  # that carry its variance, in a sample


def representative_sample(rows: Rows, group_weights: Floats | None, seed: int) -> Batch:
    """For rows no wider than `MOST_COEFFICIENTS`. Given the rows in each group, it draws more of the small ones."""
    if 0.8 * rows.count < EVIDENCE_ROWS:
        return rows.collect()
    share, seed = EVIDENCE_ROWS / rows.weight, Stream.EVIDENCE.seed(seed)
    by_group = None
    if group_weights is not None:
        by_group = np.maximum(share, EVIDENCE_ROWS / 2 / len(group_weights) / np.maximum(group_weights, 1))

    def usual(batch: Batch) -> Floats:
        return np.full(len(batch), share) if by_group is None else by_group[batch.groups]

    sample = rows.collect(partial(_draw, usual, seed))
    thin = thin_columns(sample.x, _FEWEST_ROWS_PER_FEATURE)
    if not thin.any():
        return sample

    squares = rows.sum(lambda batch: gram_diagonal(_columns(batch.x, thin), batch.row_weights))[:-1]
    pull = np.append(np.divide(EVIDENCE_ROWS / thin.sum(), squares, out=np.zeros_like(squares), where=squares > 0), 0)

    def boosted(batch: Batch) -> Floats:
        x = _columns(batch.x, thin)
        return usual(batch) + Matrix(x.dense**2, None if x.sparse is None else x.sparse.power(2)) @ pull

    return rows.collect(partial(_draw, boosted, seed))


def some_groups(rows: Rows, groups: int, share: float, seed: int) -> tuple[Rows, Ints]:
    """The rows of about that share of the groups, and which groups those are; or all, if that would save little."""
    if share >= 1 / 2:
        return rows, np.arange(groups)
    chosen = hash_uniform(np.arange(groups), Stream.EVIDENCE.seed(seed)) < share
    return rows.where(lambda batch: chosen[batch.groups]), np.flatnonzero(chosen)


def thin_columns(x: Matrix, fewest: int) -> Mask:
    """Which of the d − 1 features owe their variance to fewer rows than that (by Kish's effective number)."""
    squares = x.to_array()[:, :-1]
    squares -= np.median(squares[:101], axis=0)
    squares *= squares
    thin: Mask = squares.sum(axis=0) ** 2 <= fewest * np.einsum("ij,ij->j", squares, squares)
    return thin


def _draw(rates: Callable[[Batch], Floats], seed: int, batch: Batch) -> Batch:
    inclusion = np.minimum(batch.weighted(rates(batch)), 1)
    drawn = hash_uniform(batch.ids, seed) < inclusion
    return replace(batch[drawn], weights=batch.row_weights[drawn] / inclusion[drawn])


def _columns(x: Matrix, chosen: Mask) -> Matrix:
    dense, sparse = np.split(chosen, [x.dense.shape[1]])
    return Matrix(x.dense[:, dense], None if x.sparse is None else x.sparse[:, np.flatnonzero(sparse)])
