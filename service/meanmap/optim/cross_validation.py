"""Every fold of some rows, so that several models can be judged on the same units and compared in pairs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from meanmap.core.batch import Batch
from meanmap.core.folds import FOLDS
from meanmap.core.matrix import Matrix
from meanmap.core.progress import Progress
from meanmap.core.rows import MemoryRows
from meanmap.optim.l2_search import FoldFits, FoldObjectives, folds_of, search_folds
from meanmap.optim.objective import LinearObjective
from meanmap.optim.options import Options
from meanmap.optim.validation import Validation

_FEWEST_FOLDS = 3
_MANY_SCORES = 2000  # rows × scores; below this more folds are cheap, and each has more to learn from


@dataclass(frozen=True)
class CrossValidation:
    objective: LinearObjective  # of all the rows, of which these may be a sample
    sample: Batch
    folds: FoldObjectives
    validation: Validation

    @classmethod
    def of(cls, objective: LinearObjective, sample: Batch | None, validation: Validation, seed: int) -> Self | None:
        """None if there is too little to hold out."""
        if sample is None:
            return None
        count = FOLDS if len(sample) * objective.outputs < _MANY_SCORES else _FEWEST_FOLDS
        folds = folds_of(sample, validation, seed, count, enough=math.inf)
        return cls(objective, sample, folds, validation) if folds else None

    def linear_fits(self, options: Options, progress: Progress) -> FoldFits:
        return search_folds(self.objective, self.sample, self.folds, self.validation, options, progress)

    def with_features(self, expand: Callable[[Matrix], Matrix]) -> Self:
        """The same units in the same folds, with other features."""

        def expanded(batch: Batch) -> Batch:
            return replace(batch, x=expand(batch.x))

        folds = [
            replace(fold, training=MemoryRows.of(expanded(fold.training.collect())), held=expanded(fold.held))
            for fold, _ in self.folds
        ]
        return replace(self, folds=[(fold, self.validation.objective_on(fold.training)) for fold in folds])
