"""`method: likelihood` for bags. `bags.likelihood` has the risk.

The risk is not convex. Descending straight from a constant rate finds minima as good as a path of falling penalties
does, in half the time. The last fit never starts from the search's, so giving the chosen l2 gives the same model.
"""

from dataclasses import replace

import numpy as np

from meanmap.learn.bags.likelihood import BagRisk
from meanmap.learn.bags.totals import Totals
from meanmap.learn.estimate import Estimate, contrast
from meanmap.learn.folds import sample_groups
from meanmap.learn.methods.base import Method
from meanmap.learn.predictor import Predictor
from meanmap.learn.recipe import Linear, Recipe
from meanmap.learn.rows import MemoryRows, Rows
from meanmap.learn.selection import choose_l2
from meanmap.learn.solvers import minimise
from meanmap.learn.solvers.solution import Penalty
from meanmap.learn.supervision.base import Signal
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.learn.task import Fit, Task
from meanmap.matrix import Floats

PRECISION = 3.0  # of a Gaussian prior on each weight: the centre of the search is l2 = PRECISION / m
# Fewer held-out bags than this mostly show which of them is odd, and a search on them did worse than none.
FEWEST_BAGS_TO_SEARCH = 20
CAUTION = 1.0  # in standard errors; bags' losses have heavier tails than rows'

_ROUGH_NATS = 0.02  # the tolerance on the total NLL of a fit that is only scored, or only a start
_TOLERANCE = 1e-8  # on the mean over rows; the saddlepoint is solved only a little more exactly
_SAMPLE_ROWS, _SAMPLE_ENTRIES, _SAMPLE_BAGS = 100_000, 10_000_000, 1000


class BagLikelihood(Method):
    name = "likelihood"

    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        return isinstance(signal, BagSignal) and isinstance(recipe.architecture, Linear)

    def rules_out(self, recipe: Recipe, signal: Signal) -> str | None:
        if recipe.loss != "logistic":
            return f"The likelihood is that of the logistic loss, not {recipe.loss!r}. Use the method 'two_step'."
        if recipe.solver == "mu_sgd":
            return "The solver 'mu_sgd' needs μ, which the likelihood does not use. Use the method 'two_step'."
        return None

    def fit(self, task: Task) -> Fit:
        signal, recipe = task.signal, task.recipe
        assert isinstance(signal, BagSignal)
        totals = signal.likelihood_totals(task.estimate)

        def roughly(rows: Rows, estimate: Estimate, l2: float, start: Floats | None) -> Floats:
            return _rough_fit(rows, totals, Penalty(l2, recipe.l1), start)

        search = len(totals) >= FEWEST_BAGS_TO_SEARCH
        choice = choose_l2(
            task, roughly, lambda rows, _: PRECISION / rows.count, "logistic", search=search, caution=CAUTION
        )
        penalty, risk = Penalty(choice.l2, recipe.l1), BagRisk.over(task.rows, totals)
        solution = minimise(
            risk,
            task.rows,
            penalty,
            _start(task.rows, totals, penalty, recipe.seed),
            tolerance=_TOLERANCE,
            progress=choice.progress_after(task.progress),
        )
        return choice.fit(recipe, Predictor((solution.weights,), "logistic"), solution)


def _start(rows: Rows, totals: Totals, penalty: Penalty, seed: int) -> Floats:
    """The fit to a sample of the bags, if they are so many that it saves passes."""
    share = min(_SAMPLE_ROWS / rows.count, _SAMPLE_ENTRIES / max(rows.entries, 1))
    if share > 1 / 3 or share * len(totals) < _SAMPLE_BAGS:
        return _constant_rate(rows, totals)
    sample = MemoryRows.of(sample_groups(rows, share, seed))
    return _rough_fit(sample, totals, replace(penalty, l2=max(penalty.l2, PRECISION / sample.count)), None)


def _constant_rate(rows: Rows, totals: Totals) -> Floats:
    intercept = contrast(np.log(totals.prior))
    return np.vstack([np.zeros((rows.width - 1, len(intercept))), intercept])


def _rough_fit(rows: Rows, totals: Totals, penalty: Penalty, start: Floats | None) -> Floats:
    start = _constant_rate(rows, totals) if start is None else start
    return minimise(BagRisk.over(rows, totals), rows, penalty, start, tolerance=_ROUGH_NATS / rows.count).weights
