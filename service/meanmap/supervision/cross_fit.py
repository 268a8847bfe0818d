"""Out-of-fold class probabilities, from which noise is estimated. A model that has seen a label would side with it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import ENOUGH_HELD_OUT, FOLDS, Fold, Folds, Unit, as_evidence, sample_rows
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.progress import Progress
from meanmap.core.rows import MemoryRows, Rows
from meanmap.optim.grid_search import STEP, grid_search
from meanmap.optim.l2_search import SAMPLE_ROWS
from meanmap.optim.objective import PRIOR_PRECISION, RowObjective
from meanmap.optim.solvers.lbfgs import minimise
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.validation import HeldOut, UnitLosses, Validation
from meanmap.supervision.context import Classifier, Context

FEW_FOLDS = 3  # where each fit is dear

_TOLERANCE = 1e-4
_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class OutOfFold:
    """Each row's label, beside the prediction of a model that has not seen it."""

    probabilities: Floats  # (m, K)
    labels: Ints  # (m,)
    weights: Floats  # (m,), which sum to the number of independent observations

    @classmethod
    def of(cls, folds: Folds, by_fold: Iterable[tuple[Fold, Floats]]) -> Self:
        """From the probabilities of each fold's held-out rows. The rows are in the order of `folds.batch`."""
        places, pieces = zip(*((np.flatnonzero(fold.place), predicted) for fold, predicted in by_fold), strict=True)
        probabilities = np.concatenate(pieces)[np.argsort(np.concatenate(places))]
        return cls(probabilities, folds.batch.groups, folds.batch.row_weights)

    @property
    def label_counts(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.probabilities.shape[1]).astype(np.float64)

    @property
    def disagreement(self) -> float:
        """The share of the labels that are not the predicted class."""
        return float(np.average(self.probabilities.argmax(axis=1) != self.labels, weights=self.weights))


class CrossFit(ABC):
    """One model per fold of a batch."""

    def __init__(self, batch: Batch, seed: int, count: int) -> None:
        self.batch = as_evidence(batch)
        self.folds = Folds(self.batch, Unit.ROW, seed, count)

    @abstractmethod
    def predict(self, validation: Validation) -> OutOfFold:
        """Fit them to `validation.objective_on`, which must give a `RowObjective`."""

    @abstractmethod
    def scorer(self) -> Callable[[Matrix], Floats]:
        """The scores, by the latest fits, of rows that are not in the batch."""


class LinearCrossFit(CrossFit):
    """It chooses its own penalty. Each call starts where the last one ended."""

    def __init__(self, batch: Batch, classes: int, seed: int, count: int = FOLDS) -> None:
        super().__init__(batch, seed, count)
        self._each, self._power = list(self.folds), 0
        self._thetas = [np.zeros((batch.x.width, 1 if classes == 2 else classes)) for _ in self._each]

    @property
    def precision(self) -> float:
        """l2 times the number of rows."""
        return PRIOR_PRECISION * STEP**self._power

    @property
    def theta(self) -> Floats:
        """The folds' average, (d, k)."""
        mean: Floats = np.mean(self._thetas, axis=0)
        return mean

    def scorer(self) -> Callable[[Matrix], Floats]:
        theta = self.theta
        return lambda x: x @ theta

    def predict(self, validation: Validation) -> OutOfFold:
        folds, fitted = self._each, dict[int, list[Floats]]()
        searched = folds[: -(-ENOUGH_HELD_OUT * len(folds) // len(self.folds.batch))]

        def fit(fold: Fold, power: int, start: Floats) -> Floats:
            objective = cast(RowObjective, validation.objective_on(fold.training))
            penalty = Penalty(objective.default_l2 * STEP**power)
            return minimise(objective.risk(fold.training), penalty, start, tolerance=_TOLERANCE).theta

        def losses_at(power: int, neighbour: int | None) -> UnitLosses:
            starts = self._thetas if neighbour is None else fitted[neighbour]
            fitted[power] = [fit(fold, power, start) for fold, start in zip(searched, starts, strict=False)]
            pairs = zip(searched, fitted[power], strict=True)
            return validation.score_losses("logistic", [(fold.held.x @ theta, fold.held) for fold, theta in pairs])

        self._power = grid_search(losses_at, self._power)
        others = [fit(folds[at], self._power, self._thetas[at]) for at in range(len(searched), len(folds))]
        self._thetas = fitted[self._power] + others
        pairs = zip(folds, self._thetas, strict=True)
        return OutOfFold.of(self.folds, ((fold, softmax(fold.held.x @ theta)) for fold, theta in pairs))


class ClassifierCrossFit(CrossFit):
    """With the model that the user asked for. `progress` is spread over that many calls."""

    def __init__(self, classifier: Classifier, batch: Batch, seed: int, progress: Progress, calls: int) -> None:
        super().__init__(batch, seed, FEW_FOLDS)
        self._classifier, self._progress, self._fits, self._done = classifier, progress, calls * FEW_FOLDS, 0

    def scorer(self) -> Callable[[Matrix], Floats]:
        return self._latest

    def predict(self, validation: Validation) -> OutOfFold:
        by_fold = []
        for fold in self.folds:
            objective = cast(RowObjective, validation.objective_on(fold.training))
            self._latest = self._classifier(objective, fold.training, validation, self._report)
            by_fold.append((fold, softmax(self._latest(fold.held.x))))
            self._done += 1
        return OutOfFold.of(self.folds, by_fold)

    def _report(self, share: float, stage: str) -> None:
        self._progress((self._done + share) / self._fits, f"estimating the noise: model {self._done + 1}, {stage}")


@dataclass(frozen=True)
class Predictions:
    """The class probabilities of any of a study's rows, each from a model that has not seen the row."""

    ids: Ints  # sorted, of the sample that was fitted
    out_of_fold: Floats  # (n, K)
    score: Callable[[Matrix], Floats]  # for the other rows
    held_out: HeldOut

    @classmethod
    def fitted(cls, rows: Rows, validation: Validation, context: Context) -> Self:
        sample, seed = sample_rows(rows, SAMPLE_ROWS, context.seed), context.seed
        objective = validation.objective_on(MemoryRows.of(sample))
        models: CrossFit = (
            LinearCrossFit(sample, len(objective.class_prior), seed, FEW_FOLDS)
            if context.classifier is None
            else ClassifierCrossFit(context.classifier, sample, seed, context.progress, calls=1)
        )
        probabilities, held = models.predict(validation).probabilities, models.folds.batch
        held_out = HeldOut.of(validation.losses(probabilities, held), validation.constant_losses(objective, held))
        ids, firsts = np.unique(held.ids, return_index=True)
        return cls(ids, probabilities[firsts], models.scorer(), held_out)

    def of(self, batch: Batch) -> Floats:
        """(m, K), and never quite 0."""
        places = np.minimum(np.searchsorted(self.ids, batch.ids), len(self.ids) - 1)
        probabilities, others = self.out_of_fold[places], self.ids[places] != batch.ids
        if others.any():
            probabilities[others] = softmax(self.score(batch.x[others]))
        return np.maximum(probabilities, _LEAST_PROBABILITY)
