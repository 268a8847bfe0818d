"""The errors of μ and θ when the rows are independent, from each row's influence on them.

    on μ:  w_i·x_i/m, for w the contrast of the row's target. Only the diagonal is formed, so any width will do.
    on θ:  −H⁻¹g_i/m, for g_i = x_i ⊗ ∂loss/∂z_i and H the Hessian of the penalised objective.

`design` turns influences into a covariance. That of θ is round the population's minimiser at the same l2, and holds
whether or not the model is right (Huber 1967; White 1982).

Rows that share an item are one draw, so their influences on θ are summed before squaring (Liang and Zeger 1986). For μ,
and for a sample that holds few items whole, the variance is multiplied by the design effect in place of that.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.gram import gram_diagonal
from meanmap.core.items import ITEM, sums_by_item
from meanmap.core.links import contrast
from meanmap.core.matrix import Floats
from meanmap.core.withholding import Withheld, finite
from meanmap.optim.curvature import Ridge, leverage_corrected, row_products
from meanmap.optim.estimate import Targets
from meanmap.optim.objective import LinearObjective, RowObjective
from meanmap.optim.two_step import TwoStep
from meanmap.supervision.design import Along, Design
from meanmap.supervision.evidence import Evidence, MuError, ThetaError
from meanmap.supervision.row_sample import MOST_COEFFICIENTS, representative_sample

_WHOLE_PASS_ENTRIES = 2_000_000  # up to here a pass over all the rows is as quick as a sample
_DEAREST_AUDIT = 10**8  # numbers


@dataclass(frozen=True, eq=False)
class RowEvidence(Evidence):
    design: Design
    group_weights: Floats  # (G,)

    def operator_along(self) -> Along:
        """How ν, (d, K), moves with an error in T. Only a design under which T is uncertain asks."""
        return lambda change: np.zeros_like(self.estimate.operator)

    def gradient_along(self, objective: RowObjective, x: Floats, scores: Floats) -> Along:
        """The same for the objective's gradient in θ, (d, k), given the dense rows and scores of `row_sample`."""
        if not isinstance(objective, TwoStep):
            return lambda change: np.zeros((x.shape[1], scores.shape[1]))
        along = self.operator_along()
        return lambda change: objective.factored.odd(along(change))

    def premise(self) -> str | None:
        return self.design.assumption

    def unbiased_targets(self) -> Targets | None:
        return self.estimate.targets

    @cached_property
    def row_sample(self) -> Batch:
        return representative_sample(self.rows, self.group_weights, self.context.seed)

    def mu_error(self) -> MuError | Withheld:
        rows, units, targets, design = self.rows, self.context.units, self.estimate.targets, self.design
        assert targets is not None
        if design.audit_counts is not None and design.audit_counts.size * self.estimate.operator.size > _DEAREST_AUDIT:
            return Withheld(
                "With this many classes and features, the error of the audited rates is too slow to compute."
            )
        table = contrast(targets.table) / rows.weight

        def moments(batch: Batch) -> tuple[Floats, Floats, Floats, Floats]:
            w, strata = table[batch.groups], batch.weighted(design.strata(batch.groups))
            squared = batch.weighted(w**2)
            totals = np.array([batch.x.weighted_sum(w * stratum[:, None]) for stratum in strata.T])
            return gram_diagonal(batch.x, squared), batch.x.weighted_sum(squared), totals, strata.sum(axis=0)

        whole = rows.width > MOST_COEFFICIENTS or rows.entries <= _WHOLE_PASS_ENTRIES
        second, first, totals, sizes = rows.sum_tiles(moments) if whole else moments(self.row_sample)
        scales, centres = np.append(units.scales, 1)[:, None], np.append(units.centres, 0)[:, None]
        squares = scales**2 * second + 2 * scales * centres * first + centres**2 * first[-1]
        uploaded, along = np.array([units.uploaded_means(total) for total in totals]), self.operator_along()
        variance = design.variance(
            squares, uploaded, sizes, lambda change: units.uploaded_means(contrast(along(change)))
        )
        return MuError(finite(np.sqrt(variance * self.design_effect))[:-1], self._assumption)

    def theta_error(self, objective: LinearObjective, theta: Floats, ridge: Ridge) -> ThetaError | Withheld:
        sample, size = self.row_sample, self.rows.weight
        x = sample.x.to_array()
        scores = x @ theta
        if not isinstance(objective, RowObjective) or (curvature := objective.row_curvature(scores, sample)) is None:
            return Withheld("This method's objective has no exact Hessian, which intervals need. Use 'two_step'.")

        inverse = ridge.inverse(curvature.times(sample.row_weights / size).hessian(x))
        gradients = row_products(x, objective.row_loss_and_gradient(scores, sample)[1])
        moves = gradients @ (inverse / -size)
        own = curvature.along(np.einsum("id,idk->ik", x, moves.reshape(len(x), *theta.shape)))
        moves = leverage_corrected(moves, own, -np.einsum("ip,ip->i", moves, gradients))

        strata, along = sample.weighted(self.design.strata(sample.groups)), self.gradient_along(objective, x, scores)
        by_design = self.design.corrections(
            strata.T @ moves, strata.sum(axis=0), lambda change: -inverse @ along(change).ravel()
        )
        signs, corrections = zip(*by_design, strict=True)
        if ITEM in sample.arrays and len(sample) == self.rows.count:
            moves = sums_by_item(sample, sample.weighted(moves))
            draws = float(len(moves))
        else:
            moves *= np.sqrt(sample.row_weights * self.design_effect)[:, None]
            draws = size / self.design_effect
        covariance = moves.T @ moves + (np.transpose(corrections) * signs) @ np.array(corrections)
        return ThetaError(covariance, inverse, max(round(draws) - 1, 1), "sandwich", self._assumption)

    @property
    def _assumption(self) -> str:
        together = " Rows that are about one item count as one draw." if self.design_effect > 1 else ""
        return self.design.assumption + together
