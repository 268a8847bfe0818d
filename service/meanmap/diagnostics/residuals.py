"""What a fitted model leaves unexplained in a sample, for the checks that look for a misread column."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.batch import Batch
from meanmap.core.folds import Observations, Unit
from meanmap.core.items import numbered
from meanmap.core.matrix import Floats, Ints
from meanmap.core.withholding import Withheld
from meanmap.diagnostics.comparison import trial_sample
from meanmap.optim.objective import Objective
from meanmap.supervision.base import UnitSupervision
from meanmap.supervision.study import Study
from meanmap.training import Fitted

_WORTH_MENDING = 0.15  # of what the model already gains over a constant


@dataclass(frozen=True)
class Residuals:
    sample: Batch
    gradients: Floats  # of the objective, by each row's scores, (m, k)
    units: Ints | None  # each row's independent draw; None if each count in a weight is one
    worth_mending: float  # the least gain on this sample, in nats, that is worth a caution

    @classmethod
    def of(cls, study: Study, fit: Fitted) -> Self | None:
        """None if the supervision has no units to sample."""
        objective, supervision = fit.objective, study.supervision
        if fit.validation is None or not isinstance(objective, Objective):
            return None
        assert isinstance(supervision, UnitSupervision)
        try:
            sample = trial_sample(study, fit.validation)
        except Withheld:
            return None
        gradients = objective.loss_and_gradient(fit.predictor.scores(sample.x), sample)[1]
        are_counts = objective.unit is Unit.ROW and Observations.of(study.rows).are_counts
        units = None if are_counts else numbered(objective.unit.ids(sample))
        draws = sample.weight if units is None else units.max() + 1
        gained = supervision.gain(fit.held_out)[0] * draws / fit.held_out.units if fit.held_out else 0.0
        return cls(sample, gradients, units, _WORTH_MENDING * max(gained, 0))

    def by_unit(self, by_row: Floats) -> Floats:
        """Terms whose products sum to those of the units' totals. A count of n has n units, each with an nth."""
        if self.units is None:
            return by_row / np.sqrt(self.sample.row_weights)[:, None]
        sums: Floats = csr_array((np.ones(len(by_row)), (self.units, np.arange(len(by_row))))) @ by_row
        return sums
