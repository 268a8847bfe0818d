"""What every architecture provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from pydantic import JsonValue

from meanmap.core.extras import Extra
from meanmap.core.links import Link
from meanmap.core.problems import Notice
from meanmap.core.progress import Progress
from meanmap.core.rows import Rows
from meanmap.core.spec import Spec
from meanmap.features.columns import ColumnFeatures
from meanmap.features.transformers import TRANSFORMERS, Transformers
from meanmap.models.predictor import Arrays, Predictor
from meanmap.optim.cross_validation import CrossValidation
from meanmap.optim.losses import loss_named
from meanmap.optim.objective import Objective
from meanmap.optim.options import Options
from meanmap.optim.solvers.solution import Convergence
from meanmap.optim.validation import HeldOut, UnitLosses, Validation
from meanmap.tables.options import ColumnType

# Arrays as large as θ. L-BFGS holds μ, two points, a step, a preconditioner and its temporaries from its first step on,
# and 8 to 24 more later. A search keeps each further fold's μ, and its θ at three penalties or more.
_SOLVER_COPIES, _FOLD_COPIES = 18, 4


@dataclass(frozen=True)
class Setting:
    """What a learner may need to know beside the rows."""

    columns: Sequence[ColumnFeatures]
    room: int  # the bytes that its own copies of the rows may take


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
    learns_from_sums: ClassVar[bool] = False  # from supervision that says nothing of any one row, such as a supplied μ
    extra: ClassVar[Extra | None] = None  # what fitting needs beyond the base install
    transformers: ClassVar[Transformers] = TRANSFORMERS  # how it wants each type of column encoded
    needs: ClassVar[str] = "a column of numbers, categories, dates, text or vectors"  # if `reads` finds none

    def reads(self, types: Mapping[str, ColumnType]) -> list[str]:
        """Which of the chosen feature columns it learns from. With none, the request is refused before any job."""
        return [name for name, kind in types.items() if kind in self.transformers]

    def objection(self, options: Options) -> str | None:
        """Why this cannot follow the options, as a sentence with the remedy. It runs before any job."""
        return None

    @abstractmethod
    def fit(
        self,
        objective: Objective,
        rows: Rows,
        validation: Validation | None,
        options: Options,
        setting: Setting,
        progress: Progress,
    ) -> Fit:
        """Of the options, only `l2` may still be `auto`. `validation` is None if nothing can be held out."""

    @classmethod
    @abstractmethod
    def load(cls, arrays: Arrays, link: Link | None) -> Predictor:
        """The inverse of `Predictor.arrays`, though an import has lost their dtypes. It may hold anything finite.

        Raises ValueError or LookupError for arrays that make no such model.
        """

    def least_bytes(self, features: int, outputs: int, options: Options, folds: int) -> int:
        """The memory that a fit is sure to hold at once, beside the rows. A search for l2 has at least `folds`."""
        return 0

    def for_step_one(self) -> Self:
        """The learner to use when step 1 needs several fits, as it does to estimate noise. It may be a cheaper one."""
        return self

    def contenders(self) -> Sequence["Contender"]:
        """If it stands for a choice, the architectures to choose among, with the plainest first."""
        return ()


class Contender(Learner):
    """An architecture that held-out supervision can choose. Each is a linear fit, or starts from one."""

    def least_bytes(self, features: int, outputs: int, options: Options, folds: int) -> int:
        if options.solver == "mu_sgd" or (options.loss is not None and loss_named(options.loss, options.rho).linear):
            return 0
        searched = max(folds - 1, 0) if self.linear and options.l2 == "auto" else 0
        return 8 * features * outputs * (_SOLVER_COPIES + _FOLD_COPIES * searched)

    @abstractmethod
    def trial(
        self, folds: CrossValidation, options: Options, setting: Setting, progress: Progress
    ) -> UnitLosses | None:
        """The loss of each held-out unit, from rows in the default encoding. None if it has nothing to add there."""
