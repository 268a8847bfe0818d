"""Writing an ONNX graph, one operator at a time. Serving a network and exporting a model both use it.

Every graph is built here from plain arrays and none is ever read in, so no graph can name a file or a foreign operator.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

Value: TypeAlias = str  # the name of a tensor in a graph
Shape: TypeAlias = Sequence[int | str]  # a name stands for a size that may vary

ROWS = "N"
ML = "ai.onnx.ml"  # the domain of the operators for classical models
_OPSETS, _IR_VERSION = {"": 20, ML: 4}, 9  # of ONNX 1.15, the first that has regular expressions


@dataclass(frozen=True)
class Output:
    value: Value
    dtype: DTypeLike
    shape: Shape


class Graph:
    def __init__(self, reserved: Collection[str]) -> None:
        """`reserved` are the names of its inputs and outputs, which may be any text."""
        self._names = (name for number in count() if (name := f"t{number}") not in reserved)
        self._inputs, self._nodes, self._constants = list[Any](), list[Any](), list[Any]()

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> Value:
        """The type `object` is text."""
        self._inputs.append(_described(name, dtype, shape))
        return name

    def __call__(self, operator: str, *inputs: Value | ArrayLike, **attributes: Any) -> Value:
        """The operator's first output. An input that is no `Value` becomes a constant, and "" leaves one out."""
        from onnx.helper import make_node

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(make_node(operator, names, [output := next(self._names)], **attributes))
        return output

    def cast(self, value: Value, dtype: DTypeLike) -> Value:
        return self("Cast", value, to=_element_type(dtype))

    def affine(self, value: Value, layer: np.ndarray) -> Value:
        """`layer` is (inputs + 1, outputs), with the bias last."""
        return self("Add", self("MatMul", value, layer[:-1]), layer[-1])

    def serialised(self, outputs: Mapping[str, Output], metadata: Mapping[str, str] = {}) -> bytes:
        from onnx import helper

        nodes = [*self._nodes, *(helper.make_node("Identity", [each.value], [name]) for name, each in outputs.items())]
        described = [_described(name, each.dtype, each.shape) for name, each in outputs.items()]
        domains = {node.domain for node in nodes}
        model = helper.make_model(
            helper.make_graph(nodes, "meanmap", self._inputs, described, self._constants),
            opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in sorted(domains)],
            ir_version=_IR_VERSION,
            producer_name="meanmap",
        )
        helper.set_model_props(model, dict(metadata))
        return bytes(model.SerializeToString())

    def _constant(self, values: ArrayLike) -> Value:
        from onnx.numpy_helper import from_array

        self._constants.append(from_array(np.asarray(values), name := next(self._names)))
        return name


def _described(name: str, dtype: DTypeLike, shape: Shape) -> Any:
    from onnx.helper import make_tensor_value_info

    return make_tensor_value_info(name, _element_type(dtype), shape)


def _element_type(dtype: DTypeLike) -> int:
    from onnx.helper import np_dtype_to_tensor_dtype

    return np_dtype_to_tensor_dtype(np.dtype(dtype))
