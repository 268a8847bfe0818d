"""Encoded rows, as `features` makes them and the maths reads them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from meanmap.core.hashing import split_mix

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Raw: TypeAlias = NDArray[np.unsignedinteger[Any]]

TILE_ENTRIES = 400_000  # a few megabytes: inside the cache, and long enough to hide the interpreter

_WORTH_SLABS = 100_000  # entries; a smaller product is over before another thread could wake
_HOLDS_THE_GIL = 500  # `matmul` does, unless its result has more entries than this, however long it takes
_HASHED_AT_ONCE = 2**14  # entries
_FEW_OUTPUTS = 3  # BLAS repacks X for a matrix product, which for so few costs more than rereading a slab


@dataclass(frozen=True, slots=True)
class Matrix:
    """m rows of [dense | sparse | 1]: d features, of which the last is a constant that is never stored."""

    dense: Floats  # (m, p), in either memory order; p may be 0
    sparse: csr_array | None = None  # (m, q)
    raw: Raw | None = None  # (m, ...): pixels or the numbers of words, for a network. They are no part of X.

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def width(self) -> int:
        return int(self.dense.shape[1] + (0 if self.sparse is None else self.sparse.shape[1]) + 1)

    @property
    def entries(self) -> int:
        """How many numbers are stored, which is what a pass costs. Every 8 bytes of `raw` count as one."""
        raw = 0 if self.raw is None else self.raw.nbytes // 8
        return int(self.dense.size + (0 if self.sparse is None else self.sparse.nnz) + raw)

    @property
    def nbytes(self) -> int:
        stored = [] if self.sparse is None else [self.sparse.data, self.sparse.indices, self.sparse.indptr]
        return int(sum(array.nbytes for array in (self.dense, *stored, self.raw) if array is not None))

    def __matmul__(self, weights: Floats) -> Floats:
        """X·W, for W of shape (d,) or (d, k)."""
        split = self.dense.shape[1]
        scores: Floats = self.dense @ weights[:split] + weights[-1]
        if self.sparse is not None:
            scores += self.sparse @ weights[split:-1]
        return scores

    def scores(self, weights: Floats) -> Floats:
        """X·W, (m, k), column-major: a sum or maximum over a few classes is several times quicker that way."""
        split = self.dense.shape[1]
        scores: Floats = (weights[:split].T @ self.dense.T).T
        scores += weights[-1]
        if self.sparse is not None:
            scores += self.sparse @ weights[split:-1]
        return scores

    def weighted_sum(self, weights: Floats) -> Floats:
        """Xᵀ·V, for V of shape (m,) or (m, k)."""
        middle = [] if self.sparse is None else [self.sparse.T @ weights]
        return np.concatenate([_transposed_product(self.dense, weights), *middle, np.ones((1, len(self))) @ weights])

    def __getitem__(self, rows: slice | Ints | Mask) -> Self:
        sparse, raw = None if self.sparse is None else self.sparse[rows], None if self.raw is None else self.raw[rows]
        return type(self)(_take(self.dense, rows), sparse, raw)

    def fingerprints(self) -> Ints:
        """A hash of each row, (m,). Rows with the same features have the same one."""
        if self.raw is not None:  # the features are only a summary of it
            return np.frombuffer(
                b"".join(blake2b(row.tobytes(), digest_size=8).digest() for row in self.raw), "<i8"
            ).copy()
        split, total = self.dense.shape[1], np.zeros(len(self), np.uint64)
        step = 1 + _HASHED_AT_ONCE // max(len(self), 1)
        for start in range(0, split, step):
            columns = np.arange(start, min(start + step, split))
            total += _hash_entries(self.dense.T[start : start + step], columns[:, None]).sum(axis=0)
        if self.sparse is not None:
            entries = _hash_entries(self.sparse.data, split + self.sparse.indices)
            running = np.concatenate([np.zeros(1, np.uint64), entries.cumsum()])
            total += np.diff(running[self.sparse.indptr])
        return total.view(np.int64)

    def to_array(self) -> Floats:
        """All d columns, dense."""
        middle = [] if self.sparse is None else [self.sparse.toarray()]
        return np.hstack([self.dense, *middle, np.ones((len(self), 1))])

    @classmethod
    def stack(cls, pieces: Sequence[Self]) -> Self:
        sparse = [piece.sparse for piece in pieces if piece.sparse is not None]
        dense, raw = [piece.dense for piece in pieces], [piece.raw for piece in pieces if piece.raw is not None]
        return cls(
            np.vstack(dense), vstack(sparse, format="csr") if sparse else None, np.concatenate(raw) if raw else None
        )


def _hash_entries(values: Floats, columns: Ints) -> NDArray[np.uint64]:
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # the sum turns −0 into 0
    return split_mix(bits + split_mix(columns.astype(np.uint64) + np.uint64(1)))


def _transposed_product(dense: Floats, weights: Floats) -> Floats:
    """XᵀV, as a sum over slabs of rows wherever that lets threads share the work or X stay in the cache."""
    (rows, width), outputs = dense.shape, math.prod(weights.shape[1:])
    few = outputs <= _FEW_OUTPUTS
    if dense.size < _WORTH_SLABS or not outputs or (not few and width * outputs > _HOLDS_THE_GIL):
        return dense.T @ weights
    length = min(rows // (_HOLDS_THE_GIL // (width * outputs) + 1), max(256, TILE_ENTRIES // width))
    whole = rows - rows % length
    x, v = dense[:whole].reshape(-1, length, width), weights[:whole].reshape(-1, length, outputs).mT
    products = np.ascontiguousarray(v)[:, :, None] @ x[:, None] if few else v @ x
    total: Floats = products.sum(axis=0).T.reshape(width, *weights.shape[1:]) + dense[whole:].T @ weights[whole:]
    return total


def _take(dense: Floats, rows: slice | Ints | Mask) -> Floats:
    if isinstance(rows, slice) or dense.strides[0] >= dense.strides[1]:
        return dense[rows]
    numbers = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else np.asarray(rows, np.int64)
    # Column-major: plain indexing would cross every column for each row, and `take` would first copy a view whole.
    if dense.flags.f_contiguous:
        return dense.T.take(numbers, axis=1).T
    return np.array([column[numbers] for column in dense.T]).reshape(dense.shape[1], len(numbers)).T


@dataclass(frozen=True)
class Units:
    """How the d − 1 stored features relate to the uploaded columns: encoded = (uploaded − centre) / scale."""

    names: Sequence[str]
    centres: Floats
    scales: Floats
    pooled: Mapping[str, str] = field(default_factory=dict)  # the feature that each rare level is a part of

    def uploaded_means(self, means: Floats) -> Floats:
        """Restate mean(t·x), of shape (d, k), in the uploaded units. The constant's row stays last."""
        return np.vstack([means[:-1] * self.scales[:, None] + np.outer(self.centres, means[-1]), means[-1]])

    def encoded_means(self, means: Floats) -> Floats:
        """The inverse of `uploaded_means`."""
        return np.vstack([(means[:-1] - np.outer(self.centres, means[-1])) / self.scales[:, None], means[-1]])

    def uploaded_theta(self, theta: Floats) -> Floats:
        """Restate θ, of shape (d, k), so that it scores uploaded values. The intercept stays last."""
        coefficients = theta[:-1] / self.scales[:, None]
        return np.vstack([coefficients, theta[-1] - self.centres @ coefficients])
