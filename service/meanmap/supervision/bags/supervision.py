"""Totals bound to their rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.batch import Batch
from meanmap.core.classes import class_order
from meanmap.core.folds import Unit
from meanmap.core.links import contrast
from meanmap.core.matrix import Floats, Mask
from meanmap.core.rows import Rows
from meanmap.optim.estimate import Estimate, Targets
from meanmap.optim.losses.base import Loss
from meanmap.optim.options import Options
from meanmap.optim.validation import HeldOut, UnitLosses
from meanmap.supervision.bags.alternating import Alternating
from meanmap.supervision.bags.bags import Bags
from meanmap.supervision.bags.conditioning import matching_shifts
from meanmap.supervision.bags.ecological import group_shares
from meanmap.supervision.bags.effects import estimate_bag_effect
from meanmap.supervision.bags.evidence.accuracy import bag_reference
from meanmap.supervision.bags.evidence.bag_evidence import BagEvidence
from meanmap.supervision.bags.evidence.scoring import BagScorer
from meanmap.supervision.bags.likelihood import batch_losses
from meanmap.supervision.bags.mean_maps.estimators import Automatic, BagEstimator, RegressionMeanMap, estimator_of
from meanmap.supervision.bags.objective import SEARCH_MARGIN, BagLikelihood
from meanmap.supervision.bags.sums import present_bags
from meanmap.supervision.bags.totals import Totals, between_bag_variance
from meanmap.supervision.base import Baseline
from meanmap.supervision.context import Context
from meanmap.supervision.evidence import Evidence
from meanmap.supervision.groups import Aggregated, Cells, GroupShares
from meanmap.supervision.methods import Method, likelihood, two_step
from meanmap.supervision.reference import Reference, ScoredRows
from meanmap.supervision.scoring import Scorer

_DRAWN_BY_CLASS = "drawn_by_class"  # in `Estimate.extras`, if inexact totals are to be read that way
_EFFECT_VARIANCES = "effect_variances"  # there too, if there is a bag effect
_LEAST_PROBABILITY = 1e-6
_BAG_BYTES, _TABLES = 100, 6  # its key and size; and arrays of bags × classes, in the totals and the targets


@dataclass(frozen=True, kw_only=True)
class BagSupervision(Aggregated):
    """A group is a bag that has both rows and a total."""

    unit = Unit.GROUP
    noun = "bag totals"
    has_bags = True

    keys: list[str]  # as the rows spell them
    totals: Totals
    estimator: BagEstimator
    given_weights: Floats | None = None  # (G,)
    given_graph: csr_array | None = None  # (G, G)

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        bags = self._bags(rows, context.seed)
        estimate = self._estimate(bags, self.estimator)
        effect = estimate_bag_effect(bags) if len(bags.totals) == len(self.keys) else None
        return replace(
            estimate,
            extras=estimate.extras | ({_EFFECT_VARIANCES: effect.variances} if effect else {}),
            diagnostics=estimate.diagnostics | {"bag_effect": effect.correlation if effect else 0.0},
        )

    def reestimate(self, rows: Rows, context: Context, whole: Estimate) -> Estimate:
        estimate = self._estimate(self._bags(rows, context.seed), estimator_of(whole))
        return replace(estimate, extras=whole.extras) if _EFFECT_VARIANCES in whole.extras else estimate

    def methods(self) -> Sequence[Method]:
        def of_totals(rows: Rows, estimate: Estimate, seed: int) -> BagLikelihood:
            return BagLikelihood.of(self.likelihood_totals(estimate), rows, estimate.class_prior, seed)

        def relabelling(rows: Rows, estimate: Estimate, loss: Loss, seed: int) -> Alternating:
            return Alternating.of(estimate, loss, self.totals)

        # A bag's targets are right on average over a linear score alone, so only the likelihood suits any model.
        return [
            likelihood(of_totals),
            two_step(SEARCH_MARGIN),
            Method("alternating", relabelling, True, self._too_wide),
        ]

    def least_bytes(self, dense_features: int) -> int:
        means = dense_features if isinstance(self.estimator, Automatic | RegressionMeanMap) else 0
        return len(self.keys) * (_BAG_BYTES + 8 * (means + _TABLES * len(self.classes)))

    def unsupervised_entries(self) -> Mask:
        """A line that only sums other bags is no loss."""
        lacking = any(each.code in ("bags_without_totals", "rows_without_bag") for each in self.warnings)
        return (self.entry_groups < 0) & lacking

    def likelihood_totals(self, estimate: Estimate) -> Totals:
        """The totals as the likelihood should read them, which depends on how the bags came about."""
        if _EFFECT_VARIANCES in estimate.extras:
            return self.totals.widened(estimate.extras[_EFFECT_VARIANCES])
        return self._as_drawn_by_class if _DRAWN_BY_CLASS in estimate.extras else self.totals

    def held_out_losses(self, probabilities: Floats, batch: Batch, estimate: Estimate) -> UnitLosses:
        """The negative log-likelihood of each bag's total."""
        scores = contrast(np.log(np.maximum(probabilities, _LEAST_PROBABILITY)))
        losses = batch_losses(scores, batch, self.likelihood_totals(estimate)).by_bag
        return UnitLosses(losses, np.ones(len(losses)))

    def gain(self, held_out: HeldOut) -> tuple[float, str]:
        nats = held_out.constant - held_out.model
        return nats, f"The log-likelihood of those totals is higher by {nats:,.1f}."

    def baseline(self, estimate: Estimate) -> Baseline | None:
        if self.totals.all_pure:
            return None
        shares = np.clip(self.totals.shares, 0, None)
        return Baseline(
            Targets(shares / shares.sum(axis=1, keepdims=True)), "giving each row its bag's share as a label"
        )

    def evidence(self, rows: Rows, estimate: Estimate, context: Context) -> Evidence:
        return BagEvidence(rows, estimate, context, self._bags(rows, context.seed), self.keys)

    def reference(self, scored: ScoredRows) -> Reference:
        order = np.argsort(class_order(self.classes, scored.classes))
        return bag_reference(self._bags(scored.rows, scored.context.seed), scored.scores, order)

    def scorer(self, scored: ScoredRows) -> Scorer:
        order = class_order(self.classes, scored.classes)
        return BagScorer(self._bags(scored.rows, scored.context.seed), self.totals, self.keys, order)

    def matching_shifts(self, scores: Rows) -> Floats:
        return matching_shifts(scores, self.totals)

    def group_shares(self, scores: Rows, cells: Cells) -> GroupShares:
        return group_shares(scores, self.totals, cells)

    @cached_property
    def _as_drawn_by_class(self) -> Totals:
        return self.totals.drawn_by_class()

    def _too_wide(self, options: Options) -> str | None:
        if self.totals.affords_covariances:
            return None
        return "There are too many classes, for this many bags, to relabel the rows. Use the method 'likelihood'."

    def _bags(self, rows: Rows, seed: int) -> Bags:
        """Those that are among the rows."""
        every = Bags(rows, np.arange(len(self.keys)), self.totals, seed, self.given_weights, self.given_graph)
        present = present_bags(rows, self.totals.sizes)
        return every if len(present) == len(self.keys) else every.subset(present, rows)

    def _estimate(self, bags: Bags, asked: BagEstimator) -> Estimate:
        estimator = asked.resolved(bags)
        outcome = estimator.apply(bags)
        table = np.tile(outcome.targets.table.mean(axis=0), (len(self.keys), 1))
        table[bags.numbers] = outcome.targets.table
        targets, totals = Targets(table, outcome.targets.coefficients), bags.totals
        return Estimate(
            targets.operator(bags.rows),
            targets,
            outcome.suggested_l2,
            estimator.model_dump(mode="json", exclude_none=True),
            extras={_DRAWN_BY_CLASS: np.array(True)} if totals.variances.any() and bags.drawn_by_class else {},
            diagnostics={
                "bags": len(totals),
                "smallest_bag": round(totals.sizes.min()),
                "median_bag": float(np.median(totals.sizes)),
                "largest_bag": round(totals.sizes.max()),
                "pure_bags": int((totals.shares == 1).any(axis=1).sum()),
                "share_sd": float(np.sqrt(between_bag_variance(totals.sizes, totals.shares) / 2)),
                "share_dispersion": totals.dispersion,
                **outcome.diagnostics,
            },
            warnings=outcome.warnings,
        )
