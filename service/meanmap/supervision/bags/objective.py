"""`method: likelihood` for bags. Every architecture trains on it, and is validated by it.

It is not convex. For a linear model, descending straight from a constant rate finds minima as good as a path of
falling penalties does, in half the time.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Self

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import Unit, sample_groups
from meanmap.core.links import contrast, softmax
from meanmap.core.matrix import Floats, Ints
from meanmap.core.rows import MemoryRows, Rows
from meanmap.optim.objective import PRIOR_PRECISION, Objective, Solving
from meanmap.optim.solvers.lbfgs import minimise
from meanmap.optim.solvers.preconditioner import Preconditioner, RowHessians
from meanmap.optim.solvers.risk import EmpiricalRisk, Risk, Strategy
from meanmap.optim.solvers.solution import Penalty, Solution
from meanmap.supervision.bags.information import SharedShift, WholePreconditioner, is_affordable, observed_information
from meanmap.supervision.bags.likelihood import CountLikelihood, batch_losses
from meanmap.supervision.bags.losses import BagLosses
from meanmap.supervision.bags.prior import Reshaped, penalty_metric
from meanmap.supervision.bags.sums import present_bags
from meanmap.supervision.bags.tilting import Tilting
from meanmap.supervision.bags.totals import Totals

SEARCH_MARGIN = 1.0  # in standard errors; bags are few, and their losses have heavier tails than those of rows

_ROUGH_NATS = 0.02  # the tolerance on the total NLL of a fit that is only scored, or only a start
_TOLERANCE = 1e-8  # on the mean over rows; the saddlepoint is solved only a little more exactly
_SAMPLE_ROWS, _SAMPLE_ENTRIES, _SAMPLE_BAGS = 100_000, 10_000_000, 1000


@dataclass(frozen=True, kw_only=True, eq=False)
class BagLikelihood(Objective):
    totals: Totals  # of every bag, as the likelihood should read them
    penalty_metric: Callable[[], Floats | None]  # as in `prior`; only a linear model asks for it

    unit = Unit.GROUP
    is_likelihood = True

    @classmethod
    def of(cls, totals: Totals, rows: Rows, class_prior: Floats, seed: int) -> Self:
        return cls(
            class_prior=class_prior,
            default_l2=PRIOR_PRECISION / rows.weight,
            search_margin=SEARCH_MARGIN,
            totals=totals,
            penalty_metric=cache(partial(penalty_metric, rows, totals, seed)),
        )

    def loss_and_gradient(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
        losses = batch_losses(scores, batch, self.totals)
        return losses.by_bag, batch.weighted(losses.gradient(scores, batch.groups))

    def hessian(self, scores: Floats, batch: Batch) -> Floats:
        """That of the rows' own labels, which a total's never exceeds (Louis 1982)."""
        probabilities = softmax(scores)[:, -self.outputs :]
        return batch.weighted(probabilities * (1 - probabilities))

    def risk(self, rows: Rows) -> "BagRisk":
        bags = present_bags(rows, self.totals.sizes)
        terms = rows, CountLikelihood(self.totals, bags), partial(_usual_hessian, self._information)
        if self._varied and len(bags) > rows.width and is_affordable(rows, self.outputs):
            return NewtonBagRisk(*terms, bags, Tilting.of(self.totals[bags]).noise)
        if len(bags) > rows.width and self._look_random:
            sizes = self.totals.sizes
            return RandomBagRisk(*terms, float(np.average(sizes, weights=sizes * self._information)))
        return BagRisk(*terms)

    def solve(self, rows: Rows, penalty: Penalty, how: Solving) -> Solution:
        risk: Risk = self.risk(rows)
        if (metric := self.penalty_metric()) is not None:
            risk = Reshaped(risk, metric, penalty.l2)
        start = self._start(rows, penalty, how) if how.start is None else how.start
        tolerance = max(_TOLERANCE * self._worth, _ROUGH_NATS / rows.weight if how.rough else 0)
        return minimise(risk, penalty, start, tolerance=tolerance, progress=how.progress)

    def _start(self, rows: Rows, penalty: Penalty, how: Solving) -> Floats:
        """A constant rate; or the fit to a sample of the bags, if they are so many that it saves passes."""
        share = min(_SAMPLE_ROWS / rows.count, _SAMPLE_ENTRIES / max(rows.entries, 1))
        if how.rough or share > 1 / 3 or share * len(self.totals) < _SAMPLE_BAGS:
            return np.vstack([np.zeros((rows.width - 1, self.outputs)), contrast(np.log(self.totals.prior))])
        sample = MemoryRows.of(sample_groups(rows, share, how.seed))
        heavier = replace(penalty, l2=max(penalty.l2, PRIOR_PRECISION / sample.weight))
        return self.solve(sample, heavier, Solving(rough=True)).theta

    @cached_property
    def _varied(self) -> bool:
        """Whether the totals see some directions of θ far better than others, which `_usual_hessian` cannot tell."""
        return self.totals.affords_covariances and not self._look_random

    @cached_property
    def _look_random(self) -> bool:
        return self.totals.look_random

    @cached_property
    def _worth(self) -> float:
        """What the totals tell, against exact ones. The objective shrinks with it, so the tolerance must too."""
        return float(self.totals.weights @ (self.totals.sizes * self._information))

    @cached_property
    def _information(self) -> Floats:
        """What each bag's total tells of one row's score, against what that row's own label would, (G,)."""
        totals = self.totals
        information: Floats = 1 / (totals.sizes + totals.variances.mean(axis=1) / (1 - totals.prior @ totals.prior))
        return information


@dataclass(frozen=True)
class BagRisk(EmpiricalRisk):
    """The total NLL, divided by the rows. A bag may span batches, so the gradient takes a second pass."""

    likelihood: CountLikelihood
    hessians: RowHessians

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        losses = self.losses(theta)
        by_score = losses.gradient
        gradient = self.rows.sum_tiles(
            lambda tile: tile.x.weighted_sum(tile.weighted(by_score(tile.x.scores(theta), tile.groups)))
        )
        return float(losses.by_bag.sum()) / self.rows.weight, gradient / self.rows.weight

    def row_hessians(self) -> RowHessians:
        return self.hessians

    def losses(self, theta: Floats) -> BagLosses:
        return self.likelihood(self.rows, lambda x: x.scores(theta))


@dataclass(frozen=True)
class RandomBagRisk(BagRisk):
    """The same for many bags dealt at random. Their totals see the intercept `size` times as well as anything else."""

    size: float

    def strategy(self, outputs: int) -> Strategy:
        plain = super().strategy(outputs)
        return replace(plain, precondition=lambda theta, l2: SharedShift(plain.precondition(theta, l2), self.size))


@dataclass(frozen=True)
class NewtonBagRisk(BagRisk):
    """The same for bags that vary, preconditioned by its whole Hessian."""

    bags: Ints
    noise: Floats  # (G, k)
    _latest: dict[bytes, BagLosses] = field(default_factory=dict)  # the solver asks for the Hessian where it last was

    def losses(self, theta: Floats) -> BagLosses:
        if (key := theta.tobytes()) not in self._latest:
            self._latest.clear()
            self._latest[key] = super().losses(theta)
        return self._latest[key]

    def strategy(self, outputs: int) -> Strategy:
        return Strategy(self._precondition, patience=1)

    def _precondition(self, theta: Floats, l2: float) -> Preconditioner:
        information = observed_information(self.rows, self.bags, self.noise, self.losses(theta).gradient, theta)
        return WholePreconditioner(information / self.rows.weight, theta.shape, l2)


def _usual_hessian(information: Floats, scores: Floats, batch: Batch) -> Floats:
    """For the preconditioner. Most directions of θ move a bag's rows apart, which its total hardly sees."""
    probabilities = softmax(scores)[:, -scores.shape[1] :]
    return batch.weighted(probabilities * (1 - probabilities) * information[batch.groups, None])
