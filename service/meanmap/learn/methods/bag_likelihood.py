"""`method: likelihood` for bags. `bags.likelihood` has the risk, and `bags.prior` the penalty for few bags.

The risk is not convex. Descending straight from a constant rate finds minima as good as a path of falling penalties
does, in half the time. The last fit never starts from the search's, so giving the chosen l2 gives the same model.
"""

from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.learn.bags.likelihood import BagRisk
from meanmap.learn.bags.prior import Reshaped, penalty_metric
from meanmap.learn.bags.totals import Totals
from meanmap.learn.estimate import contrast
from meanmap.learn.folds import sample_groups
from meanmap.learn.methods.base import LinearLikelihood
from meanmap.learn.predictor import Predictor
from meanmap.learn.recipe import Linear, Recipe
from meanmap.learn.rows import MemoryRows, Rows
from meanmap.learn.selection import choose_l2
from meanmap.learn.solvers import minimise
from meanmap.learn.solvers.solution import Penalty, Solution
from meanmap.learn.supervision.base import Signal
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.learn.task import Fit, Progress, Task

PRECISION = 3.0  # of a Gaussian prior on each weight: the centre of the search is l2 = PRECISION / m
# Fewer held-out bags than this mostly show which of them is odd, and a search on them did worse than none.
FEWEST_BAGS_TO_SEARCH = 20
CAUTION = 1.0  # in standard errors; bags' losses have heavier tails than rows'

_ROUGH_NATS = 0.02  # the tolerance on the total NLL of a fit that is only scored, or only a start
_TOLERANCE = 1e-8  # on the mean over rows; the saddlepoint is solved only a little more exactly
_SAMPLE_ROWS, _SAMPLE_ENTRIES, _SAMPLE_BAGS = 100_000, 10_000_000, 1000


class BagLikelihood(LinearLikelihood):
    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        return isinstance(signal, BagSignal) and isinstance(recipe.architecture, Linear)

    def fit(self, task: Task) -> Fit:
        signal, recipe = task.signal, task.recipe
        assert isinstance(signal, BagSignal)
        totals = signal.likelihood_totals(task.estimate)
        problem = _Problem(totals, penalty_metric(task.rows, totals, recipe.seed), recipe.l1)

        choice = choose_l2(
            task,
            lambda rows, _, l2, start: problem.solve_roughly(rows, l2, start),
            lambda rows, _: PRECISION / rows.count,
            "logistic",
            search=len(totals) >= FEWEST_BAGS_TO_SEARCH,
            caution=CAUTION,
        )
        start = problem.start_from_sample(task.rows, choice.l2, recipe.seed)
        solution = problem.solve(task.rows, choice.l2, start, _TOLERANCE, choice.progress_after(task.progress))
        return choice.fit(recipe, Predictor((solution.weights,), "logistic"), solution)


@dataclass(frozen=True)
class _Problem:
    """What every fit of one task shares, whichever of the bags it is given."""

    totals: Totals
    metric: Floats | None
    l1: float

    def solve(
        self, rows: Rows, l2: float, start: Floats | None, tolerance: float, progress: Progress | None = None
    ) -> Solution:
        if start is None:
            intercept = contrast(np.log(self.totals.prior))
            start = np.vstack([np.zeros((rows.width - 1, len(intercept))), intercept])
        plain = BagRisk.over(rows, self.totals)
        risk = plain if self.metric is None else Reshaped(plain, self.metric, l2)
        return minimise(risk, rows, Penalty(l2, self.l1), start, tolerance=tolerance, progress=progress)

    def solve_roughly(self, rows: Rows, l2: float, start: Floats | None) -> Floats:
        return self.solve(rows, l2, start, _ROUGH_NATS / rows.count).weights

    def start_from_sample(self, rows: Rows, l2: float, seed: int) -> Floats | None:
        """The fit to a sample of the bags, if they are so many that it saves passes."""
        share = min(_SAMPLE_ROWS / rows.count, _SAMPLE_ENTRIES / max(rows.entries, 1))
        if share > 1 / 3 or share * len(self.totals) < _SAMPLE_BAGS:
            return None
        sample = MemoryRows.of(sample_groups(rows, share, seed))
        return self.solve_roughly(sample, max(l2, PRECISION / sample.count), None)
