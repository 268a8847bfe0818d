"""A bound on how far a linear model's true risk exceeds its corrected risk on the training rows.

For rows of length at most X, θ of norm at most B, and unbiased targets whose part in the loss's slope has norm at
most W, with probability 1 − δ and t = √(2 ln(2/δ)),

    excess ≤ (2·c·L·X·B + R·t + 2·X·B·W·(1 + t)) / √m

where the even part of the loss has slope at most L and range R. It follows from symmetrisation and contraction (c = 1;
c = √(2k) for k scores, by Maurer 2016), with McDiarmid's inequality for each part. It needs no count of features, and
is far from tight. Patrini, Nielsen, Nock and Carioni (ICML 2016) give smaller constants, which are not used here.
"""

import numpy as np
from pydantic import BaseModel, Field

from meanmap.core.gram import squared_norms
from meanmap.core.withholding import Withheld, finite
from meanmap.diagnostics.intervals import CONFIDENCE
from meanmap.optim.factored import FactoredLoss
from meanmap.supervision.row_sample import MOST_COEFFICIENTS
from meanmap.supervision.study import Study
from meanmap.training import Fitted


class Bound(BaseModel):
    excess_risk: float = Field(description="The most by which the true loss exceeds the corrected training loss.")
    confidence: float = CONFIDENCE
    vacuous: bool = Field(description="Whether that is more than the whole loss of a model that knows nothing.")


def generalisation_bound(study: Study, fit: Fitted) -> Bound:
    theta = fit.predictor.coefficients
    if theta is None or (targets := study.evidence.unbiased_targets()) is None:
        raise Withheld("The bound is for a linear model whose rows have unbiased targets.")
    loss, outputs, zero = fit.loss, theta.shape[1], np.zeros(1)
    factored = FactoredLoss(loss, targets.table.shape[1])
    widest = np.array([np.sqrt(1 + _longest_squared(study)) * np.linalg.norm(theta)])  # X·B

    if factored.multinomial:
        slope, span, blind = 1.0, widest[0], np.log(outputs)
    else:
        slope = np.sqrt(outputs) * abs(loss.derivative(widest)[0])
        span, blind = outputs * (loss.even(widest) - loss.even(zero))[0], outputs * loss(zero)[0]
    t = np.sqrt(2 * np.log(2 / (1 - CONFIDENCE)))
    even = 2 * (1 if outputs == 1 else np.sqrt(2 * outputs)) * slope * widest + span * t
    heaviest = 1 if targets.group_weights is None else targets.group_weights.max()
    groups = study.supervision.entry_groups
    odd = 2 * widest * np.linalg.norm(factored.odd(targets.table)[groups[groups >= 0]], axis=1).max() * (1 + t)
    excess = float(finite((heaviest * even + odd) / np.sqrt(study.rows.weight / study.evidence.design_effect))[0])
    return Bound(excess_risk=excess, vacuous=bool(excess >= blind))


def _longest_squared(study: Study) -> float:
    """Among the sampled rows, which include the unusual ones."""
    if study.rows.width <= MOST_COEFFICIENTS:
        return float(squared_norms(study.evidence.row_sample.x).max())
    return max(study.rows.sum(lambda batch: [float(squared_norms(batch.x).max(initial=0))]))
