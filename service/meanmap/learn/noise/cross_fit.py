"""Out-of-fold class probabilities from forward-corrected linear models."""

import numpy as np

from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.learn.folds import ENOUGH_HELD_OUT, fold_numbers, splits
from meanmap.learn.ladder import STEP, climb
from meanmap.learn.noise.channel import Channel
from meanmap.learn.noise.forward import PRECISION, ForwardRisk
from meanmap.learn.rows import Block
from meanmap.learn.solvers import minimise
from meanmap.learn.solvers.solution import Penalty

_TOLERANCE = 1e-4


class CrossFit:
    """A model a fold of `block`. Each call starts from the weights and the penalty that the last one left."""

    def __init__(self, block: Block, classes: int, seed: int) -> None:
        self.block = block
        self._folds = [(rest, held, block[held]) for rest, held in splits(block, fold_numbers(block, "row", seed))]
        self._weights = [np.zeros((block.x.width, 1 if classes == 2 else classes)) for _ in self._folds]
        self._rung = 0

    @property
    def precision(self) -> float:
        """l2 times the number of rows."""
        return PRECISION * STEP**self._rung

    @property
    def weights(self) -> Floats:
        """The folds' average, (d, k)."""
        mean: Floats = np.mean(self._weights, axis=0)
        return mean

    def probabilities(self, channel: Channel) -> Floats:
        """Each row's clean-class probabilities, (m, K), from a model that has not seen it."""
        risk = ForwardRisk(channel)
        searched = self._folds[: -(-ENOUGH_HELD_OUT * len(self._folds) // len(self.block))]
        fitted: dict[int, list[Floats]] = {}

        def fit(fold: int, rung: int, start: Floats) -> Floats:
            rows = self._folds[fold][0]
            penalty = Penalty(PRECISION * STEP**rung / rows.count)
            return minimise(risk, rows, penalty, start, tolerance=_TOLERANCE).weights

        def losses_at(rung: int, neighbour: int | None) -> Floats:
            starts = self._weights if neighbour is None else fitted[neighbour]
            fitted[rung] = [fit(fold, rung, starts[fold]) for fold in range(len(searched))]
            pairs = zip((own for _, _, own in searched), fitted[rung], strict=True)
            return np.concatenate([channel.brier(softmax(own.x @ weights), own.groups) for own, weights in pairs])

        self._rung = climb(losses_at, self._rung)
        others = [fit(fold, self._rung, self._weights[fold]) for fold in range(len(searched), len(self._folds))]
        self._weights = fitted[self._rung] + others
        probabilities = np.empty((len(self.block), len(channel.transition)))
        for (_, held, own), weights in zip(self._folds, self._weights, strict=True):
            probabilities[held] = softmax(own.x @ weights)
        return probabilities
