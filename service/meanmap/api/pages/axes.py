"""Placing values along an axis that starts and ends at round numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from meanmap.api.pages.figures import figure


@dataclass(frozen=True)
class Axis:
    ticks: list[float]

    @classmethod
    def over(cls, values: Iterable[float], *, smallest_step: float = 0) -> Self:
        """About five steps, each 1, 2 or 5 times a power of ten."""
        values = list(values)
        low, high = min(values), max(values)
        size = max(abs(low), abs(high))
        span = max(high - low, 1e-4 * size) if size > 1e-100 else 1
        power = 10.0 ** math.floor(math.log10(span / 6))
        step = max(next(power * each for each in (1, 2, 5, 10, 20) if span <= 6 * power * each), smallest_step)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls([number * step for number in range(first, max(last, first + 1) + 1)])

    def share(self, value: float) -> float:
        """How far along it lies, from 0 to 1; a value beyond either end stands at that end."""
        low, high = self.ticks[0], self.ticks[-1]
        return round(min(max((value - low) / (high - low), 0), 1), 4)

    def holds(self, value: float) -> bool:
        return self.ticks[0] <= value <= self.ticks[-1]

    def label(self, tick: float) -> str:
        """With as few digits as tell the ticks apart."""
        step = self.ticks[1] - self.ticks[0]
        return figure(tick, max(3, 2 + math.floor(math.log10(max(abs(tick), step) / step))))
