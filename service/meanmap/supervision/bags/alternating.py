"""Alternating Mean Map: from the two-step fit, label each bag's rows by their scores, recompute μ, refit, and repeat.

The objective is the least loss over the labellings that agree with the totals. Each round lowers it, so the fit ends in
a local minimum. Source: Patrini, Nock, Rivera and Caetano, NIPS 2014.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows
from meanmap.optim.estimate import Estimate
from meanmap.optim.losses.base import Loss
from meanmap.optim.objective import LinearObjective, Solving
from meanmap.optim.solvers.solution import Penalty, Solution
from meanmap.optim.two_step import TwoStep
from meanmap.supervision.bags.labelling import Labelling
from meanmap.supervision.bags.totals import Totals

MOST_ROUNDS = 100
ROUGH_ROUNDS = 5  # in a fit that is only scored
SETTLED = 1e-3  # the share of labels that may still change

_ROUND_TOLERANCE = 1e-7


@dataclass(frozen=True, kw_only=True, eq=False)
class Alternating(LinearObjective):
    first: TwoStep  # from step 1
    totals: Totals

    quick_to_refit = False

    @classmethod
    def of(cls, estimate: Estimate, loss: Loss, totals: Totals) -> Self:
        first = TwoStep.of(estimate, loss)
        return cls(
            class_prior=first.class_prior, default_l2=first.default_l2, link=loss.link, first=first, totals=totals
        )

    def solve(self, rows: Rows, penalty: Penalty, how: Solving) -> Solution:
        # An estimated μ needs the penalty that its error calls for, whatever suits the labellings that follow.
        cautious = replace(penalty, l2=max(penalty.l2, self.default_l2))
        solution, previous = self.first.solve(rows, cautious, Solving(rough=True)), None
        rounds = ROUGH_ROUNDS if how.rough else MOST_ROUNDS
        for done in range(rounds):
            how.progress(done / rounds, "relabelling")
            labelling = Labelling.best(rows, solution.theta, self.totals)
            operator, change = _compare(rows, labelling, previous)
            relabelled, previous = replace(self.first, operator=operator, targets=None), labelling
            solution = relabelled.solve_to(_ROUND_TOLERANCE, rows, penalty, Solving(solution.theta))
            if change <= SETTLED:
                break
        if how.rough:
            return solution
        solution = relabelled.solve(rows, penalty, Solving(solution.theta, solver=how.solver, seed=how.seed))
        return solution if change <= SETTLED else _unsettled(solution, change)


def _compare(rows: Rows, labelling: Labelling, previous: Labelling | None) -> tuple[Floats, float]:
    """ν under `labelling`, and the share of labels in which it differs from `previous`."""

    def one_batch(batch: Batch) -> tuple[Floats, float]:
        labels = labelling(batch)
        changed = batch.weight if previous is None else batch.weighted(np.abs(labels - previous(batch))).sum() / 2
        return batch.x.weighted_sum(batch.weighted(labels)), float(changed)

    operator, changed = rows.sum(one_batch)
    return operator / rows.weight, changed / rows.weight


def _unsettled(solution: Solution, change: float) -> Solution:
    detail = (
        f"After {MOST_ROUNDS} rounds, {change:.1%} of the labels still changed in each. "
        "Raise `l2`, or use the method 'likelihood'."
    )
    return replace(
        solution,
        convergence=solution.convergence.model_copy(update={"converged": False}),
        warnings=(*solution.warnings, Notice(code="not_converged", detail=detail)),
    )
