"""The answer to `predict`."""

from dataclasses import dataclass
from typing import TypeAlias

ClassValue: TypeAlias = str | int | float | bool


@dataclass(frozen=True, repr=False)
class Predictions:
    model: str
    """The id of the model that answered for every row; `local` for one in this process."""
    classes: list[ClassValue]
    labels: list[ClassValue]
    scores: list[float] | list[list[float]]
    """One number per row with two classes, positive for the second. With more, a list per row."""
    probabilities: list[list[float]] | None
    """A list per row, in class order; None for a loss that has no link."""
    warnings: list[dict[str, str]]

    def __repr__(self) -> str:
        return f"<Predictions of {self.model} for {len(self.labels):,} rows>"
