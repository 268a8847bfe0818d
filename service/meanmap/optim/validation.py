"""Scoring a model on supervision that it has not seen. No clean label is needed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import Unit
from meanmap.core.links import LINKS, Link, softmax
from meanmap.core.matrix import Floats
from meanmap.core.problems import Refusal
from meanmap.core.rows import MemoryRows, Rows
from meanmap.optim.objective import LinearObjective

_SCALES = (0.5, 1, 2, 4, 8)  # of the scores' standard deviation, for a loss that has no link


@dataclass(frozen=True)
class UnitLosses:
    values: Floats  # (n,), for each held-out unit
    weights: Floats  # (n,), how many units each counts as

    @classmethod
    def join(cls, pieces: Sequence["UnitLosses"]) -> Self:
        values, weights = zip(*((each.values, each.weights) for each in pieces), strict=True)
        return cls(np.concatenate(values), np.concatenate(weights))

    def __sub__(self, other: "UnitLosses") -> "UnitLosses":
        return UnitLosses(self.values - other.values, self.weights)

    @property
    def count(self) -> float:
        return float(self.weights.sum())

    @property
    def total(self) -> float:
        return float(self.weights @ self.values)

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def standard_error(self) -> float:
        """Of the total."""
        return float(np.sqrt(self.weights @ (self.values - self.mean) ** 2))


def brier_scores(probabilities: Floats, labels: Floats, batch: Batch) -> UnitLosses:
    """Each row's squared error against its soft label, (m, K)."""
    return UnitLosses(((probabilities - labels) ** 2).sum(axis=1), batch.row_weights)


@dataclass(frozen=True)
class HeldOut:
    """Total losses on held-out supervision."""

    units: float  # how many rows or bags were held out
    model: float
    constant: float  # of predicting the class prior for every row

    @classmethod
    def of(cls, model: UnitLosses, constant: UnitLosses) -> Self:
        return cls(model.count, model.total, constant.total)


@dataclass(frozen=True)
class Validation:
    unit: Unit
    groups: int  # G
    losses: Callable[[Floats, Batch], UnitLosses]  # of clean-class probabilities (m, K), for a batch of whole units
    objective_on: Callable[[Rows], LinearObjective]  # from some of the units alone; it may raise `Refusal`
    rewards_copying: bool = False  # as in `UnitSupervision`

    def constant_losses(self, objective: LinearObjective, held: Batch) -> UnitLosses:
        losses = self.losses(np.tile(objective.constant, (len(held), 1)), held)
        if self.unit is Unit.ROW and held.weights is not None and held.weight > 1:
            # A few heavy rows can set the prior and yet count for little here. Beating that prior would prove nothing.
            with suppress(Refusal):
                own = self.losses(np.tile(self.objective_on(MemoryRows.of(held)).constant, (len(held), 1)), held)
                own = UnitLosses(own.values * own.count / (own.count - 1), own.weights)  # it has seen these labels
                if (gain := losses - own).total > gain.standard_error / 2:
                    return own
        return losses

    def score_losses(self, link: Link | None, scored: Sequence[tuple[Floats, Batch]]) -> UnitLosses:
        """Over several held-out batches, each with its scores."""

        def through(probabilities: Callable[[Floats], Floats], scale: float = 1.0) -> UnitLosses:
            return UnitLosses.join([self.losses(probabilities(scores * scale), held) for scores, held in scored])

        if link is not None:
            return through(LINKS[link])
        # These scores have no scale of their own, so they are judged at whichever suits them best.
        deviation = _deviation(scored) or 1.0
        return min((through(softmax, scale / deviation) for scale in _SCALES), key=lambda losses: losses.total)


def _deviation(scored: Sequence[tuple[Floats, Batch]]) -> float:
    scores = np.concatenate([scores for scores, _ in scored])
    if all(held.weights is None for _, held in scored):
        return float(scores.std())
    weights = np.concatenate([held.row_weights for _, held in scored]).repeat(scores.shape[1])
    return float(np.sqrt(np.cov(scores.ravel(), aweights=weights, ddof=0)))
