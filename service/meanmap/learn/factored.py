"""The risk with its labels factored out: R(W) = mean_i e(W·x_i) + ⟨W, linear⟩.

| case | e | linear, (d, k) |
|---|---|---|
| two classes | the loss's even part | a·μ |
| logistic, more classes | logsumexp(z) − mean(z) | −(ν_c − mean over c of ν_c) |
| another loss, more classes | the even part, summed over the classes | a·(2ν_c − Σ_c ν_c): one against the rest |

The softmax risk is usually written mean logsumexp(z) − Σ W_c·ν_c. The two agree when Σ_c ν_c = mean(x). Where an
estimate of ν misses that, this form still ignores what the classes' scores share, and gives the same probabilities.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Ints
from meanmap.learn.estimate import Targets
from meanmap.learn.losses import Loss
from meanmap.learn.risk import PointwiseRisk, Risk
from meanmap.learn.rows import Rows


@dataclass(frozen=True)
class _Even(PointwiseRisk):
    loss: Loss
    group_weights: Floats | None

    def terms(self, scores: Floats, groups: Ints) -> tuple[float, Floats]:
        if self.group_weights is None:
            return self.loss.total_and_slope(scores)
        weights = self.group_weights[groups, None]
        return float((weights * self.loss.even(scores)).sum()), weights * self.loss.slope(scores)

    def curvature(self, scores: Floats, groups: Ints) -> Floats:
        return _weighted(self.loss.curvature(scores), self.group_weights, groups)


@dataclass(frozen=True)
class _LogSumExp(PointwiseRisk):
    group_weights: Floats | None

    def terms(self, scores: Floats, groups: Ints) -> tuple[float, Floats]:
        top = scores.max(axis=1, keepdims=True)
        slopes = scores - top
        values = -slopes.mean(axis=1, keepdims=True)
        totals = np.exp(slopes, out=slopes).sum(axis=1, keepdims=True)
        values += np.log(totals)
        slopes *= 1 / totals
        slopes -= 1 / scores.shape[1]
        return float(_weighted(values, self.group_weights, groups).sum()), _weighted(slopes, self.group_weights, groups)

    def curvature(self, scores: Floats, groups: Ints) -> Floats:
        chances = softmax(scores)
        return _weighted(chances * (1 - chances), self.group_weights, groups)


def _weighted(by_row: Floats, group_weights: Floats | None, groups: Ints) -> Floats:
    return by_row if group_weights is None else by_row * group_weights[groups, None]


@dataclass(frozen=True)
class FactoredRisk(Risk):
    loss: Loss
    operator: Floats  # ν, (d, K)
    targets: Targets | None = None

    @cached_property
    def multinomial(self) -> bool:
        return self.loss.link == "logistic" and self.operator.shape[1] > 2

    @cached_property
    def even(self) -> PointwiseRisk:
        group_weights = None if self.targets is None else self.targets.group_weights
        return _LogSumExp(group_weights) if self.multinomial else _Even(self.loss, group_weights)

    @cached_property
    def linear(self) -> Floats:
        nu = self.operator
        if self.multinomial:
            return np.ascontiguousarray(nu.mean(axis=1, keepdims=True) - nu)
        against_the_rest = 2 * nu - nu.sum(axis=1, keepdims=True)
        return np.ascontiguousarray(self.loss.a * against_the_rest[:, 1 if nu.shape[1] == 2 else 0 :])

    @property
    def stiffness(self) -> float:
        """A bound on e″ that is fit for choosing a step size; a narrow rounding counts as a wide one."""
        return 0.5 if self.multinomial else float(self.loss.smoothings()[0].curvature(np.zeros(1))[0])

    def evaluate(self, rows: Rows, weights: Floats) -> tuple[float, Floats]:
        value, gradient = self.even.evaluate(rows, weights)
        return value + float(np.vdot(weights, self.linear)), gradient + self.linear

    def curvature(self, scores: Floats, groups: Ints) -> Floats:
        return self.even.curvature(scores, groups)

    def on_sample(self, sample: Rows) -> Risk | None:
        # The sampling errors of the two terms nearly cancel, but only if μ comes from the same rows.
        return None if self.targets is None else replace(self, operator=self.targets.operator(sample))
