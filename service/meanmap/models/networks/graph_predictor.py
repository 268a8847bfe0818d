"""A network that is stored as plain arrays, and scored by ONNX Runtime through a graph that is built from them."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from meanmap.core.cpus import parallel_map
from meanmap.core.links import Link
from meanmap.core.matrix import Floats, Matrix, Raw
from meanmap.core.onnx_graph import ROWS, Graph, Output, Value
from meanmap.core.onnx_sessions import open_session
from meanmap.features.graph import GraphFeatures
from meanmap.models.predictor import Arrays, Predictor

Shapes: TypeAlias = Mapping[str, tuple[int, ...]]

HEAD = "head"  # the last layer, (inputs + 1, k), with the bias last
_ACTIVATIONS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class GraphPredictor(Predictor):
    weights: Arrays  # in single precision

    @classmethod
    def of(cls, arrays: Arrays, link: Link | None, shapes: Shapes) -> Self:
        """`shapes` are those of an architecture that could be asked for, which bounds the work of an import."""
        if {name: array.shape for name, array in arrays.items()} != shapes:
            raise ValueError("the arrays are not those of this architecture")
        if any(np.abs(array).max() > np.finfo(np.float32).max for array in arrays.values()):
            raise ValueError("a weight is too large")
        return cls(link, {name: np.asarray(array, np.float32) for name, array in arrays.items()})

    @abstractmethod
    def _body(self, graph: Graph, raw: Value) -> Value:
        """From `Matrix.raw` to the inputs of the head."""

    @abstractmethod
    def _raw_input(self, graph: Graph) -> Value:
        """Add an input named "raw"."""

    @abstractmethod
    def _activations(self, x: Matrix) -> int:
        """The numbers that the layers make of one row. Raises ValueError for the rows of an encoder that is unfit."""

    def _feed(self, raw: Raw) -> Raw:
        return raw

    def scores(self, x: Matrix) -> Floats:
        length, raw, session = max(1, _ACTIVATIONS_AT_ONCE // self._activations(x)), x.raw, self._session
        assert raw is not None
        if not len(raw):
            return np.zeros((0, self.weights[HEAD].shape[1]))

        def score(start: int) -> Any:
            return session.run(None, {"raw": self._feed(raw[start : start + length])})[0]

        return np.vstack(list(parallel_map(score, range(0, len(raw), length))))

    def arrays(self) -> Arrays:
        return self.weights

    def graph_scores(self, x: GraphFeatures) -> Value:
        assert x.raw is not None
        return self._scores(x.graph, x.raw)

    @property
    def size(self) -> int:
        return sum(array.size for array in self.weights.values())

    def _scores(self, graph: Graph, raw: Value) -> Value:
        return graph.cast(graph.affine(self._body(graph, raw), self.weights[HEAD]), np.float64)

    @cached_property
    def _session(self) -> Any:
        graph = Graph(["raw", "scores"])
        scores = Output(self._scores(graph, self._raw_input(graph)), np.float64, [ROWS, self.weights[HEAD].shape[1]])
        return open_session(graph.serialised({"scores": scores}))

    def __reduce__(self) -> tuple[Any, ...]:
        """It travels to a cluster without its session."""
        return type(self), (self.link, self.weights)
