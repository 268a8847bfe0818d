"""The rules by which a network follows its gradients.

They are no subclasses of `torch.optim.Optimizer`, since making one imports PyTorch's compiler, which takes two seconds.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch
from torch.optim.adam import adam

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8  # Kingma and Ba's, and PyTorch's
_MOMENTUM = 0.9
_NEWTON_SCHULZ, _NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 3  # Jordan's coefficients


class Optimiser(ABC):
    def __init__(self, tensors: Iterable[torch.Tensor], learning_rate: float, decay: float) -> None:
        self._tensors, self._learning_rate, self._decay = list(tensors), learning_rate, decay
        self._means = [torch.zeros_like(each) for each in self._tensors]  # running ones, of the gradients

    @abstractmethod
    def step(self, pace: float = 1) -> None:
        """At that share of the learning rate."""


class Adam(Optimiser):
    """Biases, and the scales of batch normalisation, do not decay."""

    def __init__(self, tensors: Iterable[torch.Tensor], learning_rate: float, decay: float) -> None:
        super().__init__(tensors, learning_rate, decay)
        self._squares = [torch.zeros_like(each) for each in self._tensors]
        self._steps = [each.new_zeros(()) for each in self._tensors]

    def step(self, pace: float = 1) -> None:
        for tensor, mean, square, steps in zip(self._tensors, self._means, self._squares, self._steps, strict=True):
            adam(
                [tensor],
                [tensor.grad],
                [mean],
                [square],
                [],
                [steps],
                fused=True,
                amsgrad=False,
                maximize=False,
                beta1=_BETA1,
                beta2=_BETA2,
                eps=_EPSILON,
                lr=pace * self._learning_rate,
                weight_decay=self._decay if tensor.ndim > 1 else 0,
            )


class SparseAdam(Adam):
    """For tables with sparse gradients. A step changes only the rows that it touched, as PyTorch's does."""

    def step(self, pace: float = 1) -> None:
        for table, means, squares, steps in zip(self._tensors, self._means, self._squares, self._steps, strict=True):
            touched, count = table.grad.coalesce(), int(steps.add_(1))
            rows = touched.indices()[0]
            gradient = touched.values().add(table[rows], alpha=self._decay)
            means[rows] = mean = means[rows].lerp_(gradient, 1 - _BETA1)
            squares[rows] = square = squares[rows].lerp_(gradient.square_(), 1 - _BETA2)
            rate = pace * self._learning_rate * math.sqrt(1 - _BETA2**count) / (1 - _BETA1**count)
            table.index_add_(0, rows, mean.div_(square.sqrt_().add_(_EPSILON)), alpha=-rate)


class Muon(Optimiser):
    """Nesterov momentum, with each kernel's step made nearly orthogonal (Jordan and others, 2024).

    It learns more than Adam does in a few epochs. PyTorch's own Muon takes only matrices, and works in bfloat16.
    """

    def step(self, pace: float = 1) -> None:
        a, b, c = _NEWTON_SCHULZ
        for kernel, mean in zip(self._tensors, self._means, strict=True):
            gradient = kernel.grad.add(kernel, alpha=self._decay)
            step = gradient.lerp(mean.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM).reshape(len(kernel), -1)
            step /= step.norm() + 1e-12
            for _ in range(_NEWTON_SCHULZ_STEPS):  # each moves the singular values towards 1
                gram = step @ step.T
                step = a * step + (b * gram + c * gram @ gram) @ step
            kernel.sub_(step.view(kernel.shape), alpha=pace * self._learning_rate)
