"""What every form of totals is brought to: one table of numbers, by key and class."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Ints
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.core.tally import ClassValue

Measure: TypeAlias = Literal["counts", "proportions"]

TOTAL = re.compile(r"(?<![a-z])(sub)?totals?(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class CountUnits:
    """How counts are written. The noise and the threshold are in the same units as they."""

    scale: float | None = None  # what stands for one
    noise_sd: float = 0
    below: float | None = None  # a count is withheld if it is less

    def in_rows(self) -> "CountUnits":
        scale = self.scale or 1
        return CountUnits(1, self.noise_sd / scale, None if self.below is None else self.below / scale)


@dataclass(frozen=True)
class ReportedTotals:
    classes: list[ClassValue]
    measure: Measure
    keys: list[str]  # distinct and trimmed
    values: Floats  # (keys, K), with NaN where unknown or withheld; with no column for `rest`
    place: Place  # of the totals as a whole
    place_of: Callable[[int], Place]  # of one key's totals
    rest: int | None = None  # the class that has what the others leave of a bag
    warnings: tuple[Notice, ...] = ()


def check_size(bags: int, classes: int, limits: Limits, place: Place) -> None:
    """A short request can name many bags and many classes, and their product is what takes memory."""
    if bags * classes > (most := 10 * limits.max_bags):
        detail = f"{bags:,} bags of {classes:,} classes are more than {most:,} totals. Merge some bags or classes."
        raise Refusal("too_many_bags", detail, place)


def numbered(cells: Sequence[str | None]) -> tuple[Ints, list[str]]:
    """Each cell's place among the distinct ones, or −1 if it is empty; and those."""
    numbers: dict[str, int] = {}
    found = [-1 if cell is None else numbers.setdefault(cell, len(numbers)) for cell in cells]
    return np.array(found, dtype=np.int64), list(numbers)


def first_repeat(names: Sequence[str]) -> int | None:
    seen: set[str] = set()
    for index, name in enumerate(names):
        if name in seen:
            return index
        seen.add(name)
    return None
