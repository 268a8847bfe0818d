"""What supervision supplies and a model minimises.

An `Objective` is a loss for each unit of supervision, as a function of the rows' scores. It does not know what made
the scores, so a linear model, a network or anything else can minimise it.

Some supervision is only a few moments, such as μ, and says nothing of a single row's score. That gives a
`LinearObjective`, which is a function of θ and which only a linear model can minimise.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import Unit
from meanmap.core.links import Link
from meanmap.core.matrix import Floats
from meanmap.core.progress import Progress, no_progress
from meanmap.core.rows import Rows
from meanmap.optim.curvature import Curvature
from meanmap.optim.options import Solver
from meanmap.optim.solvers.lbfgs import minimise
from meanmap.optim.solvers.risk import PointwiseRisk, Risk
from meanmap.optim.solvers.solution import Penalty, Solution

PRIOR_PRECISION = 3.0  # of a Gaussian prior on each coefficient; under a likelihood, l2 is searched from this over m
ROUGH = 1e-5  # the tolerance on the objective of a fit that is only scored, or only a start


@dataclass(frozen=True)
class Solving:
    """How to go about one linear fit."""

    start: Floats | None = None
    rough: bool = False
    solver: Solver | Literal["auto"] = "auto"
    seed: int = 0
    progress: Progress = no_progress


@dataclass(frozen=True, kw_only=True, eq=False)
class LinearObjective(ABC):
    class_prior: Floats  # (K,), as step 1 estimated it
    default_l2: float  # for these rows; a search tries its multiples
    link: Link | None = "logistic"

    # By how many standard errors a heavier penalty must win in a search. None if no search is worth making.
    search_margin: float | None = 0.0
    quick_to_refit: ClassVar[bool] = True
    is_likelihood: ClassVar[bool] = False  # of the supervision, so that its Hessian says how well θ is known

    @abstractmethod
    def solve(self, rows: Rows, penalty: Penalty, how: Solving) -> Solution:
        """The θ that minimises the mean over `rows`, plus the penalty."""

    def choose_l2(self, l1: float, progress: Progress) -> tuple[float, Mapping[float, float | None]]:
        """For when no supervision can be held out: the l2, and the estimated loss at each that was tried."""
        return self.default_l2, {self.default_l2: None}

    @property
    def outputs(self) -> int:
        """k: the scores per row."""
        return 1 if len(self.class_prior) == 2 else len(self.class_prior)

    @property
    def constant(self) -> Floats:
        """The probabilities (K,) of a model that ignores the features."""
        shares = np.maximum(self.class_prior, 1e-6)
        constant: Floats = shares / shares.sum()
        return constant


class Objective(LinearObjective):
    unit: ClassVar[Unit]  # a batch must hold its units whole

    @abstractmethod
    def loss_and_gradient(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
        """The loss of each unit in the batch, and the gradient of their sum in the scores, (m, k); both weighted."""

    @abstractmethod
    def hessian(self, scores: Floats, batch: Batch) -> Floats:
        """A stand-in for the second derivative in each score, (m, k), that is never negative. It is weighted."""


class RowObjective(Objective):
    """Each row is a unit. A subclass gives the terms of a row of weight 1, and the weights are applied here."""

    unit = Unit.ROW

    @abstractmethod
    def row_loss_and_gradient(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
        """(m,) and (m, k)."""

    @abstractmethod
    def row_hessian(self, scores: Floats, batch: Batch) -> Floats:
        """(m, k)."""

    def row_curvature(self, scores: Floats, batch: Batch) -> Curvature | None:
        """Each row's exact k × k Hessian, if it is known. Without it a model has no intervals."""
        return None

    def loss_and_gradient(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
        losses, gradient = self.row_loss_and_gradient(scores, batch)
        return batch.weighted(losses), batch.weighted(gradient)

    def hessian(self, scores: Floats, batch: Batch) -> Floats:
        return batch.weighted(self.row_hessian(scores, batch))

    def risk(self, rows: Rows) -> Risk:
        return PointwiseRisk(rows, self.loss_and_gradient, self.hessian)

    def solve(self, rows: Rows, penalty: Penalty, how: Solving) -> Solution:
        start = np.zeros((rows.width, self.outputs)) if how.start is None else how.start
        return minimise(self.risk(rows), penalty, start, tolerance=ROUGH if how.rough else None, progress=how.progress)
