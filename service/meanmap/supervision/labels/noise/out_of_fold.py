"""What every estimator of T starts from: each row's label, beside the prediction of a model that has not seen it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.folds import Fold, Folds
from meanmap.core.matrix import Floats, Ints


@dataclass(frozen=True)
class OutOfFold:
    probabilities: Floats  # (m, K)
    labels: Ints  # (m,)
    weights: Floats  # (m,), which sum to the number of independent observations

    @classmethod
    def of(cls, folds: Folds, by_fold: Iterable[tuple[Fold, Floats]]) -> Self:
        """From the probabilities of each fold's held-out rows. The folds are of labelled rows `as_evidence`."""
        places, pieces = zip(*((np.flatnonzero(fold.place), predicted) for fold, predicted in by_fold), strict=True)
        probabilities = np.concatenate(pieces)[np.argsort(np.concatenate(places))]
        return cls(probabilities, folds.batch.groups, folds.batch.row_weights)

    @property
    def label_counts(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.probabilities.shape[1]).astype(np.float64)
