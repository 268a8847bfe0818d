"""What held-out supervision can tell of a model's accuracy."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.links import decide
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows
from meanmap.core.tally import ClassValue
from meanmap.supervision.context import Context


@dataclass(frozen=True)
class ScoredRows:
    rows: Rows
    scores: Rows  # the same rows, with the model's scores in place of their features
    sample: Batch  # of `scores`, from which the metrics are computed
    classes: list[ClassValue]  # the model's
    context: Context


class ReferenceTargets(ABC):
    """Stand-ins for the true classes of held-out rows, and the variance of whatever is linear in them."""

    table: Floats  # (G, K), each group's target, in the order of the model's classes
    freedom: int  # of Student's t
    assumption: str

    @abstractmethod
    def variance(self, figure: Callable[[Floats], Floats], squares: Floats) -> Floats:
        """`figure` is linear in a table, and a sum over rows. `squares` is the sum of its terms' squares."""


@dataclass(frozen=True)
class KnownPositives:
    """Rows that are surely of the second class, which give its recall even when nothing else can be measured."""

    recall: float
    rows: float
    assumption: str


@dataclass(frozen=True)
class Reference:
    targets: ReferenceTargets | None = None  # None withholds the metrics, and a warning says why
    agreement: float | None = None  # with the labels as they are
    accuracy_bounds: tuple[float, float] | None = None  # that hold under no assumption
    known_positives: KnownPositives | None = None
    warnings: tuple[Notice, ...] = ()


def agreement(scores: Batch) -> float:
    """The share of the rows whose predicted class is their group."""
    return float(np.average(decide(scores.x.dense) == scores.groups, weights=scores.weights))
