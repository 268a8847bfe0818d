"""Out-of-fold class probabilities from forward-corrected linear models."""

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import ENOUGH_HELD_OUT, Fold, Folds, Unit, as_evidence
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.optim.grid_search import STEP, grid_search
from meanmap.optim.objective import PRIOR_PRECISION
from meanmap.optim.solvers.lbfgs import minimise
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.validation import UnitLosses
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.labels.forward import ForwardCorrection
from meanmap.supervision.labels.noise.out_of_fold import OutOfFold

_TOLERANCE = 1e-4


class CrossFit:
    """One model per fold of a batch whose groups are its labels. Each call starts where the last one ended."""

    def __init__(self, batch: Batch, classes: int, seed: int) -> None:
        self.batch = batch = as_evidence(batch)
        self.folds = Folds(batch, Unit.ROW, seed)
        self._each, self._prior = list(self.folds), batch.group_weights(classes) / batch.weight
        self._thetas = [np.zeros((batch.x.width, 1 if classes == 2 else classes)) for _ in self._each]
        self._power = 0

    @property
    def precision(self) -> float:
        """l2 times the number of rows."""
        return PRIOR_PRECISION * STEP**self._power

    @property
    def theta(self) -> Floats:
        """The folds' average, (d, k)."""
        mean: Floats = np.mean(self._thetas, axis=0)
        return mean

    def predict(self, channel: Channel) -> OutOfFold:
        """The probabilities are those of the clean classes."""
        folds, fitted = self._each, dict[int, list[Floats]]()
        searched = folds[: -(-ENOUGH_HELD_OUT * len(folds) // len(self.folds.batch))]

        def fit(fold: Fold, power: int, start: Floats) -> Floats:
            objective = ForwardCorrection.of(channel, fold.training, self._prior)
            penalty = Penalty(objective.default_l2 * STEP**power)
            return minimise(objective.risk(fold.training), penalty, start, tolerance=_TOLERANCE).theta

        def losses_at(power: int, neighbour: int | None) -> UnitLosses:
            starts = self._thetas if neighbour is None else fitted[neighbour]
            fitted[power] = [fit(fold, power, start) for fold, start in zip(searched, starts, strict=False)]
            pairs = zip(searched, fitted[power], strict=True)
            return UnitLosses.join([channel.brier(softmax(fold.held.x @ theta), fold.held) for fold, theta in pairs])

        self._power = grid_search(losses_at, self._power)
        others = [fit(folds[at], self._power, self._thetas[at]) for at in range(len(searched), len(folds))]
        self._thetas = fitted[self._power] + others
        pairs = zip(folds, self._thetas, strict=True)
        return OutOfFold.of(self.folds, ((fold, softmax(fold.held.x @ theta)) for fold, theta in pairs))
