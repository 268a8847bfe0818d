"""A linear-odd loss: ℓ(z) = e(z) + a·z with e even, for the margin z = y·θ·x.

The even part does not change with the label's sign, so labels enter the risk only through a·θ·μ. Every function here
works entry by entry on scores of any shape. Source: Patrini, Nielsen, Nock and Carioni, ICML 2016.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from meanmap.core.links import Link
from meanmap.core.matrix import Floats


class Loss(ABC):
    name: ClassVar[str]
    link: ClassVar[Link | None] = None
    smooth: ClassVar[bool] = True
    linear: ClassVar[bool] = False  # whether the even part is constant, so that the rows drop out
    floor: ClassVar[float] = 0.0  # the infimum of ℓ

    @property
    @abstractmethod
    def a(self) -> float:
        """The slope of the odd part."""

    @abstractmethod
    def even(self, scores: Floats) -> Floats:
        """e(z)."""

    @abstractmethod
    def derivative(self, scores: Floats) -> Floats:
        """e′(z)."""

    @abstractmethod
    def second_derivative(self, scores: Floats) -> Floats:
        """e″(z)."""

    def __call__(self, margins: Floats) -> Floats:
        """ℓ(z)."""
        return self.even(margins) + self.a * margins

    def even_and_derivative(self, scores: Floats) -> tuple[Floats, Floats]:
        """e(z) and e′(z): the inner loop of a fit, for a loss to override where the two share work."""
        return self.even(scores), self.derivative(scores)

    def smoothings(self) -> Sequence["Loss"]:
        """What a solver minimises in this loss's place, each from the solution of the one before."""
        return [self]


@dataclass(frozen=True, kw_only=True)
class KinkedLoss(Loss):
    """A loss built from |z|, whose corner can be replaced by a parabola within `rounding` of it (Huber's)."""

    rounding: float = 0.0

    smooth = False
    roundings: ClassVar[tuple[float, ...]]

    def smoothings(self) -> Sequence[Loss]:
        return [replace(self, rounding=rounding) for rounding in self.roundings]

    def _abs(self, z: Floats) -> Floats:
        size = np.abs(z)
        return size + np.maximum(self.rounding - size, 0) ** 2 / (2 * self.rounding) if self.rounding else size

    def _abs_derivative(self, z: Floats) -> Floats:
        return np.clip(z / self.rounding, -1, 1) if self.rounding else np.sign(z)

    def _abs_second_derivative(self, z: Floats) -> Floats:
        return (np.abs(z) < self.rounding) / self.rounding if self.rounding else np.zeros_like(z)
