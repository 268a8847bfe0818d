"""What supervision can say of its own errors and faults. Whatever it cannot measure is withheld, with the reason."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from meanmap.core.batch import Batch
from meanmap.core.findings import Finding
from meanmap.core.folds import Observations
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows
from meanmap.core.withholding import Withheld
from meanmap.optim.curvature import Ridge
from meanmap.optim.estimate import Estimate, Targets
from meanmap.optim.objective import LinearObjective
from meanmap.optim.solvers.solution import Penalty
from meanmap.supervision.context import Context
from meanmap.supervision.row_sample import representative_sample


@dataclass(frozen=True)
class MuError:
    standard_errors: Floats  # (d − 1, k), in the uploaded units
    assumption: str


@dataclass(frozen=True)
class ThetaError:
    covariance: Floats  # (p, p), with p = d·k
    inverse_hessian: Floats  # (p, p), of the objective
    freedom: int  # of Student's t
    method: Literal["sandwich", "jackknife"]
    assumption: str


@dataclass(frozen=True)
class BagMeans:
    by_bag: Mapping[str, Floats]  # the mean row of each class, (K, d − 1), in uploaded units
    warnings: tuple[Notice, ...]


@dataclass(frozen=True)
class SourceQuality:
    """Of each of the J workers, rules or models that voted."""

    names: Sequence[str]
    votes: Floats  # (J,)
    accuracies: Floats  # (J,)
    matrices: Floats  # (J, K, K), [source, true, voted]
    audited_votes: Floats  # (J,), its votes on audited rows
    audited_right: Floats  # (J,)
    is_known: bool  # false if nothing at all bears on the accuracies and matrices
    assumption: str


@dataclass(frozen=True, eq=False)
class Evidence:
    """For one step 1. It caches the samples that several figures share. A method may also raise `Withheld`."""

    rows: Rows
    estimate: Estimate
    context: Context

    def mu_error(self) -> MuError | Withheld:
        return Withheld("This μ came from no labels or totals that are held here, so its error cannot be measured.")

    def theta_error(self, objective: LinearObjective, theta: Floats, ridge: Ridge) -> ThetaError | Withheld:
        """Of the θ that minimises `objective` plus the ridge."""
        return Withheld("The labels behind this model are not held here, so the error of θ cannot be measured.")

    def findings(self) -> list[Finding]:
        """What is doubtful about the supervision itself, whatever the model."""
        return []

    def premise(self) -> str | None:
        """What every check takes on trust, as a sentence, unless `findings` says so."""
        return None

    def against_constant(self, objective: LinearObjective, penalty: Penalty) -> Finding | None:
        """Whether a fit beats a constant rate, for supervision that has no units to hold out. None if it cannot say."""
        return None

    def unbiased_targets(self) -> Targets | None:
        """Targets by group that are right on average for any function of a row, if there are any."""
        return None

    def exhibits(self, probabilities: Callable[[Matrix], Floats]) -> dict[str, Any]:
        """JSON documents, by name, for a model's report to draw, from its class probabilities (m, K)."""
        return {}

    def sources(self) -> SourceQuality | None:
        """For supervision that comes from several."""
        return None

    def class_means_by_bag(self, wanted: bool) -> BagMeans | None:
        """Unless they are `wanted`, only if they are few."""
        return None

    @cached_property
    def design_effect(self) -> float:
        """How many times over the rows count their evidence, where several are about one item."""
        return Observations.of(self.rows).design_effect

    @cached_property
    def row_sample(self) -> Batch:
        """A bounded sample whose weights make it stand for all the rows."""
        return representative_sample(self.rows, None, self.context.seed)
