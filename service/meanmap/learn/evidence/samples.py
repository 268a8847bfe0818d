"""Bounded samples of rows and of bags, from which the errors of an estimate on all of them are reckoned.

A uniform sample would miss a rare label or category, and report its coefficient as certain. Rows that hold one are
therefore drawn more often and weighted down (Horvitz and Thompson 1952). Bags are all used if a sample misses one.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from meanmap.core.matrix import Floats, Ints, Mask, Matrix
from meanmap.learn.bags.estimators import Bags
from meanmap.learn.gram import gram_diagonal
from meanmap.learn.rows import Block, Rows, lottery
from meanmap.learn.supervision.proportions import BagSignal

SAMPLE_ROWS = 10_000
WIDEST = 512  # coefficients, beyond which nothing is done with a matrix of them

_FEWEST_ROWS_A_FEATURE, _FEWEST_BAGS_A_FEATURE = 30, 8  # that carry its variance, in a sample
_OWN_DRAW = 2**33  # apart from the draws of the fit's own samples and folds


@dataclass(frozen=True)
class RowSample:
    block: Block
    weights: Floats  # (m,), how many of all the rows each stands for

    @classmethod
    def of(cls, rows: Rows, group_counts: Floats, seed: int) -> Self:
        """For rows no wider than `WIDEST`."""
        share, seed = SAMPLE_ROWS / rows.count, seed + _OWN_DRAW
        if share > 0.8:
            return cls(rows.gather(lambda block: np.ones(len(block), dtype=bool)), np.ones(rows.count))
        by_group = np.maximum(share, SAMPLE_ROWS / 2 / len(group_counts) / np.maximum(group_counts, 1))
        block = rows.gather(lambda block: lottery(block.positions, seed) < by_group[block.groups])
        thin = _thin_columns(block.x, _FEWEST_ROWS_A_FEATURE)
        if not thin.any():
            return cls(block, 1 / np.minimum(by_group[block.groups], 1))

        squares = rows.sum(lambda block: gram_diagonal(_columns(block.x, thin), np.ones(len(block))))[:-1]
        pull = np.append(np.divide(SAMPLE_ROWS / thin.sum(), squares, out=np.zeros_like(squares), where=squares > 0), 0)

        def chances(block: Block) -> Floats:
            x = _columns(block.x, thin)
            return by_group[block.groups] + Matrix(x.dense**2, None if x.sparse is None else x.sparse.power(2)) @ pull

        block = rows.gather(lambda block: lottery(block.positions, seed) < chances(block))
        return cls(block, 1 / np.minimum(chances(block), 1))


def _thin_columns(x: Matrix, fewest: int) -> Mask:
    """Which of the d − 1 features owe their variance to fewer rows than that (by Kish's effective number)."""
    squares = x.to_array()[:, :-1]
    squares -= np.median(squares[:101], axis=0)
    squares *= squares
    thin: Mask = squares.sum(axis=0) ** 2 <= fewest * np.einsum("ij,ij->j", squares, squares)
    return thin


def _columns(x: Matrix, chosen: Mask) -> Matrix:
    dense, sparse = np.split(chosen, [x.dense.shape[1]])
    return Matrix(x.dense[:, dense], None if x.sparse is None else x.sparse[:, np.flatnonzero(sparse)])


def some_bags(rows: Rows, signal: BagSignal, share: float, seed: int) -> Bags:
    """About that share of the bags, whole; or all, if that would save little."""
    numbers = np.arange(len(signal.keys))
    if share < 1 / 2:
        chosen = lottery(numbers, seed + _OWN_DRAW) < share
        rows, numbers = rows.where(lambda block: chosen[block.groups]), numbers[chosen]
    weights = None if signal.given_weights is None else signal.given_weights[numbers]
    graph = None if signal.given_graph is None else signal.given_graph[numbers][:, numbers]
    return Bags(rows, numbers, signal.totals[numbers], seed, weights, graph)


def telling_bags(rows: Rows, signal: BagSignal, wanted: int, seed: int, thrift: int = 1) -> Bags:
    """About `wanted` bags or more, among which every feature varies. `thrift` divides the rows that it asks for."""
    if rows.width > WIDEST or signal.given_graph is not None:  # a sample of a graph keeps few of its edges
        return some_bags(rows, signal, 1, seed)
    bags = some_bags(rows, signal, max(wanted / len(signal.keys), SAMPLE_ROWS / thrift / rows.count), seed)
    if len(bags.numbers) < len(signal.keys) and _thin_columns(bags.means, _FEWEST_BAGS_A_FEATURE).any():
        return some_bags(rows, signal, 1, seed)
    return bags


@dataclass(frozen=True, kw_only=True)
class FewerBags(Bags):
    """Some of the bags of `whole`, for an estimator to run on without reading a row again."""

    whole: Bags
    places: Ints = field(repr=False)

    @classmethod
    def among(cls, whole: Bags, places: Ints) -> Self:
        weights = None if whole.given_weights is None else whole.given_weights[places]
        graph = None if whole.given_graph is None else whole.given_graph[places][:, places]
        numbers, totals = whole.numbers[places], whole.totals[places]
        return cls(whole.rows, numbers, totals, whole.seed, weights, graph, whole=whole, places=places)

    @cached_property
    def means(self) -> Matrix:
        return self.whole.means[self.places]

    @cached_property
    def mean_squares(self) -> Floats:
        return self.whole.mean_squares[self.places]
