"""How much each whole column moves the scores of the training rows, for any architecture.

    importance² = E[(f(x) − f(x′))²] / 2,    where x′ is x with that column taken from another row

This is the column's total effect (Jansen 1999). If the score is a sum over columns, it is the standard deviation of
that column's term, which needs no shuffling. With a score per class it is their root mean square, once each row's are
centred. It describes the model: two columns that say the same thing share their importance.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel, Field
from scipy.sparse import hstack

from meanmap.core.batch import Batch
from meanmap.core.folds import sample_rows
from meanmap.core.gram import gram_diagonal
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.rows import Rows
from meanmap.core.withholding import Withheld, finite
from meanmap.features.columns import ColumnFeatures, owners
from meanmap.models.predictor import Predictor

MOST_LISTED = 20
_MOST_MEASURED = 100  # columns; of more, a cheaper figure picks these
_SAMPLE_ROWS = 2000
_SCORED_ROWS, _SHUFFLED_ROWS = 10_000, 500  # over all the columns, and for any one


class Importance(BaseModel):
    column: str
    importance: float = Field(description="The typical change that this column makes to a training row's score.")


def rank_columns(predictor: Predictor, columns: Sequence[ColumnFeatures], rows: Rows, seed: int) -> list[Importance]:
    """The most important first."""
    if not rows.count:
        raise Withheld("The rows behind this model are not held here.")
    sample, theta = sample_rows(rows, _SAMPLE_ROWS, seed), predictor.coefficients
    if theta is not None:
        chosen = _promising(columns, _variances(sample) * np.square(_centred(theta[:-1])).sum(axis=1))
        sizes = [_spread(_term(sample.x, each, theta), sample.row_weights) for each in chosen]
    else:
        count = min(_SCORED_ROWS // min(len(columns), _MOST_MEASURED), _SHUFFLED_ROWS)
        shares = sample.row_weights / sample.weight
        drawn, donors = np.random.default_rng(seed).choice(len(sample), (2, count), p=shares)
        x, scores = sample.x[drawn], predictor.scores(sample.x[drawn])
        chosen = _promising(columns, _explained(Batch(x, drawn, drawn), scores))
        changes = (predictor.scores(_shuffled(x, sample.x, donors, each)) - scores for each in chosen)
        sizes = [float(np.sqrt(np.mean(_centred(change) ** 2) / 2)) for change in changes]
    order = np.argsort(-finite(np.array(sizes)), kind="stable")[:MOST_LISTED]
    return [Importance(column=chosen[at].name, importance=float(f"{sizes[at]:.3g}")) for at in order]


def _promising(columns: Sequence[ColumnFeatures], by_feature: Floats) -> list[ColumnFeatures]:
    totals = np.bincount(owners(columns), by_feature, len(columns))
    return [columns[at] for at in np.sort(np.argsort(-totals, kind="stable")[:_MOST_MEASURED])]


def _variances(batch: Batch) -> Floats:
    shares = batch.row_weights / batch.weight
    variances: Floats = (gram_diagonal(batch.x, shares) - batch.x.weighted_sum(shares) ** 2)[:-1]
    return variances


def _explained(batch: Batch, scores: Floats) -> Floats:
    """How much of the scores' variance a line in each feature explains."""
    leading = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False).U[:, :10]
    explained: Floats = np.square(batch.x.weighted_sum(leading)[:-1]).sum(axis=1) / (_variances(batch) + 1e-9)
    return explained


def _centred(by_class: Floats) -> Floats:
    """A change to every class's score alike changes no prediction."""
    return by_class if by_class.shape[1] == 1 else by_class - by_class.mean(axis=1, keepdims=True)


def _spread(scores: Floats, weights: Floats) -> float:
    deviations = _centred(scores - np.average(scores, axis=0, weights=weights))
    return float(np.sqrt(np.average(deviations**2, axis=0, weights=weights).mean()))


def _blocks(x: Matrix, column: ColumnFeatures) -> tuple[slice, slice]:
    """Where its features stand in `x.dense` and in `x.sparse`."""
    split = x.dense.shape[1]
    return slice(column.dense.start, column.dense.stop), slice(column.sparse.start - split, column.sparse.stop - split)


def _term(x: Matrix, column: ColumnFeatures, theta: Floats) -> Floats:
    dense, sparse = _blocks(x, column)
    term: Floats = x.dense[:, dense] @ theta[dense]
    if x.sparse is not None and column.sparse:
        term += x.sparse[:, sparse] @ theta[column.sparse.start : column.sparse.stop]
    return term


def _shuffled(x: Matrix, pool: Matrix, donors: Ints, column: ColumnFeatures) -> Matrix:
    """With that column taken from the donors' rows of the pool."""
    if len(column.dense) + len(column.sparse) == x.width - 1:
        return pool[donors]
    (own, block), dense, sparse = _blocks(x, column), x.dense.copy(), x.sparse
    dense[:, own] = pool.dense[donors, own]
    if sparse is not None and pool.sparse is not None and column.sparse:
        pieces = sparse[:, : block.start], pool.sparse[donors][:, block], sparse[:, block.stop :]
        sparse = hstack(pieces, format="csr")
    return replace(x, dense=dense, sparse=sparse)
