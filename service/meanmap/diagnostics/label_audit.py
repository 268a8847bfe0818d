"""Which labels are most likely wrong.

    P(true c | x, label) ∝ p_c(x)·P(label | true c)

with p from a model that has not seen the row: one that has will side with its label. If an audit has repaired the
labels, their repaired probabilities are used in its place.

Where the labels cannot tell how often they are wrong, P(label | true c) is a working guess. A label that the model
disputes is the model's error or its own, and nothing says which, so half of those are taken to be wrong.

In a table of counts a row is judged by a model that has not seen one of its copies. The others stay in, as they would
if the rows were repeated.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from meanmap.core.batch import Batch
from meanmap.core.folds import FOLDS, Observations, Unit
from meanmap.core.hashing import Stream, hash_uniform
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.problems import Refusal
from meanmap.core.progress import Progress, no_progress
from meanmap.core.rows import Rows
from meanmap.core.shares import normalised
from meanmap.models.predictor import Predictor
from meanmap.models.registry import Recipe
from meanmap.optim.estimate import Estimate
from meanmap.supervision.checked import Checked
from meanmap.supervision.repair import Repair
from meanmap.supervision.rowwise import Auditable
from meanmap.supervision.study import Study
from meanmap.training import train

_FEWEST_ROWS = 4 * FOLDS
_LEAST_GUESS = 0.01  # of the share of wrong labels, so that the rows are ranked even if the model disputes none

# Of some rows: the probabilities of the true class, (m, K), by the model alone and then with the label too.
Beliefs: TypeAlias = Callable[[Batch], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Suspects:
    """Most suspect first."""

    rows: Ints  # each one's number in its dataset
    given: Ints
    suggested: Ints
    probability_wrong: Floats
    consensus: Ints  # the likeliest true class
    confidence: Floats  # its probability
    expected_wrong: float  # of all the rows that these count as
    is_guess: bool  # whether the probabilities rest on the working guess


def audit_recipe(fitted: Recipe) -> Recipe:
    """The model's features and architecture, fitted by likelihood: the ranking needs calibrated probabilities."""
    suits = fitted.loss == "logistic" and fitted.method == "likelihood"
    return fitted if suits else Recipe(method="likelihood", seed=fitted.seed, architecture=fitted.architecture)


def check_auditable(rows: float) -> None:
    if rows < _FEWEST_ROWS:
        detail = f"An audit judges each label by a model of the other rows, and needs {_FEWEST_ROWS} labels or more."
        raise Refusal("too_few_rows", detail)


def rank_labels(study: Study, recipe: Recipe, progress: Progress = no_progress) -> Suspects:
    supervision, trial = study.supervision, study.repair_trial
    assert isinstance(supervision, Auditable)
    check_auditable(study.rows.weight)
    if repair := trial and trial.repair:
        pieces, rate = study.rows.sum(partial(_judge, supervision, partial(_repaired, repair), None)), None
    else:
        folds = list(_out_of_fold(study, recipe, progress))
        rate = None if supervision.reveals_noise(study.estimate) else _guessed_rate(supervision, folds)
        judge = partial(_judge, supervision, partial(_beliefs, supervision, study.estimate), rate)
        pieces = [piece for rows in folds for piece in rows.sum(judge)]
    *columns, plausibility, weights = map(np.concatenate, zip(*pieces, strict=True))
    order = np.lexsort((columns[0], plausibility, -columns[3]))
    rows, given, suggested, wrong, consensus, confidence = (column[order] for column in columns)
    return Suspects(
        rows, given, suggested, wrong, consensus, confidence, float(weights[order] @ wrong), rate is not None
    )


def _out_of_fold(study: Study, recipe: Recipe, progress: Progress) -> Iterator[Rows]:
    """Each fold's rows, with their probabilities by a model of the other rows in place of their features."""
    observations = Observations.of(study.rows)
    by_row = observations.are_rows and study.rows.count >= _FEWEST_ROWS
    by_copy = observations.are_counts or (not by_row and _distinct_rows(study.rows) < _FEWEST_ROWS)
    for fold in range(FOLDS):
        held = partial(_in_fold, fold, Stream.LABEL_AUDIT.seed(recipe.seed), by_copy or by_row)
        others = study.rows.reweighted(partial(_less_a_copy, held)) if by_copy else study.rows.where(_negated(held))
        fit = train(study.on(others), recipe, _of_fold(progress, fold))
        recipe = fit.recipe  # so that l2 is searched for once
        yield study.rows.keep(partial(_predicted, fit.predictor, held))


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


def _predicted(predictor: Predictor, held: Callable[[Batch], Mask], batch: Batch) -> Batch:
    batch = batch[held(batch)]
    probabilities = predictor.probabilities(predictor.scores(batch.x))
    assert probabilities is not None
    return batch.with_x(probabilities)


def _beliefs(supervision: Auditable, estimate: Estimate, predicted: Batch) -> tuple[Floats, Floats]:
    return supervision.beliefs(predicted.x.dense, predicted, estimate)


def _repaired(repair: Repair, batch: Batch) -> tuple[Floats, Floats]:
    return repair.soft_labels(batch), repair.soft_labels(batch)


def _guessed_rate(supervision: Auditable, folds: Sequence[Rows]) -> float:
    def disputed(batch: Batch) -> tuple[float, float]:
        return batch.row_weights @ (batch.x.dense.argmax(axis=1) != supervision.given_labels(batch)), batch.weight

    count, total = np.sum([rows.sum(disputed) for rows in folds], axis=0)
    return max(float(count / total) / 2, _LEAST_GUESS)


def _judge(
    supervision: Auditable, beliefs: Beliefs, rate: float | None, batch: Batch
) -> list[tuple[NDArray[Any], ...]]:
    checked = Checked.of(batch)
    # A row that was rechecked has been put right, and is not to be offered again.
    given = np.where(checked.rechecked >= 0, checked.rechecked, supervision.given_labels(batch))
    batch, unchecked, given = batch[given >= 0], checked.classes[given >= 0] < 0, given[given >= 0]
    before, after = beliefs(batch)
    own, suggested = np.arange(before.shape[1]) == given[:, None], after.argmax(axis=1)
    if rate is not None:
        guessed = before * np.where(own, 1 - rate, rate / (own.shape[1] - 1))
        after = np.where(unchecked[:, None], normalised(guessed), after)
        suggested = np.where(unchecked, before.argmax(axis=1), suggested)
    wrong = np.minimum((after * ~own).sum(axis=1), 1)
    return [
        (batch.ids, given, suggested, wrong, after.argmax(axis=1), after.max(axis=1), before[own], batch.row_weights)
    ]
