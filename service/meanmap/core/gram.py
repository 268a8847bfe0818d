"""Weighted second moments of encoded rows: XᵀWX, (d, d), and its diagonal, with W = diag(weights)."""

import numpy as np
from numpy.typing import DTypeLike

from meanmap.core.matrix import Floats, Matrix
from meanmap.core.rows import Rows

_SLAB_ENTRIES = 2**18
_SPARSE_COST = 250  # a multiplication between sparse entries takes about as long as this many in BLAS


def gram(x: Matrix, weights: Floats | None = None, precision: DTypeLike = np.float64) -> Floats:
    """Σ_i weights_i·x_i x_iᵀ, for weights (m,) of either sign. Single precision halves the time."""
    weights = np.ones(len(x)) if weights is None else weights
    if (weights < 0).any():
        return gram(x, np.maximum(weights, 0), precision) - gram(x, np.maximum(-weights, 0), precision)
    if x.sparse is not None and _SPARSE_COST * x.sparse.nnz**2 < (len(x) * x.sparse.shape[1]) ** 2:
        return _sparse_gram(x, weights)

    total, split, length = np.zeros((x.width, x.width)), x.dense.shape[1], max(512, _SLAB_ENTRIES // x.width)
    for start in range(0, len(x), length):
        piece = x if len(x) <= length else x[start : start + length]
        roots = np.sqrt(weights[start : start + length, None])
        slab = np.empty((len(piece), x.width), precision, order="F")
        np.multiply(piece.dense, roots, out=slab[:, :split], casting="same_kind")
        if piece.sparse is not None:
            np.multiply(piece.sparse.toarray(order="F"), roots, out=slab[:, split:-1], casting="same_kind")
        slab[:, -1:] = roots
        total += slab.T @ slab
    return total


def _sparse_gram(x: Matrix, weights: Floats) -> Floats:
    assert x.sparse is not None
    split, total = x.dense.shape[1], np.empty((x.width, x.width))
    border = np.r_[:split, -1]
    total[:, border] = x.weighted_sum(np.column_stack([x.dense * weights[:, None], weights]))
    total[border] = total[:, border].T
    total[split:-1, split:-1] = (x.sparse.T @ x.sparse.multiply(weights[:, None]).tocsr()).toarray()
    return total


def gram_diagonal(x: Matrix, weights: Floats) -> Floats:
    """Σ_i weights_i·x_i², entry by entry, for weights (m,) or (m, k)."""
    squares = (
        None
        if x.sparse is None
        else type(x.sparse)((x.sparse.data**2, x.sparse.indices, x.sparse.indptr), x.sparse.shape)
    )
    return Matrix(x.dense**2, squares).weighted_sum(weights)


def second_moments(rows: Rows) -> Floats:
    """mean(x xᵀ), (d, d)."""
    return rows.sum(lambda batch: gram(batch.x, batch.weights)) / rows.weight


def sums_of_squares(rows: Rows) -> Floats:
    """Σ x², entry by entry, (d,)."""
    return rows.sum_tiles(lambda tile: gram_diagonal(tile.x, tile.row_weights))


def squared_norms(x: Matrix) -> Floats:
    """‖x_i‖² for each row, without the constant."""
    norms: Floats = np.einsum("ij,ij->i", x.dense, x.dense)
    return norms if x.sparse is None else norms + x.sparse.multiply(x.sparse).sum(axis=1)
