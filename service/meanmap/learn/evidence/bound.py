"""A bound on how far a linear model's true risk exceeds its corrected risk on the training rows.

For rows of length at most X, weights of norm at most B, and unbiased targets whose part in the loss's slope has norm at
most W, with probability 1 − δ and t = √(2 ln(2/δ)),

    excess ≤ (2·c·L·X·B + R·t + 2·X·B·W·(1 + t)) / √m

where the even part of the loss has slope at most L and range R. It follows from symmetrisation and contraction (c = 1;
c = √(2k) for k scores, by Maurer 2016), with McDiarmid's inequality for each part. It needs no count of features, and
is far from tight. The constants of Patrini et al. 2016 are smaller, and are not used, as two of their lemmas fail.
"""

import numpy as np
from pydantic import BaseModel, Field

from meanmap.learn.bags.mean_map import mean_map_targets
from meanmap.learn.bags.sums import squared_norms
from meanmap.learn.estimate import Targets
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.intervals import CONFIDENCE
from meanmap.learn.evidence.samples import WIDEST
from meanmap.learn.evidence.withholding import Withheld, finite
from meanmap.learn.factored import FactoredRisk
from meanmap.learn.losses import loss_named
from meanmap.learn.supervision.proportions import BagSignal
from meanmap.learn.task import Fit


class Bound(BaseModel):
    excess_risk: float = Field(description="The most by which the true loss exceeds the corrected training loss.")
    confidence: float = CONFIDENCE
    vacuous: bool = Field(description="Whether that is more than the whole loss of a model that knows nothing.")


def generalisation_bound(case: Case, fit: Fit) -> Bound:
    targets, weights = case.estimate.targets, fit.predictor.layers[0]
    if len(fit.predictor.layers) > 1 or targets is None:
        raise Withheld("The bound is for a linear model whose labels or totals are held here.")
    if isinstance(case.signal, BagSignal):  # these are unbiased if the bags are homogeneous, whatever step 1 used
        targets = Targets(mean_map_targets(case.signal.totals, case.signal.sizes))
    assert fit.recipe.loss is not None
    loss, outputs = loss_named(fit.recipe.loss, fit.recipe.rho), weights.shape[1]
    risk, zero = FactoredRisk(loss, targets.table), np.zeros(1)
    widest = np.array([np.sqrt(1 + _longest_squared(case)) * np.linalg.norm(weights)])  # X·B

    if risk.multinomial:
        slope, span, blind = 1.0, widest[0], np.log(outputs)
    else:
        slope = np.sqrt(outputs) * abs(loss.slope(widest)[0])
        span, blind = outputs * (loss.even(widest) - loss.even(zero))[0], outputs * loss(zero)[0]
    t = np.sqrt(2 * np.log(2 / (1 - CONFIDENCE)))
    even = 2 * (1 if outputs == 1 else np.sqrt(2 * outputs)) * slope * widest + span * t
    heaviest = 1 if targets.group_weights is None else targets.group_weights.max()
    odd = 2 * widest * np.linalg.norm(risk.linear[case.group_counts > 0], axis=1).max() * (1 + t)
    excess = float(finite((heaviest * even + odd) / np.sqrt(case.rows.count))[0])
    return Bound(excess_risk=excess, vacuous=bool(excess >= blind))


def _longest_squared(case: Case) -> float:
    """Among the sampled rows, which include the unusual ones."""
    if case.rows.width <= WIDEST:
        return float(squared_norms(case.row_sample.block.x).max())
    return max(case.rows.sum(lambda block: [float(squared_norms(block.x).max(initial=0))]))
