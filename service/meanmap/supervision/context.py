"""What either step may need beside the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from meanmap.core.matrix import Floats, Matrix, Units
from meanmap.core.progress import Progress, no_progress
from meanmap.core.rows import Rows
from meanmap.features.columns import ColumnFeatures
from meanmap.optim.objective import Objective
from meanmap.optim.validation import Validation

# Minimises an objective with the model that the user asked for, and gives the function from rows to scores.
Classifier: TypeAlias = Callable[[Objective, Rows, Validation, Progress], Callable[[Matrix], Floats]]


@dataclass(frozen=True)
class Context:
    units: Units
    seed: int = 0
    classifier: Classifier | None = None  # None if that model is linear, or if none was asked for
    progress: Progress = no_progress
    columns: Sequence[ColumnFeatures] = ()
    room: int = 0  # the bytes that are left for copies of the rows, once they are loaded
