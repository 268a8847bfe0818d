"""A network's layers in PyTorch, with Adam and a running average of its steps.

The average is what is validated and kept. It smooths out the steps' noise, which wrong labels make large.
A wide sparse input has a table of weights, of which a step touches only the rows that the batch has entries in.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional

from meanmap.core.batch import Batch
from meanmap.core.cpus import available_cpus, single_threaded_blas
from meanmap.core.matrix import Floats, Matrix
from meanmap.models.networks.architecture import DenseLayers
from meanmap.models.networks.predictor import NetworkPredictor
from meanmap.optim.objective import Objective

_WIDEST_MADE_DENSE = 1024  # sparse features
_WORK_FOR_THREADS = 50_000_000  # multiplications in a step; below it, threads cost more than they save
_ACTIVATIONS_AT_ONCE = 2**22
_MOST_STEPS_AVERAGED, _SHARE_AVERAGED = 1000, 0.15


class TorchNetwork:
    def __init__(
        self, example: Matrix, gains: Floats, biases: Floats, architecture: DenseLayers, decay: float, seed: int
    ) -> None:
        """`gains` (p,) multiply the dense features, and `biases` (k,) are the scores to start from."""
        assert architecture.hidden and architecture.batch_size
        self.architecture, self.decay, self.gains, self.steps = architecture, decay, gains, 0
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._batch_size = architecture.batch_size
        self._dropout = torch.Generator(self.device).manual_seed(seed)
        self._gains = self._tensor(gains)
        sparse = example.width - 1 - len(gains)
        self._table_rows = sparse if sparse > _WIDEST_MADE_DENSE else 0

        random, self._layers = np.random.default_rng(seed), []
        widths = [example.width - 1 - self._table_rows, *architecture.hidden, len(biases)]
        for number, (inputs, outputs) in enumerate(pairwise(widths), 2):
            weights = random.normal(0, max(inputs, 1) ** -0.5, (inputs, outputs))
            last = number == len(widths)
            self._layers += [self._tensor(weights), self._tensor(biases if last else np.full(outputs, 0.01))]
        # It starts at zero, so a word that training never meets adds nothing.
        self._table = torch.zeros((self._table_rows, widths[1]), device=self.device)
        self._average = [tensor.clone() for tensor in self._layers]
        for tensor in (*self._layers, self._table):
            tensor.requires_grad_()

        groups = [{"params": self._layers[0::2], "weight_decay": decay}, {"params": self._layers[1::2]}]
        self._optimisers = [torch.optim.Adam(groups, architecture.learning_rate, fused=True)]
        if self._table_rows:
            self._optimisers.append(torch.optim.SparseAdam([self._table], architecture.learning_rate))

    @contextmanager
    def threads(self) -> Iterator[None]:
        work = self._batch_size * sum(tensor.numel() for tensor in self._layers)
        before = torch.get_num_threads()
        torch.set_num_threads(available_cpus() if work > _WORK_FOR_THREADS else 1)
        torch.set_flush_denormal(True)  # decay leaves idle weights so small that the processor would crawl
        try:
            with single_threaded_blas(), np.errstate(over="ignore"):  # an overflow shows in the scores
                yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(before)

    def step(self, batch: Batch, objective: Objective, mean_weight: float) -> float:
        """One step of Adam. Gives the batch's total loss before it, which is NaN if the weights have overflowed."""
        scores = self._forward(batch.x, self._layers, self._table, self.architecture.dropout)
        plain = scores.detach().cpu().numpy().astype(np.float64)
        if not np.isfinite(plain).all():
            return float("nan")
        losses, gradient = objective.loss_and_gradient(plain, batch)
        # Dividing by the batch's own weight would give a light row as much say as a heavy one.
        scores.backward(self._tensor(gradient / (len(batch) * mean_weight)))
        with torch.no_grad():
            if self._table_rows:
                self._table.grad = touched = self._table.grad.coalesce()
                touched.values().add_(self._table[touched.indices()[0]], alpha=self.decay)
            for optimiser in self._optimisers:
                optimiser.step()
            self.steps += 1
            share = 1 / min(1 + _SHARE_AVERAGED * self.steps, _MOST_STEPS_AVERAGED)
            for average, tensor in zip(self._average, self._layers, strict=True):
                average.lerp_(tensor, share)
                tensor.grad = None
            self._table.grad = None
        return float(losses.sum())

    def scores(self, x: Matrix) -> Floats:
        """Of the averaged weights, (m, k)."""
        length = max(1, _ACTIVATIONS_AT_ONCE // max(max(tensor.shape) for tensor in self._layers))
        with torch.no_grad():
            pieces = [self._forward(x[at : at + length], self._average, self._table) for at in range(0, len(x), length)]
        scores: Floats = torch.cat(pieces).cpu().numpy().astype(np.float64)
        return scores

    def snapshot(self) -> list[torch.Tensor]:
        return [tensor.detach().to("cpu", copy=True) for tensor in (self._table, *self._average)]

    def predictor(self, snapshot: Sequence[torch.Tensor]) -> NetworkPredictor:
        table, first, bias, *later = (tensor.numpy() for tensor in snapshot)
        layers = [np.vstack([first, table, bias], dtype=np.float64)]
        layers[0][: len(self.gains)] *= self.gains[:, None]
        layers += [np.vstack(pair, dtype=np.float64) for pair in zip(later[0::2], later[1::2], strict=True)]
        return NetworkPredictor("logistic", tuple(layers))

    def _forward(
        self, x: Matrix, layers: Sequence[torch.Tensor], table: torch.Tensor, dropout: float = 0
    ) -> torch.Tensor:
        inputs = self._tensor(x.dense) * self._gains
        if x.sparse is not None and not self._table_rows:
            inputs = torch.cat([inputs, self._tensor(x.sparse.toarray())], dim=1)
        outputs = torch.addmm(layers[1], inputs, layers[0])
        if x.sparse is not None and self._table_rows:
            indices, offsets = (self._tensor(each, np.int64) for each in (x.sparse.indices, x.sparse.indptr[:-1]))
            values = self._tensor(x.sparse.data)
            outputs = outputs + functional.embedding_bag(
                indices, table, offsets, mode="sum", sparse=True, per_sample_weights=values
            )
        for weights, bias in zip(layers[2::2], layers[3::2], strict=True):
            outputs = outputs.relu()
            if dropout:
                draws = torch.rand(outputs.shape, generator=self._dropout, device=self.device)
                outputs = outputs * draws.ge_(dropout).div_(1 - dropout)
            outputs = torch.addmm(bias, outputs, weights)
        return outputs

    def _tensor(self, array: np.ndarray, kind: type = np.float32) -> torch.Tensor:
        return torch.from_numpy(np.array(array, dtype=kind, order="C")).to(self.device)
