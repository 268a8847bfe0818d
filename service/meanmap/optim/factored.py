"""A linear-odd loss with its labels factored out: loss(z, t) = e(z) + z·odd(t), for a row's scores z and targets t.

The odd part is linear in t, so for a linear model its mean over the rows is ⟨θ, odd(ν)⟩, and no label is needed.

| case | e(z) | odd(t) |
|---|---|---|
| two classes | the loss's even part | a·(t₊ − t₋) |
| logistic, more classes | logsumexp(z) − mean(z) | −(t_c − mean over c of t_c) |
| another loss, more classes | the even part, summed over the classes | a·(2t_c − Σ_c t_c): one against the rest |

The softmax risk is usually written mean logsumexp(z) − Σ θ_c·ν_c. The two agree when Σ_c ν_c = mean(x). Where an
estimate of ν misses that, this form still ignores what the classes' scores share, and gives the same probabilities.
Source: Patrini, Nielsen, Nock and Carioni, ICML 2016.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.links import softmax, softmax_and_normaliser
from meanmap.core.matrix import Floats
from meanmap.core.rows import Rows
from meanmap.optim.curvature import Curvature
from meanmap.optim.estimate import Targets
from meanmap.optim.losses.base import Loss
from meanmap.optim.solvers.preconditioner import RowHessians
from meanmap.optim.solvers.risk import EmpiricalRisk, PointwiseRisk, Risk


@dataclass(frozen=True, eq=False)
class FactoredLoss:
    """The methods on a batch give the terms of a row of weight 1."""

    loss: Loss
    classes: int
    group_weights: Floats | None = None  # of the even part, as in `Targets`

    @property
    def multinomial(self) -> bool:
        return self.loss.link == "logistic" and self.classes > 2

    def odd(self, targets: Floats) -> Floats:
        """From (n, K) to (n, k), for rows of targets or of ν."""
        if self.multinomial:
            return np.ascontiguousarray(targets.mean(axis=1, keepdims=True) - targets)
        against_the_rest = 2 * targets - targets.sum(axis=1, keepdims=True)
        return np.ascontiguousarray(self.loss.a * against_the_rest[:, 1 if self.classes == 2 else 0 :])

    def even(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
        """e(z), (m,), and its gradient, (m, k)."""
        if self.multinomial:
            gradient, values = softmax_and_normaliser(scores)
            values -= scores.mean(axis=1)
            gradient -= 1 / self.classes
        else:
            values, gradient = self.loss.even_and_derivative(scores)
            values = values[:, 0] if self.classes == 2 else values.sum(axis=1)
        if self.group_weights is None:
            return values, gradient
        weights = self.group_weights[batch.groups]
        return values * weights, gradient * weights[:, None]

    def hessian(self, scores: Floats, batch: Batch) -> Floats:
        """The diagonal of e″(z), (m, k)."""
        if self.multinomial:
            probabilities = softmax(scores)
            diagonal = probabilities * (1 - probabilities)
        else:
            diagonal = self.loss.second_derivative(scores)
        return diagonal if self.group_weights is None else diagonal * self.group_weights[batch.groups, None]

    def curvature(self, scores: Floats, batch: Batch) -> Curvature:
        """All of e″(z)."""
        if not self.multinomial:
            return Curvature(self.hessian(scores, batch))
        whole = Curvature.of_probabilities(softmax(scores))
        return whole if self.group_weights is None else whole.times(self.group_weights[batch.groups])

    def weighted_even(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
        values, gradient = self.even(scores, batch)
        return batch.weighted(values), batch.weighted(gradient)

    def weighted_hessian(self, scores: Floats, batch: Batch) -> Floats:
        return batch.weighted(self.hessian(scores, batch))


@dataclass(frozen=True)
class FactoredRisk(EmpiricalRisk):
    """R(θ) = mean e(θ·x) + ⟨θ, odd(ν)⟩. A pass reads X once and no label."""

    loss: FactoredLoss
    operator: Floats  # ν, (d, K)
    targets: Targets | None = None

    @cached_property
    def linear(self) -> Floats:
        return self.loss.odd(self.operator)

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        value, gradient = PointwiseRisk(self.rows, self.loss.weighted_even, self.row_hessians()).evaluate(theta)
        return value + float(np.vdot(theta, self.linear)), gradient + self.linear

    def row_hessians(self) -> RowHessians:
        return self.loss.weighted_hessian

    def on_sample(self, sample: Rows) -> Risk | None:
        # The sampling errors of the two terms nearly cancel, but only if μ comes from the same rows.
        return None if self.targets is None else replace(self, rows=sample, operator=self.targets.operator(sample))
