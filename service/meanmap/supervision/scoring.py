"""How well a model's probabilities explain held-out supervision, which can be measured even where accuracy cannot."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats, Mask
from meanmap.core.rows import Rows
from meanmap.optim.validation import UnitLosses

LEAST_PROBABILITY = 1e-9  # some links give exactly 0, and one such row would make a log-loss infinite


@dataclass(frozen=True)
class Forecast:
    """What one model says of the held-out rows."""

    scores: Rows
    sample: Batch  # of `scores`: the same rows, in the same order, whatever the model
    link: Callable[[Floats], Floats]  # from scores to probabilities, (m, K), in the order of `ScoredRows.classes`


@dataclass(frozen=True)
class PredictedTotals:
    """Counts of each class, (G, K), in each of some named sets of rows, or in all the rows as one set."""

    predicted: Floats
    reported: Floats
    withheld: Mask | None = None  # where `reported` is only the count to expect
    keys: list[str] | None = None


class Scorer(ABC):
    """Held-out supervision as a judge of any model. Classes are in the order of `ScoredRows.classes`."""

    per: ClassVar[Literal["row", "bag"]]
    constant: Floats  # (K,), the class shares that the supervision itself suggests
    assumption: str

    @abstractmethod
    def log_losses(self, forecast: Forecast) -> UnitLosses:
        """The negative log-likelihood of each unit's supervision. The units do not depend on the forecast."""

    @abstractmethod
    def totals(self, forecast: Forecast) -> PredictedTotals:
        """Over all the rows."""


class RowScorer(Scorer):
    """Each row's supervision is a vector, such as its one-hot label, that the model predicts."""

    per = "row"

    def __init__(self, table: Floats, class_prior: Floats, assumption: str) -> None:
        """`table` has that vector for each group, (G, K)."""
        shares = np.maximum(class_prior, LEAST_PROBABILITY)
        self.table, self.constant, self.assumption = table, shares / shares.sum(), assumption

    def as_observed(self, forecast: Forecast) -> Callable[[Floats], Floats]:
        """From scores to the vector to expect of each row, (m, K)."""
        return forecast.link

    def log_losses(self, forecast: Forecast) -> UnitLosses:
        sample = forecast.sample
        logs = np.log(np.maximum(self.as_observed(forecast)(sample.x.dense), LEAST_PROBABILITY))
        return UnitLosses(-np.einsum("ic,ic->i", self.table[sample.groups], logs), sample.row_weights)

    def totals(self, forecast: Forecast) -> PredictedTotals:
        observed, groups = self.as_observed(forecast), len(self.table)
        predicted, by_group = forecast.scores.sum(
            lambda batch: (batch.row_weights @ observed(batch.x.dense), batch.group_weights(groups))
        )
        return PredictedTotals(predicted[None], (by_group @ self.table)[None])
