"""A linear score plus a sum of trees, as plain arrays that numpy scores.

The trees split on inputs z, each a weighted sum of a few encoded features. From a node, a row goes to

    children[node] + (z[inputs[node]] > thresholds[node])

until it reaches a leaf, whose `children` is 0. With k scores, tree t adds its leaf's value to score t mod k.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from meanmap.core.links import Link
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.onnx_graph import Value
from meanmap.features.graph import GraphFeatures
from meanmap.models.predictor import Arrays, Predictor, linear_contributions

DEEPEST = 16
_CELLS_AT_ONCE = 2**16  # rows × trees; the arrays of one step then stay in the cache
_INPUTS_AT_ONCE = 2**21  # rows × inputs
_TREES_PER_EFFORT = 300  # take about as long as reading a row from JSON and answering for it
_POSITIONS = ("term_inputs", "term_features", "roots", "inputs", "children")


@dataclass(frozen=True, eq=False, kw_only=True)
class TreesPredictor(Predictor):
    theta: Floats  # (d, k), with the intercept last
    # The terms of the inputs: z[term_inputs] += term_weights·x[term_features].
    term_inputs: Ints
    term_features: Ints
    term_weights: Floats
    roots: Ints  # (T,)
    # The nodes of all the trees.
    inputs: Ints
    thresholds: Floats
    children: Ints
    values: Floats  # for a node that is no leaf, what it would give as one

    architecture = "trees"

    @classmethod
    def of(cls, arrays: Arrays, link: Link | None) -> Self:
        """Raises ValueError or LookupError unless every row must reach a leaf, by positions that are in range."""
        own = {name: arrays[name] for name in cls._array_names()}
        theta, terms, nodes = own["theta"], len(own["term_inputs"]), len(own["children"])
        lengths = {name: terms if name.startswith("term") else nodes for name in own} | {"roots": len(own["roots"])}
        if (
            theta.ndim != 2
            or not theta.size
            or any(own[name].shape != (lengths[name],) for name in own.keys() - {"theta"})
        ):
            raise ValueError("the arrays differ in shape")
        ends = (terms, len(theta) - 1, nodes, max(terms, 1), nodes - 1)
        for name, end in zip(_POSITIONS, ends, strict=True):
            if ((own[name] < 0) | (own[name] >= max(end, name == "children")) | (own[name] % 1 != 0)).any():
                raise ValueError(f"`{name}` is out of range")
            own[name] = own[name].astype(np.int64)
        trees = cls(link, **own)
        reached = np.concatenate([trees.roots, *(trees.children[trees.children > 0] + side for side in (0, 1))])
        if (np.bincount(reached) > 1).any() or len(trees.roots) % theta.shape[1] or trees.depth > DEEPEST:
            raise ValueError("the nodes do not form trees")
        if (np.bincount(trees.term_inputs, minlength=trees._input_count)[trees.inputs[trees.children > 0]] == 0).any():
            raise ValueError("a node splits on an input that has no terms")
        return trees

    def arrays(self) -> Arrays:
        return {name: getattr(self, name) for name in self._array_names()}

    @classmethod
    def _array_names(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.name != "link"]

    def scores(self, x: Matrix) -> Floats:
        scores = x @ self.theta
        for rows, inputs in self._pieces(x):
            *_, leaves = self._descend(inputs, self.roots)
            scores[rows] += self.values.take(leaves).reshape(len(inputs), -1, scores.shape[1]).sum(axis=1)
        return scores

    def contributions(self, x: Matrix, output: int) -> tuple[float, csr_array]:
        """Each step down a tree credits the change in value to the feature that it split on (Saabas 2014)."""
        base, moves = linear_contributions(self.theta, x, output)
        roots, credited = self.roots[output :: self.theta.shape[1]], self._first_features
        pieces = []
        for _, inputs in self._pieces(x):
            path = np.array([np.tile(roots, (len(inputs), 1)), *self._descend(inputs, roots)])
            changes = np.diff(self.values[path], axis=0)
            _, rows, _ = moved = np.nonzero(changes)
            places = rows, credited[self.inputs[path[:-1][moved]]]
            pieces.append(csr_array((changes[moved], places), shape=(len(inputs), moves.shape[1])))
        return base + float(self.values[roots].sum()), moves + vstack(pieces, format="csr") if pieces else moves

    def graph_scores(self, x: GraphFeatures) -> Value:
        """The steps of `_descend`, since ONNX's long-standing operator for trees adds up in single precision."""
        graph, (children, thresholds), linear = x.graph, self._steps, x.times(self.theta)
        if not len(self.roots):
            return linear
        places, shape = (self.term_features, self.term_inputs), (len(self.theta), self._input_count)
        inputs = x.times(csr_array((self.term_weights, places), shape=shape))
        nodes = graph("Expand", self.roots, graph("Concat", graph("Shape", inputs, end=1), [1], axis=0))
        for _ in range(self.depth):
            own = graph("GatherElements", inputs, graph("Gather", self.inputs, nodes), axis=1)
            right = graph.cast(graph("Greater", own, graph("Gather", thresholds, nodes)), np.int64)
            nodes = graph("Add", graph("Gather", children, nodes), right)
        to_scores = np.tile(np.eye(outputs := self.theta.shape[1]), (len(self.roots) // outputs, 1))
        return graph("Add", linear, graph("MatMul", graph("Gather", self.values, nodes), to_scores))

    @property
    def effort(self) -> float:
        return 1 + len(self.roots) / _TREES_PER_EFFORT

    def outline(self) -> str:
        leaves = (len(self.children) + len(self.roots)) // 2
        return f"A linear score plus {len(self.roots):,} boosted trees, with {leaves:,} leaves in all."

    @cached_property
    def depth(self) -> int:
        """The most steps from a root to a leaf, counted no further than just past `DEEPEST`."""
        nodes, depth = self.roots, 0
        while len(lefts := self.children[nodes][self.children[nodes] > 0]) and depth <= DEEPEST:
            nodes, depth = np.append(lefts, lefts + 1), depth + 1
        return depth

    def _pieces(self, x: Matrix) -> Iterator[tuple[slice, Floats]]:
        """A few rows at a time, with their inputs z."""
        if not len(self.roots):
            return
        of_dense, of_sparse = self._weights(x.dense.shape[1])
        length = max(1, _CELLS_AT_ONCE // len(self.roots))
        longer = length * max(1, _INPUTS_AT_ONCE // (length * self._input_count))
        for first in range(0, len(x), longer):
            some = x if len(x) <= longer else x[first : first + longer]
            inputs = (of_dense @ some.dense.T).T
            if some.sparse is not None:
                inputs += (some.sparse @ of_sparse).toarray()
            for start in range(0, len(some), length):
                yield slice(first + start, first + start + length), inputs[start : start + length]

    def _descend(self, inputs: Floats, roots: Ints) -> Iterator[Ints]:
        """The node that each row has reached in each tree, (m, T), after each step."""
        flat, starts = inputs.ravel(), np.arange(0, inputs.size, inputs.shape[1])[:, None]
        nodes = roots[None]
        for _ in range(max(self.depth, 1)):
            at = self._records.take(nodes)
            places = at["input"] if len(inputs) == 1 else at["input"] + starts
            nodes = at["child"] + (flat.take(places) > at["threshold"])
            yield nodes

    @cached_property
    def _records(self) -> NDArray[np.void]:
        """All that a step needs of a node, side by side. Reading from memory is most of what a step costs."""
        records = np.empty(len(self.inputs), [("threshold", np.float64), ("input", np.int32), ("child", np.int32)])
        (records["child"], records["threshold"]), records["input"] = self._steps, self.inputs
        return records

    @cached_property
    def _steps(self) -> tuple[Ints, Floats]:
        """The children and thresholds, such that a leaf leads to itself."""
        leaves = self.children == 0
        return np.where(leaves, np.arange(len(leaves)), self.children), np.where(leaves, np.inf, self.thresholds)

    @cached_property
    def _input_count(self) -> int:
        return int(max(self.inputs.max(initial=0), self.term_inputs.max(initial=0))) + 1

    @cached_property
    def _first_features(self) -> Ints:
        """Of each input. All its features come from one column."""
        features = np.zeros(self._input_count, np.int64)
        inputs, firsts = np.unique(self.term_inputs, return_index=True)
        features[inputs] = self.term_features[firsts]
        return features

    def _weights(self, split: int) -> tuple[csr_array, csr_array]:
        """From the dense features to the inputs (transposed), and from the sparse ones. The split varies."""
        if split not in self._by_split:
            shape = self._input_count, len(self.theta) - 1
            whole = csr_array((self.term_weights, (self.term_inputs, self.term_features)), shape=shape)
            self._by_split[split] = whole[:, :split], whole[:, split:].T.tocsr()
        return self._by_split[split]

    @cached_property
    def _by_split(self) -> dict[int, tuple[csr_array, csr_array]]:
        return {}
