"""Supervision that speaks of each row by itself, and gives it an unbiased target.

A subclass need only do step 1, mostly with `Estimate.from_targets`. The targets then give it an objective for every
loss and architecture, a held-out loss, standard errors, intervals and corrected metrics.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.classes import class_order
from meanmap.core.folds import Unit
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.rows import Rows
from meanmap.optim.estimate import Estimate
from meanmap.optim.validation import HeldOut, UnitLosses, brier_scores
from meanmap.supervision.base import UnitSupervision
from meanmap.supervision.context import Context
from meanmap.supervision.design import Design
from meanmap.supervision.evidence import Evidence
from meanmap.supervision.methods import Method, backward_correction
from meanmap.supervision.reference import Reference, ReferenceTargets, ScoredRows
from meanmap.supervision.row_evidence import RowEvidence
from meanmap.supervision.scoring import RowScorer, Scorer


@dataclass(frozen=True, kw_only=True)
class RowSupervision(UnitSupervision):
    unit = Unit.ROW
    noun = "labels"

    def methods(self) -> Sequence[Method]:
        return [backward_correction()]

    def design(self, estimate: Estimate) -> Design:
        """How the rows were drawn."""
        return Design()

    def evidence(self, rows: Rows, estimate: Estimate, context: Context) -> Evidence:
        return RowEvidence(rows, estimate, context, self.design(estimate), self.group_weights)

    def held_out_losses(self, probabilities: Floats, batch: Batch, estimate: Estimate) -> UnitLosses:
        """The Brier score. An unbiased target adds the same to it, on average, whatever the model."""
        assert estimate.targets is not None
        return brier_scores(probabilities, estimate.targets(batch), batch)

    def gain(self, held_out: HeldOut) -> tuple[float, str]:
        """The Brier score is a sum of squares, and this is its Gaussian log-likelihood ratio."""
        share = 1 - held_out.model / held_out.constant if held_out.constant else 0.0
        nats = share * held_out.units * (len(self.classes) - 1) / 2
        return nats, f"The squared error on those labels is {share:.1%} lower."

    def reference(self, scored: ScoredRows) -> Reference:
        estimate, table = self._held_out_targets(scored)
        return Reference(RowTargets(table, self.design(estimate), scored.sample))

    def scorer(self, scored: ScoredRows) -> Scorer:
        """The log-loss is linear in the class, so the targets give that of the true classes with no bias."""
        estimate, table = self._held_out_targets(scored)
        shares = scored.sample.group_weights(len(table)) @ table / scored.sample.weight
        assumption = f"It estimates the log-loss of the true classes. {self.design(estimate).assumption}"
        return RowScorer(table, shares, assumption)

    def _held_out_targets(self, scored: ScoredRows) -> tuple[Estimate, Floats]:
        """Step 1, and its targets in the order of the model's classes."""
        estimate = self.estimate(scored.rows, scored.context)
        assert estimate.targets is not None
        table = np.zeros((len(estimate.targets.table), len(scored.classes)))
        table[:, class_order(self.classes, scored.classes)] = estimate.targets.table
        return estimate, table


@dataclass(frozen=True, kw_only=True)
class Auditable(RowSupervision):
    """Each row has a label, which may be wrong."""

    @abstractmethod
    def given_labels(self, batch: Batch) -> Ints:
        """(m,), with −1 for a row that has none."""

    @abstractmethod
    def beliefs(self, probabilities: Floats, batch: Batch, estimate: Estimate) -> tuple[Floats, Floats]:
        """From a model's probabilities, those of each row's true class before and after its label is seen, (m, K)."""

    @abstractmethod
    def opinions(self, batch: Batch, estimate: Estimate) -> tuple[Matrix, Floats]:
        """Whether or not a row was checked: its labels as features, and their likelihood under each class, (m, K)."""

    def reveals_noise(self, estimate: Estimate) -> bool:
        """Whether step 1 could tell how often the labels are wrong. If not, `beliefs` trusts them too much."""
        return True


class RowTargets(ReferenceTargets):
    def __init__(self, table: Floats, design: Design, sample: Batch) -> None:
        self.table, self.freedom, self.assumption = table, max(round(sample.weight) - 1, 1), design.assumption
        self._design, self._strata = design, design.strata(np.arange(len(table)))
        self._sizes = sample.group_weights(len(table)) @ self._strata

    def variance(self, figure: Callable[[Floats], Floats], squares: Floats) -> Floats:
        table = self.table  # T⁻¹, wherever the design makes T uncertain
        totals = np.array([figure(table * stratum[:, None]) for stratum in self._strata.T])
        return self._design.variance(squares, totals, self._sizes, lambda change: figure(-table @ change @ table))
