"""What every form of totals is brought to: one table of numbers, by key and class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.core.tally import ClassValue

Measure: TypeAlias = Literal["counts", "proportions"]


@dataclass(frozen=True)
class ReportedTotals:
    classes: list[ClassValue]
    measure: Measure
    keys: list[str]  # distinct and trimmed
    values: Floats  # (keys, K), with NaN where nothing is known; or (keys, 1), for `only_class`
    place: Place  # of the totals as a whole
    place_of: Callable[[int], Place]  # of one key's totals
    only_class: int | None = None  # of two, when the other is the rest of the bag
    warnings: tuple[Notice, ...] = ()


def check_size(bags: int, classes: int, limits: Limits, place: Place) -> None:
    """A short request can name many bags and many classes, and their product is what takes memory."""
    if bags * classes > (most := 10 * limits.max_bags):
        detail = f"{bags:,} bags of {classes:,} classes are more than {most:,} totals. Merge some bags or classes."
        raise Refusal("too_many_bags", detail, place)


def first_repeat(names: Sequence[str]) -> int | None:
    seen: set[str] = set()
    for index, name in enumerate(names):
        if name in seen:
            return index
        seen.add(name)
    return None
