"""Placing values along an axis that starts and ends at round numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from meanmap.api.pages.figures import figure

_LETTERS_ACROSS = 34  # of 12 px text, in the 250 px that a chart gets on a phone


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    in_percent: bool = False

    @classmethod
    def over(cls, values: Iterable[float], *, smallest_step: float = 0, in_percent: bool = False) -> Self:
        """About five steps, each 1, 2 or 5 times a power of ten."""
        values = list(values)
        low, high = min(values), max(values)
        size = max(abs(low), abs(high))
        span = max(high - low, 1e-4 * size) if size > 1e-100 else 1
        power = 10.0 ** math.floor(math.log10(span / 6))
        step = max(next(power * each for each in (1, 2, 5, 10, 20) if span <= 6 * power * each), smallest_step)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls([number * step for number in range(first, max(last, first + 1) + 1)], in_percent)

    def share(self, value: float) -> float:
        """How far along it lies, from 0 to 1; a value beyond either end stands at that end."""
        low, high = self.ticks[0], self.ticks[-1]
        return round(min(max((value - low) / (high - low), 0), 1), 4)

    def holds(self, value: float) -> bool:
        return self.ticks[0] <= value <= self.ticks[-1]

    def label(self, tick: float) -> str:
        """With as few digits as tell the ticks apart."""
        step = self.ticks[1] - self.ticks[0]
        digits = max(3, 2 + math.floor(math.log10(max(abs(tick), step) / step)))
        return f"{figure(100 * tick, digits)}%" if self.in_percent else figure(tick, digits)

    @property
    def labelled(self) -> list[float]:
        """The ticks whose labels fit side by side on a phone, evenly spaced and with zero among them."""
        letters = max(len(self.label(tick)) for tick in self.ticks) + 1
        every = math.ceil(letters * (len(self.ticks) - 1) / _LETTERS_ACROSS)
        first = self.ticks.index(0) % every if 0 in self.ticks else 0
        return self.ticks[first::every]


SHARES = Axis([0, 0.25, 0.5, 0.75, 1], in_percent=True)
