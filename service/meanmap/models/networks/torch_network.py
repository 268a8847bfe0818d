"""What the training loop asks of a network in PyTorch, whatever its layers.

The objective stays in numpy: a step hands it the scores, and sends its gradient back through the layers. A running
average of the steps is what is validated and kept. It smooths out their noise, which wrong labels make large.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import torch

from meanmap.core.batch import Batch
from meanmap.core.cpus import available_cpus, single_threaded_blas
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.problems import Refusal, pointer
from meanmap.models.predictor import Predictor
from meanmap.optim.objective import Objective

_WORK_FOR_THREADS = 50_000_000  # multiplications in a step; below it, threads cost more than they save
_ACTIVATIONS_AT_ONCE = 2**22
_MOST_STEPS_AVERAGED, _SHARE_AVERAGED = 1000, 0.15
# PyTorch's allocator has an exception of its own. CUDA, cuBLAS and cuDNN fail with these words in a RuntimeError.
_NO_ROOM_ON_GPU = ("CUDA error: out of memory", "_STATUS_ALLOC_FAILED", "DEVICE_ALLOCATION_FAILED")


class TorchNetwork(ABC):
    anneals: ClassVar[bool] = False  # whether its learning rate falls to zero, so that it must run every epoch

    def __init__(self, seed: int, work: int, activations: int) -> None:
        """`work` counts the multiplications in a step, and `activations` the numbers that scoring one row holds."""
        self.steps, self._work, self._activations = 0, work, activations
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._random = torch.Generator(self.device).manual_seed(seed)

    @abstractmethod
    def snapshot(self) -> Any:
        """The averaged weights as they are now."""

    @abstractmethod
    def predictor(self, snapshot: Any) -> Predictor: ...

    @abstractmethod
    def _training_scores(self, x: Matrix) -> torch.Tensor: ...

    @abstractmethod
    def _averaged_scores(self, x: Matrix) -> torch.Tensor: ...

    @abstractmethod
    def _update(self, done: float, share: float) -> None:
        """Follow the gradients and clear them. Then move the average by that `share` of the way to the new weights."""

    @contextmanager
    def configured(self) -> Iterator[None]:
        """Sets PyTorch's global switches for this network, and puts them back afterwards."""
        before = torch.get_num_threads()
        torch.set_num_threads(available_cpus() if self._work > _WORK_FOR_THREADS else 1)
        torch.set_flush_denormal(True)  # decay leaves idle weights so small that the processor would crawl
        # By default cuDNN's results vary from run to run, and have less precision than the network is served with.
        exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
        try:
            with exact, single_threaded_blas(), np.errstate(over="ignore"):  # an overflow shows in the scores
                yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(before)

    def step(self, batch: Batch, objective: Objective, mean_weight: float, done: float) -> float:
        """Gives the batch's total loss before the step, which is NaN if the weights have overflowed.

        `done` is the share of all the epochs that has passed.
        """
        scores = self._training_scores(batch.x)
        plain = scores.detach().cpu().numpy().astype(np.float64)
        if not np.isfinite(plain).all():
            return float("nan")
        losses, gradient = objective.loss_and_gradient(plain, batch)
        # Dividing by the batch's own weight would give a light row as much say as a heavy one.
        scores.backward(self._tensor(gradient / (len(batch) * mean_weight)))
        self.steps += 1
        with torch.no_grad():
            self._update(done, 1 / min(1 + _SHARE_AVERAGED * self.steps, _MOST_STEPS_AVERAGED))
        return float(losses.sum())

    def scores(self, x: Matrix) -> Floats:
        """Of the averaged weights, (m, k)."""
        length = max(1, _ACTIVATIONS_AT_ONCE // self._activations)
        with torch.no_grad():
            pieces = [self._averaged_scores(x[at : at + length]) for at in range(0, len(x), length)]
        scores: Floats = torch.cat(pieces).cpu().numpy().astype(np.float64)
        return scores

    def _tensor(self, array: np.ndarray, kind: type = np.float32) -> torch.Tensor:
        return torch.from_numpy(np.array(array, dtype=kind, order="C")).to(self.device)


@contextmanager
def gpu_memory_checked() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not (isinstance(error, torch.cuda.OutOfMemoryError) or any(map(str(error).__contains__, _NO_ROOM_ON_GPU))):
            raise
        detail = (
            "The GPU ran out of memory. Lower `architecture.batch_size`, use a smaller network or smaller images, or "
            "run fewer jobs on that GPU at once. A worker with an empty CUDA_VISIBLE_DEVICES trains on its CPU."
        )
        raise Refusal("gpu_out_of_memory", detail, pointer("architecture", "batch_size")) from None
