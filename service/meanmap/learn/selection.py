"""Choosing l2 with no clean labels, by how well a fit explains supervision that it has not seen.

The candidates are multiples of a method's own rule for l2, which is applied afresh to each fold. A multiple found on a
sample thus carries over to all the rows. The search walks out from the rule and stops as soon as it gets worse.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from pydantic import JsonValue

from meanmap.core.links import LINKS, Link, softmax
from meanmap.core.matrix import Floats
from meanmap.core.problems import Refusal
from meanmap.learn.estimate import Estimate
from meanmap.learn.folds import ENOUGH_HELD_OUT, Unit, fold_numbers, sample_groups, sample_rows, splits
from meanmap.learn.ladder import RUNGS, STEP, climb
from meanmap.learn.predictor import Predictor
from meanmap.learn.recipe import Recipe
from meanmap.learn.rows import Block, Rows
from meanmap.learn.solvers.solution import Solution
from meanmap.learn.task import Fit, HeldOut, Progress, Task

Solve: TypeAlias = Callable[[Rows, Estimate, float, Floats | None], Floats]  # to weights, from an l2 and a start
Rule: TypeAlias = Callable[[Rows, Estimate], float]

SAMPLE_ROWS = 12_000
MOST_SAMPLE_ROWS = 200_000  # whole groups may need more than SAMPLE_ROWS
SAMPLE_GROUPS = 200
FEWEST_UNITS = 10
SEARCH_TOLERANCE = 1e-5  # on the objective of a fit that is only scored
_SEARCH_SHARE = 0.6  # of the progress bar


@dataclass(frozen=True)
class Choice:
    l2: float
    tried: list[dict[str, JsonValue]] = field(default_factory=list)
    held_out: HeldOut | None = None

    def progress_after(self, progress: Progress) -> Progress:
        """For the last fit to report through, leaving room for what the search has reported."""
        done = _SEARCH_SHARE if self.tried else 0.0
        return lambda share, stage: progress(done + (1 - done) * share, stage)

    def fit(self, recipe: Recipe, predictor: Predictor, solution: Solution) -> Fit:
        resolved = recipe.model_copy(update={"l2": self.l2})
        return Fit(predictor, resolved, solution.convergence, self.tried, self.held_out, solution.warnings)


@dataclass(frozen=True)
class _Fold:
    training: Rows
    estimate: Estimate  # from the training rows alone
    held: Block


def choose_l2(
    task: Task, solve: Solve, rule: Rule, link: Link | None, *, search: bool = True, caution: float = 0.0
) -> Choice:
    """The recipe's l2 if it gives one, else the best multiple of `rule`. Without `search`, the rule is only scored.

    A heavier penalty than the rule's must win by `caution` standard errors.
    """
    if task.recipe.l2 != "auto":
        return Choice(task.recipe.l2)
    centre = rule(task.rows, task.estimate)
    folds = _folds(task)
    if not folds:
        return Choice(centre, [{"method": task.recipe.method, "l2": centre, "held_out_loss": None, "chosen": True}])

    weights: dict[int, list[Floats]] = {}
    losses: dict[int, Floats] = {}

    def attempt(rung: int, neighbour: int | None) -> Floats:
        task.progress(_SEARCH_SHARE * len(losses) / RUNGS.stop, "choosing l2")
        weights[rung] = [
            solve(
                fold.training,
                fold.estimate,
                rule(fold.training, fold.estimate) * STEP**rung,
                None if neighbour is None else weights[neighbour][number],
            )
            for number, fold in enumerate(folds)
        ]
        scores = [fold.held.x @ fitted for fold, fitted in zip(folds, weights[rung], strict=True)]
        losses[rung] = _losses_of_scores(task, folds, scores, link)
        return losses[rung]

    # Weak supervision is slow to show overconfidence, so a lighter penalty always has to win clearly.
    chosen = climb(attempt, heavier=caution, lighter=1.0, rungs=RUNGS if search else range(1))
    tried: list[dict[str, JsonValue]] = [
        {
            "method": task.recipe.method,
            "l2": centre * STEP**rung,
            "held_out_loss": float(losses[rung].mean()),
            "chosen": rung == chosen,
        }
        for rung in sorted(losses)
    ]
    constant = _losses(task, folds, [np.tile(_prior(fold.estimate), (len(fold.held), 1)) for fold in folds])
    held_out = HeldOut(len(constant), float(losses[chosen].sum()), float(constant.sum()))
    return Choice(centre * STEP**chosen, tried, held_out)


def _folds(task: Task) -> list[_Fold]:
    """Empty if there is too little to hold out."""
    unit, seed = task.signal.unit, task.recipe.seed
    sample = None if unit is None else _sample(task, unit)
    if unit is None or sample is None:
        return []
    units = len(sample) if unit == "row" else len(np.unique(sample.groups))
    if units < FEWEST_UNITS:
        return []
    folds: list[_Fold] = []
    for training, held in splits(sample, fold_numbers(sample, unit, seed)):
        with suppress(Refusal):  # the other rows may be too few, or too alike, for step 1
            estimate = task.signal.reestimate(training, task.context, task.estimate)
            if estimate.class_prior.min() >= 0:
                folds.append(_Fold(training, estimate, sample[held]))
        if units * sum(len(fold.held) for fold in folds) >= ENOUGH_HELD_OUT * len(sample):
            break
    return folds


def _sample(task: Task, unit: Unit) -> Block | None:
    """None if even a few groups are too large to bring into memory."""
    rows, seed = task.rows, task.recipe.seed
    if unit == "row":
        return sample_rows(rows, SAMPLE_ROWS, seed)
    groups = len(np.unique(task.signal.entry_groups[task.signal.entry_groups >= 0]))
    share = min(max(SAMPLE_ROWS / rows.count, SAMPLE_GROUPS / groups), MOST_SAMPLE_ROWS / rows.count)
    return sample_groups(rows, share, seed) if share * groups >= FEWEST_UNITS else None


def _losses(task: Task, folds: list[_Fold], probabilities: list[Floats]) -> Floats:
    by_fold = [
        task.signal.held_out_losses(predicted, fold.held, fold.estimate)
        for fold, predicted in zip(folds, probabilities, strict=True)
    ]
    return np.concatenate([losses for losses in by_fold if losses is not None])


def _losses_of_scores(task: Task, folds: list[_Fold], scores: list[Floats], link: Link | None) -> Floats:
    if link is not None:
        return _losses(task, folds, [LINKS[link](each) for each in scores])
    # These scores have no scale of their own, so they are judged at whichever suits them best.
    spread = float(np.concatenate(scores).std()) or 1.0
    scaled = ([softmax(each * scale / spread) for each in scores] for scale in (0.5, 1, 2, 4, 8))
    return min((_losses(task, folds, probabilities) for probabilities in scaled), key=lambda losses: losses.sum())


def _prior(estimate: Estimate) -> Floats:
    shares = np.maximum(estimate.class_prior, 1e-6)
    prior: Floats = shares / shares.sum()
    return prior
