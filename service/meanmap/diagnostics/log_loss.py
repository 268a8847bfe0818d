"""The log-loss of held-out supervision, and paired differences in it between two forecasts.

Both are scored on the same units (rows or bags), so the interval is Student's t on the units' differences. A row of
weight n counts as n rows.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from scipy.optimize import minimize_scalar

from meanmap.core.batch import Batch
from meanmap.core.links import LINKS, Link, softmax
from meanmap.core.matrix import Floats, Ints
from meanmap.core.rows import Rows
from meanmap.diagnostics.intervals import half_width
from meanmap.optim.validation import UnitLosses
from meanmap.supervision.scoring import Forecast, Scorer

FEWEST_UNITS = 5  # for an interval; losses are skewed, and with fewer their spread is mostly luck

_SCALES = 0.02, 50  # of the scores' root mean square
_ROUNDING = 1e-9  # nats per unit; a smaller difference is no difference
_NO_LINK = (
    " A model that gives no probabilities is scored by the softmax of its scores, at the scale that suits this data "
    "best, which flatters it a little."
)


class Difference(BaseModel):
    value: float
    low: float | None = Field(description=f"The ends of a paired 95% interval. Null below {FEWEST_UNITS} rows or bags.")
    high: float | None


class LogLoss(BaseModel):
    """The negative log-likelihood of the supervision, in nats. Lower is better."""

    value: float
    constant: float = Field(description="The log-loss of predicting this dataset's own class shares for every row.")
    difference: Difference = Field(description="`value` less `constant`.")
    per: Literal["row", "bag"]
    assumes: str


class Comparison(BaseModel):
    log_loss: float = Field(description="The log-loss of the model named in `against`.")
    log_loss_difference: Difference = Field(
        description="The model's log-loss minus that one. Below 0, the model is better."
    )
    better: str | None = Field(description="The id of the better model. Null if the interval holds 0, or is null.")


@dataclass(frozen=True)
class Scores:
    """One model's scores for the held-out rows."""

    rows: Rows
    sample: Batch
    link: Link | None
    columns: Ints  # (K,), its column for each of the evaluation's classes

    def forecast(self, scorer: Scorer) -> Forecast:
        link, columns = softmax if self.link is None else LINKS[self.link], self.columns

        def at(scale: float) -> Forecast:
            return Forecast(self.rows, self.sample, lambda scores: link(scale * scores)[:, columns])

        if self.link is not None:
            return at(1)
        scores = self.sample.x.dense
        centred = scores - scores.mean(axis=1, keepdims=True) if scores.shape[1] > 1 else scores
        unit = np.sqrt(np.average((centred**2).mean(axis=1), weights=self.sample.weights)) or 1.0
        best = minimize_scalar(
            lambda log_scale: scorer.log_losses(at(np.exp(log_scale) / unit)).total,
            bounds=np.log(_SCALES),
            options={"xatol": 0.02},
        )
        return at(np.exp(best.x) / unit)


def against_constant(losses: UnitLosses, forecast: Forecast, scorer: Scorer, linked: bool) -> LogLoss:
    """`linked` says whether every model in the evaluation has probabilities of its own."""
    shares = scorer.constant

    def constant_link(scores: Floats) -> Floats:
        return np.tile(shares, (len(scores), 1))

    constant = scorer.log_losses(Forecast(forecast.scores, forecast.sample, constant_link))
    return LogLoss(
        value=losses.mean,
        constant=constant.mean,
        difference=_difference(losses - constant),
        per=scorer.per,
        assumes=scorer.assumption + ("" if linked else _NO_LINK),
    )


def compare(losses: UnitLosses, others: UnitLosses, names: tuple[str, str]) -> Comparison:
    difference, better = _difference(losses - others), None
    if difference.high is not None and difference.high < 0:
        better = names[0]
    if difference.low is not None and difference.low > 0:
        better = names[1]
    return Comparison(log_loss=others.mean, log_loss_difference=difference, better=better)


def _difference(by_unit: UnitLosses) -> Difference:
    count, mean = by_unit.count, by_unit.mean if abs(by_unit.mean) > _ROUNDING else 0.0
    if count < FEWEST_UNITS - _ROUNDING:
        return Difference(value=mean, low=None, high=None)
    margin = half_width(round(count) - 1) * by_unit.standard_error / np.sqrt(count * (count - 1))
    return Difference(value=mean, low=mean - margin, high=mean + margin)
