"""`architecture: mlp`."""

from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.links import Link
from meanmap.core.matrix import Floats
from meanmap.core.rows import Rows
from meanmap.models.networks.architecture import DenseLayers, check_size, check_step, count_weights
from meanmap.models.networks.batches import CHUNK_ENTRIES
from meanmap.models.networks.epochs import Schedule
from meanmap.models.networks.learner import NetworkLearner
from meanmap.models.networks.predictor import NetworkPredictor
from meanmap.models.predictor import Arrays
from meanmap.optim.options import Options

if TYPE_CHECKING:
    from meanmap.models.networks.torch_network import TorchNetwork

_STEP_ONE_EPOCHS = 50  # networks that estimate noise need only show where the labels are in no doubt
_ROWS_FOR_GAINS = 20_000
_WEIGHT_BYTES = 16  # the finished model and its stored form; training may have been on a GPU


class Mlp(DenseLayers, NetworkLearner):
    """Dense layers with a ReLU after each. `l2` is the weight decay. Training needs a worker with PyTorch."""

    name: Literal["mlp"]

    def objection(self, options: Options) -> str | None:
        if (objection := super().objection(options)) is None:
            check_size(self.hidden or [])
        return objection

    def least_bytes(self, features: int, outputs: int, options: Options, folds: int) -> int:
        return _WEIGHT_BYTES * count_weights([features, *self.hidden_for(features + 1), outputs])

    def settled(self, rows: Rows, outputs: int, largest_bag: int) -> tuple[Self, Schedule]:
        resolved = self.resolved(rows.count, rows.width, outputs)
        assert resolved.hidden and resolved.batch_size
        remedy = "Use narrower `hidden` layers, or the architecture 'linear', which has no such limit."
        check_step(rows.entries // rows.count + sum(resolved.hidden), resolved.batch_size, largest_bag, remedy)
        return resolved, Schedule(self.epochs, resolved.batch_size)

    def network(self, rows: Rows, biases: Floats, decay: float, seed: int) -> "TorchNetwork":
        from meanmap.models.networks.torch_mlp import TorchMlp

        sample = rows.sample(min(_ROWS_FOR_GAINS, CHUNK_ENTRIES * rows.count // max(rows.entries, 1)), seed)
        return TorchMlp(sample.x, _gains(sample), biases, self, decay, seed)

    @classmethod
    def load(cls, arrays: Arrays, link: Link | None) -> NetworkPredictor:
        layers = tuple(arrays[str(number)] for number in range(len(arrays)))
        if any(layer.ndim != 2 for layer in layers):  # numpy would broadcast its way through some
            raise ValueError("a layer is no matrix")
        return NetworkPredictor(link, layers)

    def for_step_one(self) -> Self:
        return self.model_copy(update={"epochs": min(self.epochs, _STEP_ONE_EPOCHS)})


def _gains(sample: Batch) -> Floats:
    """Standardising makes a feature huge where it is seldom other than zero, as at an image's edge. This undoes that.

    A normal feature keeps its scale, and a rare indicator comes down to about 1.7.
    """
    squares = sample.x.dense**2
    gains: Floats = np.sqrt(3 / np.maximum(sample.row_weights @ squares**2 / sample.weight, 3))
    return gains
