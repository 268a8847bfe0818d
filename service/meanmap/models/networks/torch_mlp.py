"""Dense layers in PyTorch, with Adam.

A wide sparse input has a table of weights, of which a step touches only the rows that the batch has entries in.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional

from meanmap.core.matrix import Floats, Matrix
from meanmap.models.networks.architecture import DenseLayers
from meanmap.models.networks.predictor import NetworkPredictor
from meanmap.models.networks.torch_network import TorchNetwork
from meanmap.models.networks.torch_optimisers import Adam, SparseAdam

_WIDEST_MADE_DENSE = 1024  # sparse features


class TorchMlp(TorchNetwork):
    def __init__(
        self, example: Matrix, gains: Floats, biases: Floats, architecture: DenseLayers, decay: float, seed: int
    ) -> None:
        """`gains` (p,) multiply the dense features, and `biases` (k,) are the scores to start from."""
        assert architecture.hidden and architecture.batch_size
        sparse = example.width - 1 - len(gains)
        self._table_rows = sparse if sparse > _WIDEST_MADE_DENSE else 0
        widths = [example.width - 1 - self._table_rows, *architecture.hidden, len(biases)]
        size = sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))
        super().__init__(seed, architecture.batch_size * size, max(widths))
        self.architecture, self.gains, self._gains = architecture, gains, self._tensor(gains)

        random, self._layers = np.random.default_rng(seed), []
        for number, (inputs, outputs) in enumerate(pairwise(widths), 2):
            weights = random.normal(0, max(inputs, 1) ** -0.5, (inputs, outputs))
            last = number == len(widths)
            self._layers += [self._tensor(weights), self._tensor(biases if last else np.full(outputs, 0.01))]
        # It starts at zero, so a word that training never meets adds nothing.
        self._table = torch.zeros((self._table_rows, widths[1]), device=self.device)
        self._average = [tensor.clone() for tensor in self._layers]
        for tensor in (*self._layers, self._table):
            tensor.requires_grad_()

        self._optimisers = [Adam(self._layers, architecture.learning_rate, decay)]
        if self._table_rows:
            self._optimisers.append(SparseAdam([self._table], architecture.learning_rate, decay))

    def snapshot(self) -> list[torch.Tensor]:
        return [tensor.detach().to("cpu", copy=True) for tensor in (self._table, *self._average)]

    def predictor(self, snapshot: Sequence[torch.Tensor]) -> NetworkPredictor:
        table, first, bias, *later = (tensor.numpy() for tensor in snapshot)
        layers = [np.vstack([first, table, bias], dtype=np.float64)]
        layers[0][: len(self.gains)] *= self.gains[:, None]
        layers += [np.vstack(pair, dtype=np.float64) for pair in zip(later[0::2], later[1::2], strict=True)]
        return NetworkPredictor("logistic", tuple(layers))

    def _training_scores(self, x: Matrix) -> torch.Tensor:
        return self._forward(x, self._layers, self.architecture.dropout)

    def _averaged_scores(self, x: Matrix) -> torch.Tensor:
        return self._forward(x, self._average)

    def _update(self, done: float, share: float) -> None:
        for optimiser in self._optimisers:
            optimiser.step()
        for average, tensor in zip(self._average, self._layers, strict=True):
            average.lerp_(tensor, share)
            tensor.grad = None
        self._table.grad = None

    def _forward(self, x: Matrix, layers: Sequence[torch.Tensor], dropout: float = 0) -> torch.Tensor:
        inputs = self._tensor(x.dense) * self._gains
        if x.sparse is not None and not self._table_rows:
            inputs = torch.cat([inputs, self._tensor(x.sparse.toarray())], dim=1)
        outputs = torch.addmm(layers[1], inputs, layers[0])
        if x.sparse is not None and self._table_rows:
            indices, offsets = (self._tensor(each, np.int64) for each in (x.sparse.indices, x.sparse.indptr[:-1]))
            values = self._tensor(x.sparse.data)
            outputs = outputs + functional.embedding_bag(
                indices, self._table, offsets, mode="sum", sparse=True, per_sample_weights=values
            )
        for weights, bias in zip(layers[2::2], layers[3::2], strict=True):
            outputs = outputs.relu()
            if dropout:
                draws = torch.rand(outputs.shape, generator=self._random, device=self.device)
                outputs = outputs * draws.ge_(dropout).div_(1 - dropout)
            outputs = torch.addmm(bias, outputs, weights)
        return outputs
