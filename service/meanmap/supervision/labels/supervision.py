"""Labels bound to their rows. A row's target is row `observed` of T⁻¹, and its likelihood column `observed` of T."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.findings import Finding
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.problems import Notice
from meanmap.core.rows import MemoryRows, Rows
from meanmap.core.shares import normalised
from meanmap.optim.estimate import Estimate, Targets
from meanmap.optim.validation import UnitLosses
from meanmap.supervision.base import Baseline
from meanmap.supervision.context import Context
from meanmap.supervision.design import INDEPENDENT_ROWS, Design
from meanmap.supervision.evidence import Evidence
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.labels.evidence import LabelEvidence
from meanmap.supervision.labels.forward import ForwardCorrection
from meanmap.supervision.labels.scoring import LabelScorer
from meanmap.supervision.methods import Method, backward_correction, likelihood
from meanmap.supervision.reference import Reference, ScoredRows, agreement
from meanmap.supervision.rowwise import Auditable, RowTargets
from meanmap.supervision.scoring import Scorer

CLASS_DEPENDENT = f"{INDEPENDENT_ROWS}, and the chance of a wrong label is assumed to depend only on the true class"

_LEAST_PROBABILITY = 1e-300


@dataclass(frozen=True, kw_only=True)
class LabelSupervision(Auditable):
    @abstractmethod
    def channel(self, estimate: Estimate) -> Channel:
        """How the labels arise from the true classes, as step 1 settled it."""

    def about_the_noise(self, estimate: Estimate) -> list[Finding]:
        return []

    def methods(self) -> Sequence[Method]:
        def forward(rows: Rows, estimate: Estimate, seed: int) -> ForwardCorrection:
            return ForwardCorrection.of(self.channel(estimate), rows, estimate.class_prior)

        both = [likelihood(forward), backward_correction()]
        return both if self.weak else both[::-1]  # with clean labels they are one model, and two steps are quicker

    def evidence(self, rows: Rows, estimate: Estimate, context: Context) -> Evidence:
        design, channel = self.design(estimate), self.channel(estimate)
        counts = np.pad(self.group_weights, (0, len(channel.labels) - len(self.group_weights)))
        return LabelEvidence(rows, estimate, context, design, counts, channel, self.about_the_noise(estimate))

    def held_out_losses(self, probabilities: Floats, batch: Batch, estimate: Estimate) -> UnitLosses:
        return self.channel(estimate).brier(probabilities, batch)

    def baseline(self, estimate: Estimate) -> Baseline | None:
        channel, one_hot = self.channel(estimate), np.eye(len(self.classes))
        if np.allclose(channel.transition, one_hot):
            return None
        premise = "the noise is as this model assumes"
        return Baseline(Targets(one_hot[channel.labels]), "taking the labels as they are", premise)

    def reference(self, scored: ScoredRows) -> Reference:
        """These are bound in the model's classes, and their step 1 needs no features."""
        estimate = self.estimate(MemoryRows.of(scored.sample), scored.context)
        assert estimate.targets is not None
        targets = RowTargets(estimate.targets.table, self.design(estimate), scored.sample)
        return Reference(targets, agreement(scored.sample))

    def scorer(self, scored: ScoredRows) -> Scorer:
        estimate = self.estimate(MemoryRows.of(scored.sample), scored.context)
        channel, assumption = (
            self.channel(estimate),
            f"The log-loss is that of the labels as given. {self.design(estimate).assumption}",
        )
        return LabelScorer(lambda _: channel, estimate.class_prior, assumption)

    def given_labels(self, batch: Batch) -> Ints:
        return batch.groups

    def opinions(self, batch: Batch, estimate: Estimate) -> tuple[Matrix, Floats]:
        given = self.given_labels(batch)[:, None]
        likelihoods = np.where(given >= 0, self.channel(estimate).transition.T[given[:, 0]], 1)
        return Matrix((given == np.arange(len(self.classes))) * 1.0), likelihoods

    def beliefs(self, probabilities: Floats, batch: Batch, estimate: Estimate) -> tuple[Floats, Floats]:
        channel = self.channel(estimate)
        before = np.maximum(channel.among_rows(probabilities), _LEAST_PROBABILITY)
        after = before * channel.likelihoods[batch.groups]
        return before, normalised(after)


@dataclass(frozen=True, kw_only=True)
class KnownNoise(LabelSupervision):
    transition: Floats | None  # None for clean labels

    @property
    def weak(self) -> bool:
        return self.transition is not None and not np.array_equal(self.transition, np.eye(len(self.classes)))

    def channel(self, estimate: Estimate | None = None) -> Channel:
        return Channel.of(np.eye(len(self.classes)) if self.transition is None else self.transition)

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        return unbiased_estimate(rows, Targets(self.channel().targets), self.transition)

    def design(self, estimate: Estimate) -> Design:
        if self.weak:
            return Design(f"{CLASS_DEPENDENT}, at exactly the stated rates.")
        return Design(f"{INDEPENDENT_ROWS}, with correct labels.")


class UncorrectedLabels(KnownNoise):
    """Held-out labels whose noise is not known, so that agreement with them is all that can be measured."""

    def reference(self, scored: ScoredRows) -> Reference:
        detail = (
            "With the noise unknown, a wrong label cannot be told from a wrong prediction, so only `agreement` with "
            "the labels is given. State the noise, or check some rows at random and name them in `audit_column`."
        )
        return Reference(agreement=agreement(scored.sample), warnings=(Notice(code="noise_unknown", detail=detail),))

    def scorer(self, scored: ScoredRows) -> Scorer:
        assumption = (
            "The log-loss is that of the labels as given, with no allowance for their noise. That favours a model "
            "that has learnt the noise over one that corrects it."
        )
        shares = scored.sample.group_weights(len(self.classes)) / scored.sample.weight
        return LabelScorer(lambda _: self.channel(), shares, assumption)


def unbiased_estimate(rows: Rows, targets: Targets, transition: Floats | None) -> Estimate:
    estimate = Estimate.from_targets(rows, targets)
    if transition is None:
        return estimate
    return replace(estimate, transition=transition, diagnostics={"condition_number": float(np.linalg.cond(transition))})
