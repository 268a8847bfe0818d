"""Which labels are most likely wrong.

    P(true c | x, label) ∝ p_c(x)·P(label | true c)

with p from a model that has not seen the row: one that has will side with its label. Rows whose probability of being
wrong is equal, as when no noise was found, go in order of how unlikely that model finds their label.

In a table of counts a row is judged by a model that has not seen one of its copies. The others stay in, as they would
if the rows were repeated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meanmap.core.batch import Batch
from meanmap.core.folds import FOLDS, Observations, Unit
from meanmap.core.hashing import Stream, hash_uniform
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.problems import Refusal
from meanmap.core.progress import Progress, no_progress
from meanmap.core.rows import Rows
from meanmap.models.predictor import Predictor
from meanmap.models.registry import Recipe
from meanmap.optim.estimate import Estimate
from meanmap.supervision.base import Supervision
from meanmap.supervision.rowwise import Auditable
from meanmap.supervision.study import Study
from meanmap.training import train

_FEWEST_ROWS = 4 * FOLDS


@dataclass(frozen=True)
class Suspects:
    """Most suspect first."""

    rows: Ints  # each one's number in its dataset
    given: Ints
    suggested: Ints
    probability_wrong: Floats
    expected_wrong: float  # of all the rows that these count as


def audit_recipe(fitted: Recipe) -> Recipe:
    """The model's features and architecture, fitted by likelihood: the ranking needs calibrated probabilities."""
    suits = fitted.loss == "logistic" and fitted.method == "likelihood"
    return fitted if suits else Recipe(method="likelihood", seed=fitted.seed, architecture=fitted.architecture)


def check_auditable(rows: float) -> None:
    if rows < _FEWEST_ROWS:
        detail = f"An audit judges each label by a model of the other rows, and needs {_FEWEST_ROWS} labels or more."
        raise Refusal("too_few_rows", detail)


def rank_labels(study: Study, recipe: Recipe, progress: Progress = no_progress) -> Suspects:
    pieces = []
    check_auditable(study.rows.weight)
    observations = Observations.of(study.rows)
    by_row = observations.are_rows and study.rows.count >= _FEWEST_ROWS
    by_copy = observations.are_counts or (not by_row and _distinct_rows(study.rows) < _FEWEST_ROWS)
    for fold in range(FOLDS):
        held = partial(_in_fold, fold, Stream.LABEL_AUDIT.seed(recipe.seed), by_copy or by_row)
        others = study.rows.reweighted(partial(_less_a_copy, held)) if by_copy else study.rows.where(_negated(held))
        fit = train(study.on(others), recipe, _of_fold(progress, fold))
        recipe = fit.recipe  # so that l2 is searched for once
        pieces += study.rows.sum(partial(_judge, study.supervision, study.estimate, fit.predictor, held))
    rows, given, suggested, wrong, plausibility, weights = map(np.concatenate, zip(*pieces, strict=True))
    order = np.lexsort((rows, plausibility, -wrong))
    return Suspects(rows[order], given[order], suggested[order], wrong[order], float(weights @ wrong))


def _distinct_rows(rows: Rows) -> int:
    """As many as can be held out apart, counted only far enough to tell whether they are too few."""
    return len(np.unique(np.concatenate(rows.sum(lambda batch: [np.unique(Unit.ROW.ids(batch))[:_FEWEST_ROWS]]))))


def _in_fold(fold: int, seed: int, by_row: bool, batch: Batch) -> Mask:
    chosen: Mask = np.floor(hash_uniform(batch.ids if by_row else Unit.ROW.ids(batch), seed) * FOLDS) == fold
    return chosen


def _less_a_copy(held: Callable[[Batch], Mask], batch: Batch) -> Floats:
    return batch.row_weights - held(batch)


def _negated(choose: Callable[[Batch], Mask]) -> Callable[[Batch], Mask]:
    return lambda batch: ~choose(batch)


def _of_fold(progress: Progress, fold: int) -> Progress:
    return lambda share, stage: progress((fold + share) / FOLDS, f"fitting fold {fold + 1} of {FOLDS}")


def _judge(
    supervision: Supervision, estimate: Estimate, predictor: Predictor, held: Callable[[Batch], Mask], batch: Batch
) -> list[tuple[NDArray[Any], ...]]:
    assert isinstance(supervision, Auditable)
    batch = batch[held(batch) & (supervision.given_labels(batch) >= 0)]
    given, probabilities = supervision.given_labels(batch), predictor.probabilities(predictor.scores(batch.x))
    assert probabilities is not None
    before, after = supervision.beliefs(probabilities, batch, estimate)
    own = np.arange(before.shape[1]) == given[:, None]
    wrong = np.minimum((after * ~own).sum(axis=1), 1)
    return [(batch.ids, given, after.argmax(axis=1), wrong, before[own], batch.row_weights)]
