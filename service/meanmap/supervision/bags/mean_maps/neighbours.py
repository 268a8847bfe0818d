"""Distances between bag means: all of them for few bags, and each bag's nearest for any number.

Beyond `ALL_PAIRS` bags the neighbours are approximate: the best found within the leaves of two random projection
trees (Dasgupta and Freund, STOC 2008). A graph that only smooths needs near bags, not the very nearest.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.cpus import parallel_map
from meanmap.core.gram import squared_norms
from meanmap.core.matrix import Floats, Ints, Matrix

ALL_PAIRS = 3000
_LEAF = 128
_SKETCH_WIDTH = 256
_MEDIAN_SAMPLE = 1500


@dataclass(frozen=True)
class Pairs:
    """A list of pairs, or all n × n of them with `first` as a column and `second` as a row."""

    first: Ints
    second: Ints
    squared_distances: Floats


def all_distances(points: Matrix) -> Pairs:
    products = points.dense @ points.dense.T
    if (sparse := points.sparse) is not None:
        crowded = sparse.nnz > 0.05 * sparse.shape[0] * sparse.shape[1]  # as the means of large bags are
        products += sparse.toarray() @ sparse.T.toarray() if crowded else (sparse @ sparse.T).toarray()
    norms, numbers = squared_norms(points), np.arange(len(points))
    products *= -2
    products += norms[:, None] + norms
    products[products < 1e-13 * norms.max()] = 0  # what cancellation leaves between equal points
    return Pairs(numbers[:, None], numbers[None, :], products)


def median_distance(points: Matrix, seed: int) -> float:
    """Between points that differ, on a sample if there are many; 1 if none do."""
    if len(points) > ALL_PAIRS:
        points = points[np.random.default_rng(seed).choice(len(points), _MEDIAN_SAMPLE, replace=False)]
    squares = all_distances(points).squared_distances
    squares = squares[np.triu(squares > 0)]
    return float(np.median(np.sqrt(squares))) if len(squares) else 1.0


def nearest(points: Matrix, count: int, seed: int) -> Pairs:
    """Each point, with each of its `count` nearest others."""
    count = min(count, len(points) - 1)
    if len(points) <= ALL_PAIRS:
        others, squares = _closest(all_distances(points).squared_distances, count)
    else:
        others, squares = _search_forest(points, count, seed)
    return Pairs(np.repeat(np.arange(len(points)), count), others.ravel(), np.maximum(squares.ravel(), 0))


def _closest(squares: Floats, count: int) -> tuple[Ints, Floats]:
    np.fill_diagonal(squares, np.inf)
    others = np.argpartition(squares, count - 1, axis=1)[:, :count]
    return others, np.take_along_axis(squares, others, axis=1)


def _search_forest(points: Matrix, count: int, seed: int) -> tuple[Ints, Floats]:
    sketch = _sketch(points, np.random.default_rng(seed))
    norms = np.einsum("ij,ij->i", sketch, sketch)

    def search_tree(tree: int) -> tuple[Ints, Floats]:
        others, squares = np.empty((len(points), count), dtype=np.int64), np.empty((len(points), count))
        for leaf in _leaves(sketch, max(_LEAF, 4 * count), np.random.default_rng([seed, tree])):
            members = sketch[leaf]
            found, squares[leaf] = _closest(norms[leaf, None] + norms[leaf] - 2 * (members @ members.T), count)
            others[leaf] = leaf[found]
        return others, squares

    (others, squares), (more, more_squares) = parallel_map(search_tree, range(2))
    for known in others.T:
        more_squares[more == known[:, None]] = np.inf
    others, squares = np.hstack([others, more]), np.hstack([squares, more_squares])
    best = np.argpartition(squares, count - 1, axis=1)[:, :count]
    return np.take_along_axis(others, best, 1), np.take_along_axis(squares, best, 1)


def _sketch(points: Matrix, random: np.random.Generator) -> Floats:
    """Dense, centred and single precision. Sparse features are hashed with signs, which keeps distances roughly."""
    parts = [points.dense]
    if points.sparse is not None:
        width = points.sparse.shape[1]
        buckets = random.permutation(width) % _SKETCH_WIDTH
        signs = random.choice([-1.0, 1.0], width)
        hashing = csr_array((signs, (np.arange(width), buckets)), shape=(width, min(width, _SKETCH_WIDTH)))
        parts.append((points.sparse @ hashing).toarray())
    sketch: Floats = np.ascontiguousarray(np.hstack(parts, dtype=np.float32))
    sketch -= sketch[:: len(sketch) // 1000].mean(axis=0)
    return sketch


def _leaves(points: Floats, most: int, random: np.random.Generator) -> Iterator[Ints]:
    """Halve the points again and again, along the line between two of them: it tends to lie where they spread."""
    depth = int(np.ceil(np.log2(len(points) / most)))
    ends = random.integers(len(points), size=(2, depth))
    positions = (points[ends[0]] - points[ends[1]]) @ points.T
    nodes = [np.arange(len(points))]
    for along in positions:
        nodes = [half for node in nodes for half in np.array_split(node[np.argsort(along[node])], 2)]
    return iter(nodes)
