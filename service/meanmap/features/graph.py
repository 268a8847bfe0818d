"""An encoder as part of an ONNX graph: from an input for each column to the features X.

X is never written out whole. A category stays one number per row, which picks a row of the weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import quote
from meanmap.core.onnx_graph import ML, ROWS, Graph, Value
from meanmap.core.problems import Conflict, Place
from meanmap.features.crosses import Cross
from meanmap.features.encoder import Encoder
from meanmap.features.graph_levels import level_codes
from meanmap.features.layout import Layout, Slot
from meanmap.features.transformers import Boolean, Category, Input, Number, Vector
from meanmap.features.transformers.base import DenseTransformer
from meanmap.features.transformers.pixels import Pixels
from meanmap.features.transformers.splines import HEIGHT, INTERVALS, SPLINES, Splines
from meanmap.tables.profile import MOST_LEVELS

_MOST_WEIGHTS = 2**26  # 512 MiB, which writing the graph copies several times; its format ends at 2 GiB


@dataclass(frozen=True)
class _Block:
    value: Value
    positions: Ints  # of its features in X
    coded: bool = False  # whether `value` is (N,): 1 + the place of the one feature that is 1, or 0. Else it is (N, ·).


class GraphFeatures:
    """It refuses an encoder that ONNX cannot follow."""

    def __init__(self, graph: Graph, encoder: Encoder) -> None:
        self.graph, self._inputs = graph, encoder.inputs
        self.raw: Value | None = None  # as `Matrix.raw`
        layout, blocks, codes = Layout(encoder.inputs), list[_Block](), dict[str, Value]()
        given = []
        for slot in layout.slots:
            item = slot.input
            if isinstance(item, Pixels):
                self.raw = _resized(graph, item)
            elif isinstance(item, Category) and not item.buckets and len(item.levels) <= MOST_LEVELS:
                codes[item.name] = level_codes(graph, graph.input(item.name, object, [ROWS, 1]), item)
                blocks.append(_Block(codes[item.name], _sparse_positions(layout, slot), coded=True))
            elif isinstance(item, Number | Boolean | Vector):
                given.append(_without_sentinels(graph, graph.input(item.name, np.float64, [ROWS, item.width]), item))
            else:
                raise _not_exportable(item)
        blocks += _of_numbers(graph, graph("Concat", *given, axis=1), layout) if given else []

        self._blocks, start = ([], 0) if encoder.only_crosses else (blocks, layout.dense_width + layout.sparse_width)
        widths = {item.name: item.sparse_width for item in encoder.inputs}
        for cross in encoder.crosses:
            if cross.cells:
                positions = np.arange(start, start := start + len(cross.cells))
                self._blocks.append(_Block(_cell_codes(graph, cross, codes, widths), positions, coded=True))

    def times(self, weights: Floats | csr_array) -> Value:
        """X·W, (N, k), for W of shape (d, k) with the intercept last."""
        if not self._blocks:
            raise _not_exportable(self._inputs[0])
        graph, outputs = self.graph, weights.shape[1]
        products, size = [], 0
        for block in self._blocks:
            own = weights[block.positions]
            used = np.unique([0, *own.indices]) if isinstance(own, csr_array) else np.arange(outputs)
            if (size := size + len(block.positions) * len(used)) > _MOST_WEIGHTS:
                detail = f"As an ONNX graph this model would have over {_MOST_WEIGHTS:,} weights. Use the JSON export."
                raise Conflict("not_exportable", detail)
            own = _dense(own[:, used])
            if block.coded:
                product = graph("Gather", np.pad(own, [(1, 0), (0, 0)]), block.value)
            else:
                product = graph("MatMul", block.value, own)
            if len(used) < outputs:  # the other outputs all take a column of zeros
                places = np.full(outputs, len(used))
                places[used] = np.arange(len(used))
                product = graph("Gather", graph("Pad", product, [0, 0, 0, 1]), places, axis=1)
            products.append(product)
        return graph("Add", graph("Sum", *products), _dense(weights[[-1]]))


def _dense(weights: Floats | csr_array) -> Floats:
    return np.asarray(weights.toarray() if isinstance(weights, csr_array) else weights, np.float64)


def _sparse_positions(layout: Layout, slot: Slot) -> Ints:
    return layout.dense_width + slot.sparse + np.arange(slot.input.sparse_width)


def _without_sentinels(graph: Graph, values: Value, item: Input) -> Value:
    """A spelling of a missing value may be a number, such as −999."""
    for sentinel in () if isinstance(item, Vector) else item.dialect.sentinels:
        values = graph("Where", graph("Equal", values, sentinel), math.nan, values)
    return values


def _of_numbers(graph: Graph, values: Value, layout: Layout) -> list[_Block]:
    """`values` are all the dense features side by side, in the uploaded units. As in `Layout.matrix`."""
    slots = [(slot, slot.input) for slot in layout.slots if isinstance(slot.input, DenseTransformer)]
    if any(item.bounds for _, item in slots):  # as in `DenseTransformer.tamed`
        low, high = np.vstack([item.bounds or [(-np.inf, np.inf)] * item.width for _, item in slots]).T
        stand_ins = np.hstack([item.centres if isinstance(item, Vector) else math.nan for _, item in slots])
        wild = graph("Or", graph("Less", values, low), graph("Greater", values, high))
        values = graph("Where", wild, stand_ins, values)
    gaps = graph("IsNaN", values)
    standardised = graph("Mul", graph("Sub", values, layout.centres), layout.inverse_scales)
    blocks = [_Block(graph("Where", gaps, 0.0, standardised), np.arange(layout.dense_width))]
    if flagged := [slot for slot, item in slots if item.flags_missing]:
        flags = graph.cast(graph("Gather", gaps, [slot.dense.start for slot in flagged], axis=1), np.float64)
        blocks.append(_Block(flags, layout.dense_width + np.array([slot.sparse for slot in flagged])))
    for slot, item in slots:
        if isinstance(item, Splines):
            curves = [(place, knots) for place, knots in enumerate(item.knots, slot.dense.start) if knots]
            bases = [_splines(graph, graph("Gather", values, [place], axis=1), knots) for place, knots in curves]
            positions = _sparse_positions(layout, slot)[item.flags_missing :]
            blocks.append(_Block(graph("Concat", *bases, axis=1), positions))
    return blocks


def _splines(graph: Graph, values: Value, knots: Sequence[float]) -> Value:
    """From (N, 1) to (N, SPLINES). Spline b is B(u − b + ½), for B(s) = ((3/2 − |s|)₊² − 3·(1/2 − |s|)₊²) / 2."""
    missing = graph("IsNaN", values)
    passed = graph("Div", graph("Sub", graph("Where", missing, 0.0, values), knots[:-1]), np.diff(knots))
    along = graph("MatMul", graph("Clip", passed, 0.0, 1.0), np.full((len(knots) - 1, 1), INTERVALS / (len(knots) - 1)))
    distances = graph("Abs", graph("Sub", along, np.arange(SPLINES) - 0.5))
    outer, inner = (graph("Pow", graph("Relu", graph("Sub", reach, distances)), 2.0) for reach in (1.5, 0.5))
    return graph("Where", missing, 0.0, graph("Mul", graph("Sub", outer, graph("Mul", inner, 3.0)), HEIGHT / 2))


def _cell_codes(graph: Graph, cross: Cross, codes: dict[str, Value], widths: dict[str, int]) -> Value:
    """As in `Crossing`, a combination of levels has a number in mixed radix."""
    radices = [widths[name] + 1 for name in cross.columns]
    number = codes[cross.columns[0]]
    for name, radix in zip(cross.columns[1:], radices[1:], strict=True):
        number = graph("Add", graph("Mul", number, radix), codes[name])
    listed = np.ravel_multi_index(tuple(np.transpose(cross.cells) + 1), radices).tolist()
    places = range(1, len(listed) + 1)
    return graph("LabelEncoder", number, domain=ML, keys_int64s=listed, values_int64s=list(places), default_int64=0)


def _resized(graph: Graph, item: Pixels) -> Value:
    """ONNX Runtime cannot decode a file, so the input is its pixels. They are resized as Pillow resizes them."""
    given = graph.cast(graph.input(item.name, np.uint8, [ROWS, "height", "width", 3]), np.float32)
    planes = graph("Transpose", given, perm=[0, 3, 1, 2])
    sizes = graph("Concat", graph("Shape", planes, end=2), item.size, axis=0)
    planes = graph("Resize", planes, "", "", sizes, mode="linear", antialias=1, exclude_outside=1)
    return graph.cast(graph("Round", graph("Transpose", planes, perm=[0, 2, 3, 1])), np.uint8)


def _not_exportable(item: Input) -> Conflict:
    many = f"has over {MOST_LEVELS:,} levels, which is more than a graph can match"
    cause = many if isinstance(item, Category) else f"has type {item.type}"
    detail = (
        f"ONNX export is for models of numbers, booleans, categories, vectors or images, and column {quote(item.name)} "
        f"{cause}. Fit a model without it (`features.exclude`), or use the JSON export, which `meanmap.load` reads."
    )
    return Conflict("not_exportable", detail, Place(column=item.name))
