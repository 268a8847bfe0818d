"""What every architecture provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self

from pydantic import JsonValue

from meanmap.core.extras import Extra
from meanmap.core.links import Link
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.core.progress import Progress
from meanmap.core.rows import Rows
from meanmap.core.spec import Spec
from meanmap.features.transformers import TRANSFORMERS, Transformers
from meanmap.models.predictor import Predictor
from meanmap.optim.objective import Objective
from meanmap.optim.options import Options
from meanmap.optim.solvers.solution import Convergence
from meanmap.optim.validation import HeldOut, Validation


@dataclass(frozen=True, kw_only=True)
class Fit:
    predictor: Predictor
    learner: "Learner"  # with every default settled
    l2: float
    convergence: Convergence
    selection: list[dict[str, JsonValue]] = field(default_factory=list)  # what `auto` tried, each with `chosen`
    held_out: HeldOut | None = None
    warnings: tuple[Notice, ...] = ()


class Learner(Spec, ABC):
    """An architecture, as the user describes it. Subclasses add a literal `name` and are listed in `ARCHITECTURES`."""

    name: str

    # Whether the scores are X·θ. Such a learner is also given objectives that are functions of θ alone.
    linear: ClassVar[bool] = False
    extra: ClassVar[Extra | None] = None  # what fitting needs beyond the base install
    transformers: ClassVar[Transformers] = TRANSFORMERS  # how it wants each type of column encoded

    def objection(self, options: Options) -> str | None:
        """Why this cannot follow the options, as a sentence with the remedy. It runs before any job."""
        return None

    @abstractmethod
    def fit(
        self, objective: Objective, rows: Rows, validation: Validation | None, options: Options, progress: Progress
    ) -> Fit:
        """Of the options, only `l2` may still be `auto`. `validation` is None if nothing can be held out."""

    @classmethod
    @abstractmethod
    def load(cls, arrays: Mapping[str, Floats], link: Link | None) -> Predictor:
        """The inverse of `Predictor.arrays`."""

    def for_step_one(self) -> Self:
        """The learner to use when step 1 needs several fits, as it does to estimate noise. It may be a cheaper one."""
        return self
