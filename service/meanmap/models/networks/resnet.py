"""`architecture: resnet`."""

import math
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr

from meanmap.core.links import Link
from meanmap.core.matrix import Floats
from meanmap.core.rows import Rows
from meanmap.features.transformers import Transformers
from meanmap.features.transformers.pixels import Pixels
from meanmap.models.networks.architecture import (
    BatchSize,
    Epochs,
    LearningRate,
    check_step,
    most_rows_in_a_step,
    usual_batch_size,
)
from meanmap.models.networks.epochs import Schedule
from meanmap.models.networks.graph_predictor import HEAD
from meanmap.models.networks.learner import OneColumnLearner, raw_shape
from meanmap.models.networks.resnet_predictor import Layout, ResNetPredictor
from meanmap.models.predictor import Arrays

if TYPE_CHECKING:
    from meanmap.models.networks.torch_network import TorchNetwork

_USUAL_BATCH = 64
_BAGS_IN_A_STEP = 4  # batch normalisation takes out a step's mean, which for one bag is much of what its total tells
_USUAL_EPOCHS, _USUAL_ROWS_SEEN = range(8, 30), 100_000  # in all the epochs together
_STEP_ONE_EFFORT = 0.5


class ResNet(OneColumnLearner):
    """A residual network on one column of images. Training needs a worker with PyTorch."""

    name: Literal["resnet"]
    layers: Literal[8, 14, 20, 26, 32, 44, 56, 110] = 8
    channels: Annotated[int, Field(ge=4, le=128)] = 16
    """In the first of its three stages. Each later stage has twice as many."""
    epochs: Epochs | None = None
    """The passes over the rows: 8 to 30 by default, by their number. The learning rate rises and falls over them."""
    learning_rate: LearningRate = 0.01
    """At its peak."""
    batch_size: BatchSize | None = None
    """The rows in a step: 16 to 64 by default, or four bags. A bag is never split."""

    _effort: float = PrivateAttr(1)  # the share of the epochs that it runs

    transformers: ClassVar[Transformers] = {"image": Pixels}
    needs = "exactly one column of PNG or JPEG images (choose it with `features.include`)"

    def settled(self, rows: Rows, outputs: int, largest_bag: int) -> tuple[Self, Schedule]:
        size = raw_shape(rows)[:2]
        activations = self._layout(size).activations(size)
        usual = max(usual_batch_size(rows.count, _USUAL_BATCH), _BAGS_IN_A_STEP * largest_bag)
        batch_size = self.batch_size or min(usual, most_rows_in_a_step(activations))
        check_step(activations, batch_size, largest_bag, "Use fewer `channels`, or a smaller `features.image_size`.")
        epochs = self.epochs or max(_USUAL_EPOCHS.start, min(_USUAL_EPOCHS.stop, round(_USUAL_ROWS_SEEN / rows.count)))
        schedule = Schedule(math.ceil(self._effort * epochs), batch_size)
        return self.model_copy(update={"epochs": epochs, "batch_size": batch_size}), schedule

    def network(self, rows: Rows, biases: Floats, decay: float, seed: int) -> "TorchNetwork":
        from meanmap.models.networks.torch_resnet import Convolutions, TorchResNet

        assert self.batch_size
        size = raw_shape(rows)[:2]
        layout = self._layout(size)
        activations = layout.activations(size)
        network = TorchResNet(seed, self.batch_size * activations * 3 * 3 * self.channels, activations)
        network.start(lambda: Convolutions(layout), biases, self.learning_rate, decay)
        return network

    @classmethod
    def load(cls, arrays: Arrays, link: Link | None) -> ResNetPredictor:
        layout = Layout.of(arrays)
        cls.model_validate({"name": "resnet", "layers": layout.layers, "channels": layout.channels})
        return ResNetPredictor.of(arrays, link, layout.shapes(arrays[HEAD].shape[1]))

    def for_step_one(self) -> Self:
        quicker = self.model_copy()
        quicker._effort = _STEP_ONE_EFFORT
        return quicker

    def _layout(self, size: tuple[int, ...]) -> Layout:
        return Layout.for_images(size, self.layers, self.channels)
