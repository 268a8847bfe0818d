"""Training a `torch.nn.Module` that reads `Matrix.raw`."""

import copy
from abc import abstractmethod
from collections import deque
from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torch.optim.swa_utils import update_bn

from meanmap.core.matrix import Floats, Matrix
from meanmap.models.networks.graph_predictor import HEAD
from meanmap.models.networks.torch_network import TorchNetwork
from meanmap.models.networks.torch_optimisers import Adam, Optimiser
from meanmap.models.predictor import Arrays

_WARM_UP = 0.2  # the share of an annealed run in which the learning rate rises
_BATCHES_TO_NORMALISE = 8


class Body(nn.Module):  # type: ignore[misc]  # PyTorch has no types here
    """The layers below the linear head. `forward` takes `Matrix.raw` and, in training, a random generator."""

    features: int  # its outputs

    @abstractmethod
    def arrays(self) -> dict[str, torch.Tensor]:
        """Its stored form."""

    def optimisers(self, learning_rate: float, decay: float) -> list[Optimiser]:
        return [Adam(self.parameters(), learning_rate, decay)]


class TorchModule(TorchNetwork):
    def start(self, build: Callable[[], Body], biases: Floats, learning_rate: float, decay: float) -> None:
        with torch.random.fork_rng(devices=[]):  # the layers draw their first weights from the global generator
            torch.default_generator.manual_seed(self._random.initial_seed())
            body = build()
            head = nn.Linear(body.features, len(biases))
        head.bias.data = torch.tensor(biases, dtype=torch.float32)
        self._model = nn.ModuleList([body, head]).to(self.device)
        self._average = copy.deepcopy(self._model).to(self.device).eval()  # `to` lays an LSTM out again for cuDNN
        self._recent = deque[torch.Tensor](maxlen=_BATCHES_TO_NORMALISE)
        self._optimisers = [*body.optimisers(learning_rate, decay), Adam(head.parameters(), learning_rate, decay)]

    def snapshot(self) -> Arrays:
        body, head = self._normalised_average()
        tensors = body.arrays() | {HEAD: torch.vstack([head.weight.T, head.bias])}
        return {name: np.array(tensor.detach().cpu().numpy(), order="C") for name, tensor in tensors.items()}

    def _training_scores(self, x: Matrix) -> torch.Tensor:
        body, head = self._model
        self._recent.append(raw := self._raw(x))
        return head(body(raw, self._random))

    def _averaged_scores(self, x: Matrix) -> torch.Tensor:
        body, head = self._normalised_average()
        return head(body(self._raw(x)))

    def _update(self, done: float, share: float) -> None:
        pace = max(0, min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))) if self.anneals else 1
        for optimiser in self._optimisers:
            optimiser.step(pace)
        self._model.zero_grad()
        for average, tensor in zip(self._average.parameters(), self._model.parameters(), strict=True):
            average.lerp_(tensor, share)

    def _normalised_average(self) -> nn.ModuleList:
        """Averaged weights need statistics of their own for batch normalisation (Izmailov and others, 2018)."""
        if self._recent:
            update_bn(self._recent, self._average[0])
            self._recent.clear()
        return self._average

    def _raw(self, x: Matrix) -> torch.Tensor:
        assert x.raw is not None
        return self._tensor(x.raw, np.int32)
