"""What a section measures, and how it is printed."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Figure:
    """A row of the table: a ratio between two things measured in the same run."""

    work: str
    ours: str
    beside: str
    ratio: float
    meaning: str  # "times faster", "times slower", ...
    at_least: float | None = None
    at_most: float | None = None

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f"≥ {self.at_least:g}" + ("" if self.ratio >= self.at_least else ", **missed**")
        if self.at_most is not None:
            return f"≤ {self.at_most:g}" + ("" if self.ratio <= self.at_most else ", **missed**")
        return ""


def markdown(figures: Sequence[Figure]) -> str:
    rows = [f"| {f.work} | {f.ours} | {f.beside} | {f.ratio:.3g} {f.meaning} | {f.target} |" for f in figures]
    return "\n".join(["| work | meanmap | beside | ratio | target |", "|---|---|---|---|---|", *rows])


def note(text: str) -> None:
    """Detail that goes beside the table."""
    print(f"  {text}", file=sys.stderr, flush=True)


def best_of(repeats: int, work: Callable[[], Result]) -> tuple[float, Result]:
    """The shortest time in seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result
