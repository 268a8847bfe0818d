"""A few audited rows repair the labels of all the others, and with them the classifier.

Real errors follow the features, which no transition matrix describes, and a classifier learns them. So a *teacher*, a
small logistic model, is fitted to the audited rows alone:

    P(true class | x, the row's labels, the out-of-fold scores of a model of those labels)

It is mixed with the posterior that the matrices give, in the share that predicts held-out audited rows best. If that
clearly beats the posterior alone, it becomes every row's soft label, and the user's model is fitted to those.
Assumes that the audited rows were picked at random.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array, hstack

from meanmap.core.batch import Batch
from meanmap.core.findings import Finding
from meanmap.core.folds import Folds, Unit
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.rows import MemoryRows, Rows
from meanmap.core.shares import normalised
from meanmap.optim.objective import PRIOR_PRECISION, RowObjective, Solving
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.validation import HeldOut, UnitLosses, Validation, brier_scores
from meanmap.supervision.base import Supervision
from meanmap.supervision.checked import Checked
from meanmap.supervision.cross_fit import Predictions

_FEWEST_AUDITED = 30
_MOST_SOFT_LABELS = 2**24  # rows × classes, which are held in memory
_POSTERIOR = "posterior"  # in `Batch.arrays`
_MOST_AUDITED = 3000  # that the teacher learns from
_FEWEST_OF_A_CLASS = 3  # with fewer audited rows, a class is left to the matrices, as far as its rarity there allows
_PRECISIONS = (1.0, 0.3, 0.1, 0.03)  # of the teacher's prior, on blocks of features whose mean squared norm is 1
_CLEARLY = 1.5  # standard errors; under errors that a matrix does describe, chance seldom gives as much

# Of some rows, ignoring any check: their labels as features, and the likelihood of those under each class, (m, K).
Opinions: TypeAlias = Callable[[Batch], tuple[Matrix, Floats]]


@dataclass(frozen=True, kw_only=True, eq=False)
class CrossEntropy(RowObjective):
    soft_labels: Callable[[Batch], Floats]  # (m, K)

    quick_to_refit = False  # a trial on part of the rows would have seen the rest through the teacher

    @classmethod
    def of(cls, soft_labels: Callable[[Batch], Floats], rows: Rows) -> Self:
        prior = rows.sum(lambda batch: batch.row_weights @ soft_labels(batch)) / rows.weight
        return cls(soft_labels=soft_labels, class_prior=prior, default_l2=PRIOR_PRECISION / rows.weight)

    def row_loss_and_gradient(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
        probabilities, labels = softmax(scores, widest_gap=600), self.soft_labels(batch)
        return -np.einsum("ic,ic->i", labels, np.log(probabilities)), (probabilities - labels)[:, -self.outputs :]

    def row_hessian(self, scores: Floats, batch: Batch) -> Floats:
        probabilities = softmax(scores)[:, -self.outputs :]
        return probabilities * (1 - probabilities)


@dataclass(frozen=True)
class Repair:
    by_row: Floats  # each row's soft label, (the dataset's rows, K)
    held_out: HeldOut  # of a model of the labels as given, since the soft labels are easy to predict and prove nothing

    def soft_labels(self, batch: Batch) -> Floats:
        return self.by_row[batch.ids]

    def objective(self, rows: Rows) -> CrossEntropy:
        return CrossEntropy.of(self.soft_labels, rows)

    @property
    def validation(self) -> Validation:
        return Validation(
            Unit.ROW,
            len(self.by_row),
            lambda predicted, held: brier_scores(predicted, self.soft_labels(held), held),
            self.objective,
        )


@dataclass(frozen=True)
class RepairTrial:
    repair: Repair | None
    finding: Finding


def can_repair(supervision: Supervision, rows: Rows) -> bool:
    """It takes enough audited rows, and some others to mend."""
    if not Checked.has_audit(supervision.entry_arrays) or rows.count * len(supervision.classes) > _MOST_SOFT_LABELS:
        return False
    audited = rows.sum(lambda batch: int((Checked.of(batch).audited >= 0).sum()))
    return _FEWEST_AUDITED <= audited < rows.count


def try_repair(rows: Rows, predictions: Predictions, opinions: Opinions, seed: int) -> RepairTrial:
    """`predictions` are by a model of the labels as given, corrected by the matrices."""
    audited = rows.where(lambda batch: Checked.of(batch).audited >= 0).sample(_MOST_AUDITED, seed)
    view = _View.of(predictions, opinions, audited)
    features, posterior = view(audited)
    true, classes = Checked.of(audited).audited, posterior.shape[1]
    examples = replace(audited, x=features, groups=true, arrays={**audited.arrays, _POSTERIOR: posterior})
    counts = np.bincount(true, minlength=classes)
    untaught = (counts < _FEWEST_OF_A_CLASS) * np.minimum((counts + 1) / posterior.sum(axis=0), 1)

    best = min(_cross_validated(examples, untaught, seed), key=lambda mixture: mixture.losses(mixture.after).total)
    gain = best.losses(best.before) - best.losses(best.after)
    before, after = best.accuracy(best.before), best.accuracy(best.after)
    if gain.total <= _CLEARLY * gain.standard_error or after <= before:
        detail = (
            "The audit found no clear pattern of errors beyond the rates of each class, so it was not used to relabel "
            f"the other rows. The labels and the model together name the true class of {before:.0%} of its rows."
        )
        return RepairTrial(None, Finding(code="not_repaired", level="note", detail=detail))

    theta = _teach(MemoryRows.of(examples), classes, best.precision, None)

    def relabel(batch: Batch) -> Batch:
        features, posterior = view(batch)
        mixed = posterior + best.share * (_relabelled(features @ theta, posterior, untaught) - posterior)
        return batch.with_x(Checked.of(batch).override(mixed))

    relabelled = rows.collect(relabel)
    by_row = np.zeros((relabelled.ids.max() + 1, classes))
    by_row[relabelled.ids] = relabelled.x.dense
    detail = (
        "The audit showed errors that follow the features, so all the rows were relabelled from it before the fit. "
        f"On held-out audited rows, that raised the share of right labels from {before:.0%} to {after:.0%}."
    )
    return RepairTrial(Repair(by_row, predictions.held_out), Finding(code="repaired", level="note", detail=detail))


@dataclass(frozen=True)
class _Mixture:
    """Of the posterior and one teacher, on audited rows that the teacher has not seen."""

    precision: float
    share: float  # the teacher's
    held: Batch
    before: Floats  # the posterior alone, (m, K)
    after: Floats

    def losses(self, probabilities: Floats) -> UnitLosses:
        return brier_scores(probabilities, np.eye(probabilities.shape[1])[self.held.groups], self.held)

    def accuracy(self, probabilities: Floats) -> float:
        return float(np.average(probabilities.argmax(axis=1) == self.held.groups, weights=self.held.weights))


def _cross_validated(examples: Batch, untaught: Floats, seed: int) -> Iterator[_Mixture]:
    """For each precision, the mixture of least Brier score. Its share is a least-squares slope."""
    folds, classes = list(Folds(examples, Unit.ROW, seed)), len(untaught)
    held = Batch.stack([fold.held for fold in folds])
    before, true = held.arrays[_POSTERIOR], np.eye(classes)[held.groups]
    starts: Sequence[Floats | None] = [None] * len(folds)
    for precision in _PRECISIONS:
        starts = thetas = [
            _teach(fold.training, classes, precision, start) for fold, start in zip(folds, starts, strict=True)
        ]
        scores = np.vstack([fold.held.x @ theta for fold, theta in zip(folds, thetas, strict=True)])
        change = _relabelled(scores, before, untaught) - before
        slope = np.vdot(held.weighted(change), true - before) / (np.vdot(held.weighted(change), change) + 1e-12)
        share = float(np.clip(slope, 0, 1))
        yield _Mixture(precision, share, held, before, before + share * change)


@dataclass(frozen=True)
class _View:
    """What the teacher sees of a row. Each block of features has a mean squared norm of 1 among the audited rows."""

    predictions: Predictions
    opinions: Opinions
    centres: list[Floats]  # of the dense blocks
    scales: list[float]  # of all the blocks, the dense ones first

    @classmethod
    def of(cls, predictions: Predictions, opinions: Opinions, audited: Batch) -> Self:
        dense, sparse, _ = _blocks(predictions, opinions, audited)
        centres = [block.mean(axis=0) for block in dense]
        squares = [
            *(((block - centre) ** 2).sum() for block, centre in zip(dense, centres, strict=True)),
            *((block.data**2).sum() for block in sparse),
        ]
        return cls(predictions, opinions, centres, [float(np.sqrt(each / len(audited))) or 1.0 for each in squares])

    def __call__(self, batch: Batch) -> tuple[Matrix, Floats]:
        """With the posterior that the matrices give, (m, K)."""
        dense, sparse, posterior = _blocks(self.predictions, self.opinions, batch)
        dense = [
            (block - centre) / scale for block, centre, scale in zip(dense, self.centres, self.scales, strict=False)
        ]
        sparse = [block / scale for block, scale in zip(sparse, self.scales[len(dense) :], strict=True)]
        return Matrix(np.hstack(dense), hstack(sparse, format="csr") if sparse else None), posterior


def _blocks(predictions: Predictions, opinions: Opinions, batch: Batch) -> tuple[list[Floats], list[csr_array], Floats]:
    probabilities, (labels, likelihoods) = predictions.of(batch), opinions(batch)
    scores, posterior = np.log(probabilities), probabilities * likelihoods
    return (
        [batch.x.dense, scores - scores.mean(axis=1, keepdims=True), labels.dense],
        [block for block in (batch.x.sparse, labels.sparse) if block is not None],
        normalised(posterior),
    )


def _teach(examples: Rows, classes: int, precision: float, start: Floats | None) -> Floats:
    """One made-up row, of every class alike, keeps the intercept of an absent class finite."""
    smoothed = (np.eye(classes) * examples.weight + 1 / classes) / (examples.weight + 1)
    objective = CrossEntropy.of(lambda batch: smoothed[batch.groups], examples)
    return objective.solve(examples, Penalty(precision / examples.weight), Solving(start, rough=True)).theta


def _relabelled(scores: Floats, posterior: Floats, untaught: Floats) -> Floats:
    """A class that the teacher has hardly seen keeps that share of its posterior, and the teacher divides the rest."""
    kept, theirs = posterior * untaught, softmax(scores, widest_gap=600) * (untaught == 0) + 1e-300
    relabelled: Floats = kept + theirs * ((1 - kept.sum(axis=1)) / theirs.sum(axis=1))[:, None]
    return relabelled
