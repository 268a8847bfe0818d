"""Choosing a linear model's l2 with no clean labels, by how well a fit explains supervision that it has not seen.

The candidates are multiples of the objective's own default, which is worked out afresh for each fold. A multiple found
on a sample thus carries over to all the rows. The search walks out from the default and stops when it gets worse.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import ENOUGH_HELD_OUT, FOLDS, Fold, Folds, Unit, sample_groups, sample_rows
from meanmap.core.matrix import Floats
from meanmap.core.problems import Refusal
from meanmap.core.progress import Progress
from meanmap.core.rows import Rows
from meanmap.optim.grid_search import POWERS, STEP, grid_search
from meanmap.optim.objective import LinearObjective, Solving
from meanmap.optim.options import Options
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.validation import HeldOut, UnitLosses, Validation

SAMPLE_ROWS = 12_000
MOST_SAMPLE_ROWS = 200_000  # whole groups may need more than SAMPLE_ROWS
SAMPLE_GROUPS = 200
FEWEST_UNITS = 10  # to hold any out
# Fewer distinct units than this mostly show which of them is odd, and a search on so few bags did worse than none.
FEWEST_UNITS_TO_SEARCH = 20
_LIGHTEST_IF_COPYING = -2  # on six sets of labelling rules, a lighter penalty was never more accurate

FoldObjectives: TypeAlias = Sequence[tuple[Fold, LinearObjective]]  # each with the objective of its training rows


@dataclass(frozen=True)
class L2Search:
    chosen: float
    losses: Mapping[float, float | None]  # the mean held-out loss at each l2 that was tried, in rising order
    held_out: HeldOut | None = None


@dataclass(frozen=True)
class FoldFits:
    """A search, with each fold's θ and each held-out unit's loss at the l2 that it chose."""

    search: L2Search
    thetas: list[Floats]
    losses: UnitLosses


def search_l2(
    objective: LinearObjective, rows: Rows, validation: Validation, l1: float, seed: int, progress: Progress
) -> L2Search:
    centre, sample = objective.default_l2, search_sample(rows, validation, seed)
    folds = [] if sample is None else folds_of(sample, validation, seed)
    if sample is None or not folds:
        return L2Search(centre, {centre: None})
    return search_folds(objective, sample, folds, validation, Options(l1=l1, seed=seed), progress).search


def search_folds(
    objective: LinearObjective,
    sample: Batch,
    folds: FoldObjectives,
    validation: Validation,
    options: Options,
    progress: Progress,
) -> FoldFits:
    """A given l2 is the only one that is tried."""
    centre, l1, seed = objective.default_l2 if options.l2 == "auto" else options.l2, options.l1, options.seed
    multiple = 1.0 if options.l2 == "auto" else centre / objective.default_l2
    thetas: dict[int, list[Floats]] = {}
    losses: dict[int, UnitLosses] = {}

    def losses_at(power: int, neighbour: int | None) -> UnitLosses:
        progress(len(losses) / POWERS.stop, "choosing l2")
        thetas[power], scored = [], []
        for number, (fold, own) in enumerate(folds):
            how = Solving(None if neighbour is None else thetas[neighbour][number], rough=True, seed=seed)
            thetas[power].append(
                theta := own.solve(fold.training, Penalty(own.default_l2 * multiple * STEP**power, l1), how).theta
            )
            scored.append((fold.held.x @ theta, fold.held))
        losses[power] = validation.score_losses(objective.link, scored)
        return losses[power]

    free = options.l2 == "auto" and objective.search_margin is not None
    worthwhile = free and _distinct(sample, validation.unit) >= FEWEST_UNITS_TO_SEARCH
    powers = range(_LIGHTEST_IF_COPYING, POWERS.stop) if validation.rewards_copying else POWERS
    # Weak supervision is slow to show overconfidence, so a lighter penalty always has to win clearly.
    chosen = grid_search(
        losses_at, heavier=objective.search_margin or 0.0, lighter=1.0, powers=powers if worthwhile else range(1)
    )
    constant = UnitLosses.join([validation.constant_losses(own, fold.held) for fold, own in folds])
    tried = {centre * STEP**power: losses[power].mean for power in sorted(losses)}
    search = L2Search(centre * STEP**chosen, tried, HeldOut.of(losses[chosen], constant))
    return FoldFits(search, thetas[chosen], losses[chosen])


def search_sample(rows: Rows, validation: Validation, seed: int, size: int = SAMPLE_ROWS) -> Batch | None:
    """None if even a few groups are too large to bring into memory."""
    if validation.unit is Unit.ROW:
        return sample_rows(rows, size, seed)
    share = min(max(size / rows.count, SAMPLE_GROUPS / validation.groups), MOST_SAMPLE_ROWS / rows.count)
    return sample_groups(rows, share, seed) if share * validation.groups >= FEWEST_UNITS else None


def folds_of(
    sample: Batch, validation: Validation, seed: int, count: int = FOLDS, enough: float = ENOUGH_HELD_OUT
) -> FoldObjectives:
    """Only as many as it takes to hold out `enough` units, and none if there is too little to hold out."""
    dealt = Folds(sample, validation.unit, seed, count)
    if dealt.units < FEWEST_UNITS:
        return []
    folds: list[tuple[Fold, LinearObjective]] = []
    for fold in dealt:
        with suppress(Refusal):  # the other rows may be too few, or too alike, for step 1
            objective = validation.objective_on(fold.training)
            if objective.class_prior.min() >= 0:
                folds.append((fold, objective))
        if dealt.units * sum(len(each.held) for each, _ in folds) >= enough * len(dealt.batch):
            break
    return folds


def _distinct(sample: Batch, unit: Unit) -> int:
    """Rows with the same features count once, whether they are repeated or weighted."""
    if unit is Unit.GROUP:
        return len(np.unique(sample.groups))
    first = len(np.unique(sample.x[: 10 * FEWEST_UNITS_TO_SEARCH].fingerprints()))  # which mostly settles it
    return first if first >= FEWEST_UNITS_TO_SEARCH else len(np.unique(sample.x.fingerprints()))
