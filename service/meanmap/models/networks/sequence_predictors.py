"""Fitted networks on the words of a text.

    scores = head( Σ_t h_t / √n )

over a text's n words. In `word_embedding`, h_t is the learnt vector of word t. In `lstm`, it is the output of an LSTM
that has read those vectors up to t (Hochreiter and Schmidhuber 1997). Dividing by √n, and not by n, keeps the sum of
many uninformative words at one scale whatever the length.
"""

from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Matrix, Raw
from meanmap.core.onnx_graph import ROWS, Graph, Value
from meanmap.models.networks.graph_predictor import HEAD, GraphPredictor, Shapes

_GATES = 4  # stored in ONNX's order: input, output, forget and cell


def shapes(words: int, dimensions: int, units: int, outputs: int) -> Shapes:
    """`units` is 0 with no LSTM."""
    gates = _GATES * units
    lstm = {"input_weights": (gates, dimensions), "state_weights": (gates, units), "gate_biases": (2 * gates,)}
    return {"embedding": (words, dimensions), **(lstm if units else {}), HEAD: ((units or dimensions) + 1, outputs)}


def activations(length: int, dimensions: int, units: int) -> int:
    """How many numbers the layers make of one text."""
    return length * (dimensions + (_GATES + 1) * units)


@dataclass(frozen=True, eq=False)
class WordEmbeddingPredictor(GraphPredictor):
    architecture = "word_embedding"

    def outline(self) -> str:
        words, dimensions = self.weights["embedding"].shape
        return f"A vector of {dimensions:,} numbers for each of {words:,} words, pooled over the text."

    @property
    def _units(self) -> int:
        return 0

    def _outputs(self, graph: Graph, vectors: Value) -> Value:
        """h, (length, m, ·), from the words' vectors in that layout."""
        return vectors

    def _raw_input(self, graph: Graph) -> Value:
        return graph.input("raw", np.int32, [ROWS, "length"])

    def _activations(self, x: Matrix) -> int:
        words, dimensions = self.weights["embedding"].shape
        if x.raw is None or x.raw.ndim != 2 or x.width - 1 != words:
            raise ValueError("this network reads the words of another vocabulary")
        return activations(x.raw.shape[1], dimensions, self._units)

    def _feed(self, raw: Raw) -> Raw:
        """Without the padding that every row has."""
        return raw[:, : max(1, np.count_nonzero(raw.any(axis=0)))].astype(np.int32)

    def _body(self, graph: Graph, raw: Value) -> Value:
        ids = graph("Transpose", raw)
        vectors = graph("Gather", np.pad(self.weights["embedding"], [(1, 0), (0, 0)]), ids)  # 0 is the padding
        present = graph("Unsqueeze", graph.cast(graph("Greater", ids, np.int32(0)), np.float32), [2])
        total = graph("ReduceSum", graph("Mul", self._outputs(graph, vectors), present), [0], keepdims=0)
        count = graph("Max", graph("ReduceSum", present, [0], keepdims=0), np.float32(1))
        return graph("Div", total, graph("Sqrt", count))


@dataclass(frozen=True, eq=False)
class LstmPredictor(WordEmbeddingPredictor):
    architecture = "lstm"

    def outline(self) -> str:
        words, dimensions = self.weights["embedding"].shape
        return f"An LSTM of {self._units:,} units, on a vector of {dimensions:,} numbers for each of {words:,} words."

    @property
    def _units(self) -> int:
        return int(self.weights["state_weights"].shape[1])

    def _outputs(self, graph: Graph, vectors: Value) -> Value:
        one_direction = (self.weights[name][None] for name in ("input_weights", "state_weights", "gate_biases"))
        return graph("Squeeze", graph("LSTM", vectors, *one_direction, hidden_size=self._units), [1])
