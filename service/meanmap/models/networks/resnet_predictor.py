"""The layers of a residual network (He, Zhang, Ren and Sun, CVPR 2016), and a fitted one.

A first convolution is followed by three stages of n blocks, a mean over the image and a linear head, which makes 6n + 2
layers. A block adds two 3 × 3 convolutions to its input. The second and third stages halve the image and double the
channels. Batch normalisation is folded into the stored convolutions.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from meanmap.core.matrix import Matrix
from meanmap.core.onnx_graph import ROWS, Graph, Value
from meanmap.features.transformers.pixels import MID_GREY
from meanmap.models.networks.architecture import MOST_ACTIVATIONS
from meanmap.models.networks.graph_predictor import HEAD, GraphPredictor, Shapes
from meanmap.models.predictor import Arrays

Tensor = TypeVar("Tensor")

PIXEL_SCALE = 64  # about the standard deviation of a photograph's pixels
_STAGES, _COLOURS = 3, 3
_FIRST_STAGE_SIDE, _LONGEST_STRIDE = 16, 4  # the first convolution shrinks an image towards that side


class Convolution(NamedTuple):
    inputs: int
    outputs: int
    kernel: int
    stride: int
    shrinkage: int  # the side of the image over that of this layer's output


@dataclass(frozen=True)
class Layout:
    blocks: int  # n
    channels: int
    stride: int  # of the first convolution

    @classmethod
    def for_images(cls, size: tuple[int, ...], layers: int, channels: int) -> Self:
        stride = min(max(round(math.sqrt(math.prod(size)) / _FIRST_STAGE_SIDE), 1), _LONGEST_STRIDE)
        return cls((layers - 2) // (2 * _STAGES), channels, stride)

    @classmethod
    def of(cls, arrays: Arrays) -> Self:
        channels, _, kernel, _ = arrays["first_weights"].shape
        if not 1 <= kernel // 2 <= _LONGEST_STRIDE:
            raise ValueError("the first convolution has an unknown size")
        return cls(sum(name.endswith("a_weights") for name in arrays) // _STAGES, channels, kernel // 2)

    @property
    def layers(self) -> int:
        return 2 * _STAGES * self.blocks + 2

    @property
    def features(self) -> int:
        """The inputs of the head."""
        return self.channels << (_STAGES - 1)

    @cached_property
    def convolutions(self) -> dict[str, Convolution]:
        found = {"first": Convolution(_COLOURS, self.channels, 2 * self.stride + 1, self.stride, self.stride)}
        for block in range(_STAGES * self.blocks):
            stage, place = divmod(block, self.blocks)
            width, shrinkage, stride = self.channels << stage, self.stride << stage, 2 if stage and not place else 1
            found[f"block{block}a"] = Convolution(width // stride, width, 3, stride, shrinkage)
            found[f"block{block}b"] = Convolution(width, width, 3, 1, shrinkage)
            if stride > 1:
                found[f"shortcut{block}"] = Convolution(width // stride, width, 1, stride, shrinkage)
        return found

    def run(
        self,
        x: Tensor,
        convolve: Callable[[str, Tensor], Tensor],
        add: Callable[[Tensor, Tensor], Tensor],
        relu: Callable[[Tensor], Tensor],
    ) -> Tensor:
        """The wiring up to the mean, which PyTorch and ONNX both follow."""
        x = relu(convolve("first", x))
        for block in range(_STAGES * self.blocks):
            shortcut = convolve(name, x) if (name := f"shortcut{block}") in self.convolutions else x
            x = relu(add(convolve(f"block{block}b", relu(convolve(f"block{block}a", x))), shortcut))
        return x

    def shapes(self, outputs: int) -> Shapes:
        shapes: dict[str, tuple[int, ...]] = {HEAD: (self.features + 1, outputs)}
        for name, each in self.convolutions.items():
            shapes[f"{name}_weights"] = (each.outputs, each.inputs, each.kernel, each.kernel)
            shapes[f"{name}_bias"] = (each.outputs,)
        return shapes

    def activations(self, size: tuple[int, ...]) -> int:
        """About how many numbers the convolutions make of one image of that height and width."""
        return sum(each.outputs * math.prod(size) // each.shrinkage**2 for each in self.convolutions.values())


@dataclass(frozen=True, eq=False)
class ResNetPredictor(GraphPredictor):
    architecture = "resnet"

    def outline(self) -> str:
        return f"A residual network of {self._layout.layers} layers, with {self.size:,} weights."

    @cached_property
    def _layout(self) -> Layout:
        return Layout.of(self.weights)

    def _raw_input(self, graph: Graph) -> Value:
        return graph.input("raw", np.uint8, [ROWS, "height", "width", _COLOURS])

    def _activations(self, x: Matrix) -> int:
        if x.raw is None or x.raw.ndim != 4:
            raise ValueError("a ResNet reads images")
        if (activations := self._layout.activations(x.raw.shape[1:3])) > MOST_ACTIVATIONS:
            raise ValueError("no ResNet is fitted with so small a stride for such images")
        return activations

    def _body(self, graph: Graph, raw: Value) -> Value:
        def convolve(name: str, x: Value) -> Value:
            weights, bias = self.weights[f"{name}_weights"], self.weights[f"{name}_bias"]
            layer = self._layout.convolutions[name]
            return graph("Conv", x, weights, bias, strides=[layer.stride] * 2, pads=[layer.kernel // 2] * 4)

        x = graph("Transpose", graph.cast(raw, np.float32), perm=[0, 3, 1, 2])
        x = graph("Div", graph("Sub", x, np.float32(MID_GREY)), np.float32(PIXEL_SCALE))
        x = self._layout.run(x, convolve, lambda a, b: graph("Add", a, b), lambda a: graph("Relu", a))
        return graph("Flatten", graph("GlobalAveragePool", x))
