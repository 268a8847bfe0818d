"""Choosing a linear model's l2 with no clean labels, by how well a fit explains supervision that it has not seen.

The candidates are multiples of the objective's own default, which is worked out afresh for each fold. A multiple found
on a sample thus carries over to all the rows. The search walks out from the default and stops when it gets worse.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import ENOUGH_HELD_OUT, Fold, Folds, Unit, sample_groups, sample_rows
from meanmap.core.matrix import Floats
from meanmap.core.problems import Refusal
from meanmap.core.progress import Progress
from meanmap.core.rows import Rows
from meanmap.optim.grid_search import POWERS, STEP, grid_search
from meanmap.optim.objective import LinearObjective, Solving
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.validation import HeldOut, UnitLosses, Validation

SAMPLE_ROWS = 12_000
MOST_SAMPLE_ROWS = 200_000  # whole groups may need more than SAMPLE_ROWS
SAMPLE_GROUPS = 200
FEWEST_UNITS = 10  # to hold any out
# Fewer distinct units than this mostly show which of them is odd, and a search on so few bags did worse than none.
FEWEST_UNITS_TO_SEARCH = 20


@dataclass(frozen=True)
class L2Search:
    chosen: float
    losses: Mapping[float, float | None]  # the mean held-out loss at each l2 that was tried, in rising order
    held_out: HeldOut | None = None


def search_l2(
    objective: LinearObjective, rows: Rows, validation: Validation, l1: float, seed: int, progress: Progress
) -> L2Search:
    centre, sample = objective.default_l2, _sample(rows, validation, seed)
    folds = [] if sample is None else _folds(sample, validation, seed)
    if sample is None or not folds:
        return L2Search(centre, {centre: None})

    thetas: dict[int, list[Floats]] = {}
    losses: dict[int, UnitLosses] = {}

    def losses_at(power: int, neighbour: int | None) -> UnitLosses:
        progress(len(losses) / POWERS.stop, "choosing l2")
        thetas[power], scored = [], []
        for number, (fold, own) in enumerate(folds):
            how = Solving(None if neighbour is None else thetas[neighbour][number], rough=True, seed=seed)
            thetas[power].append(
                theta := own.solve(fold.training, Penalty(own.default_l2 * STEP**power, l1), how).theta
            )
            scored.append((fold.held.x @ theta, fold.held))
        losses[power] = validation.score_losses(objective.link, scored)
        return losses[power]

    worthwhile = objective.search_margin is not None and _distinct(sample, validation.unit) >= FEWEST_UNITS_TO_SEARCH
    # Weak supervision is slow to show overconfidence, so a lighter penalty always has to win clearly.
    chosen = grid_search(
        losses_at, heavier=objective.search_margin or 0.0, lighter=1.0, powers=POWERS if worthwhile else range(1)
    )
    constant = UnitLosses.join([validation.constant_losses(own, fold.held) for fold, own in folds])
    tried = {centre * STEP**power: losses[power].mean for power in sorted(losses)}
    return L2Search(centre * STEP**chosen, tried, HeldOut.of(losses[chosen], constant))


def _sample(rows: Rows, validation: Validation, seed: int) -> Batch | None:
    """None if even a few groups are too large to bring into memory."""
    if validation.unit is Unit.ROW:
        return sample_rows(rows, SAMPLE_ROWS, seed)
    share = min(max(SAMPLE_ROWS / rows.count, SAMPLE_GROUPS / validation.groups), MOST_SAMPLE_ROWS / rows.count)
    return sample_groups(rows, share, seed) if share * validation.groups >= FEWEST_UNITS else None


def _folds(sample: Batch, validation: Validation, seed: int) -> list[tuple[Fold, LinearObjective]]:
    """Each with the objective of its training rows. Empty if there is too little to hold out."""
    dealt = Folds(sample, validation.unit, seed)
    if dealt.units < FEWEST_UNITS:
        return []
    folds: list[tuple[Fold, LinearObjective]] = []
    for fold in dealt:
        with suppress(Refusal):  # the other rows may be too few, or too alike, for step 1
            objective = validation.objective_on(fold.training)
            if objective.class_prior.min() >= 0:
                folds.append((fold, objective))
        if dealt.units * sum(len(each.held) for each, _ in folds) >= ENOUGH_HELD_OUT * len(dealt.batch):
            break
    return folds


def _distinct(sample: Batch, unit: Unit) -> int:
    """Rows with the same features count once, whether they are repeated or weighted."""
    if unit is Unit.GROUP:
        return len(np.unique(sample.groups))
    first = len(np.unique(sample.x[: 10 * FEWEST_UNITS_TO_SEARCH].fingerprints()))  # which mostly settles it
    return first if first >= FEWEST_UNITS_TO_SEARCH else len(np.unique(sample.x.fingerprints()))
