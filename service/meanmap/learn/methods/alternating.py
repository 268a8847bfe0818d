"""Alternating Mean Map: from the two-step fit, label each bag's rows by their scores, recompute μ, refit, and repeat.

Each round lowers the loss over labellings that agree with the totals, so it ends in a local minimum.
Source: Patrini, Nock, Rivera and Caetano, NIPS 2014.
"""

from dataclasses import replace

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.learn import step_two
from meanmap.learn.bags.labelling import Labelling
from meanmap.learn.bags.totals import Totals
from meanmap.learn.estimate import Estimate
from meanmap.learn.losses import Loss, loss_named
from meanmap.learn.methods.base import Method
from meanmap.learn.predictor import Predictor
from meanmap.learn.recipe import Linear, Recipe
from meanmap.learn.rows import Block, Rows
from meanmap.learn.selection import SEARCH_TOLERANCE, choose_l2
from meanmap.learn.solvers.solution import Penalty
from meanmap.learn.supervision.base import Signal
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.learn.task import Fit, Progress, Task

MOST_ROUNDS = 100
SEARCH_ROUNDS = 5  # in a fit that is only scored
SETTLED = 1e-3  # the share of labels that may still change


class Alternating(Method):
    name = "alternating"

    def serves(self, recipe: Recipe, signal: Signal) -> bool:
        asked = recipe.method == self.name  # `auto` never takes it
        return isinstance(signal, BagSignal) and isinstance(recipe.architecture, Linear) and asked

    def rules_out(self, recipe: Recipe, signal: Signal) -> str | None:
        if isinstance(signal, BagSignal) and not signal.totals.affords_covariances:
            return "There are too many classes, for this many bags, to relabel the rows. Use the method 'likelihood'."
        return None

    def fit(self, task: Task) -> Fit:
        signal, recipe = task.signal, task.recipe
        assert isinstance(signal, BagSignal)
        loss = loss_named(recipe.loss or signal.default_loss, recipe.rho)

        def roughly(rows: Rows, estimate: Estimate, l2: float, start: Floats | None) -> Floats:
            return _alternate(rows, estimate, signal.totals, loss, Penalty(l2, recipe.l1), SEARCH_ROUNDS)[1]

        choice = choose_l2(task, roughly, lambda rows, estimate: estimate.suggested_l2, loss.link)
        penalty, progress = Penalty(choice.l2, recipe.l1), choice.progress_after(task.progress)
        relabelled, start, change = _alternate(
            task.rows, task.estimate, signal.totals, loss, penalty, MOST_ROUNDS, progress
        )
        solution = step_two.solve(
            task.rows, relabelled, loss, penalty, solver=recipe.solver, start=start, seed=recipe.seed
        )
        if change > SETTLED:
            detail = (
                f"After {MOST_ROUNDS} rounds, {change:.1%} of the labels still changed in each. "
                "Raise `l2`, or use the method 'likelihood'."
            )
            solution = replace(
                solution,
                convergence=solution.convergence.model_copy(update={"converged": False}),
                warnings=(*solution.warnings, Notice(code="not_converged", detail=detail)),
            )
        return choice.fit(recipe, Predictor((solution.weights,), loss.link), solution)


def _alternate(
    rows: Rows,
    estimate: Estimate,
    totals: Totals,
    loss: Loss,
    penalty: Penalty,
    rounds: int,
    progress: Progress = lambda share, stage: None,
) -> tuple[Estimate, Floats, float]:
    """The last labelling's μ, the weights fitted to it, and the share of labels that it changed."""
    # An estimated μ needs the penalty that its error calls for, whatever suits the labellings that follow.
    first = replace(penalty, l2=max(penalty.l2, estimate.suggested_l2))
    weights = step_two.solve(rows, estimate, loss, first, tolerance=SEARCH_TOLERANCE).weights
    previous, change = None, 1.0
    for done in range(rounds):
        progress(done / rounds, "relabelling")
        labelling = Labelling.best(rows, weights, totals)
        operator, change = _compare(rows, labelling, previous)
        estimate, previous = replace(estimate, operator=operator, targets=None), labelling
        weights = step_two.solve(rows, estimate, loss, penalty, start=weights, tolerance=SEARCH_TOLERANCE / 100).weights
        if change <= SETTLED:
            break
    return estimate, weights, change


def _compare(rows: Rows, labelling: Labelling, previous: Labelling | None) -> tuple[Floats, float]:
    """ν under `labelling`, and the share of labels in which it differs from `previous`."""

    def one_block(block: Block) -> tuple[Floats, float]:
        labels = labelling(block)
        changed = len(block) if previous is None else np.abs(labels - previous(block)).sum() / 2
        return block.x.weighted_sum(labels), float(changed)

    operator, changed = rows.sum(one_block)
    return operator / rows.count, changed / rows.count
