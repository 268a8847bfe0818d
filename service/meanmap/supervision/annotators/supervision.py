"""Votes bound to their rows. Step 1 learns the sources' matrices with a classifier, which acts as one more opinion.

Step 2 then maximises the likelihood of the votes, Σ_i log Σ_k p_k(x_i)·Π_j T_j[k, v_ij], with the matrices fixed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.findings import FEW_LABELS
from meanmap.core.folds import Unit
from meanmap.core.matrix import Floats, Ints, Mask, Matrix
from meanmap.core.problems import Notice
from meanmap.core.rows import Rows
from meanmap.core.shares import normalised
from meanmap.optim.estimate import Estimate, Targets
from meanmap.optim.l2_search import FEWEST_UNITS_TO_SEARCH
from meanmap.optim.objective import PRIOR_PRECISION, RowObjective
from meanmap.optim.validation import UnitLosses, Validation
from meanmap.supervision.annotators.consensus import Consensus
from meanmap.supervision.annotators.evidence import ACCURACIES, MATRICES, VoteEvidence, is_verifiable
from meanmap.supervision.annotators.label_model import LabelModel, share_of_rules
from meanmap.supervision.annotators.sources import Sources
from meanmap.supervision.annotators.votes import Votes
from meanmap.supervision.base import Baseline
from meanmap.supervision.checked import Checked
from meanmap.supervision.context import Context
from meanmap.supervision.cross_fit import Predictions
from meanmap.supervision.design import INDEPENDENT_ROWS, Design
from meanmap.supervision.evidence import Evidence
from meanmap.supervision.methods import Method, backward_correction, likelihood
from meanmap.supervision.reference import Reference, ScoredRows, agreement
from meanmap.supervision.repair import CrossEntropy
from meanmap.supervision.row_likelihood import RowLikelihood
from meanmap.supervision.rowwise import Auditable, RowSupervision

_LIKELIHOODS, _BLUR = "likelihoods", "blur"  # in `Estimate.extras`
_MOST_SCORES = 2**24  # rows times classes that EM holds in memory; of more it takes a sample
_LEAST_PROBABILITY = 1e-30

_DESIGN = Design(
    f"{INDEPENDENT_ROWS}, and the sources are assumed to err independently of each other and of the features. Their "
    "matrices were estimated from these votes, and that error is not included: the true error is larger."
)
_UNVERIFIABLE = Notice(
    code="noise_unknown",
    detail="The accuracy of these votes cannot be estimated, so only `agreement` with their majority is given. Check "
    "some rows at random, and name them in `audit_column`.",
)
_RUNS_HIGH = Notice(
    code="noise_estimated",
    detail="These figures take the sources to err independently. A mistake that the model shares with most of them "
    "counts as right, so the figures tend to run high. Check some rows at random, and name them in `audit_column`.",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class VoteLikelihood(RowLikelihood):
    by_group: Floats  # (G, K)

    def likelihoods(self) -> Floats:
        return self.by_group

    def row_hessian(self, scores: Floats, batch: Batch) -> Floats:
        """That of a clean label, which is an upper bound."""
        prior = self._prior(scores)[:, -self.outputs :]
        return prior * (1 - prior)


@dataclass(frozen=True, kw_only=True)
class VoteSupervision(Auditable):
    votes: Votes
    unvoted: Mask  # by entry; the other entries that are left out only repeat an item

    noun = "rows of votes"

    @property
    def uses_classifier(self) -> bool:
        return True

    @property
    def rewards_copying(self) -> bool:
        return share_of_rules(self.votes, self.group_weights) > 1 / 2

    def unsupervised_entries(self) -> Mask:
        return self.unvoted

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        votes, weights = self.votes, self.group_weights
        has_rules = share_of_rules(votes, weights) > 0
        by_agreement = is_verifiable(votes, weights) and not has_rules
        start = LabelModel.from_votes if by_agreement else LabelModel.first_guess
        first = _estimate(votes, start(votes, weights), weights, rows)
        if rows.count < FEWEST_UNITS_TO_SEARCH:
            return first
        losses = partial(self.held_out_losses, estimate=first)
        objective_on: Callable[[Rows], RowObjective] = partial(self._objective, first)
        if has_rules:  # the likelihood would learn the rules by heart, and add no opinion to theirs
            guess = votes.first_guess
            objective_on = partial(CrossEntropy.of, lambda batch: guess[batch.groups])
        predictions = Predictions.fitted(rows, Validation(Unit.ROW, len(votes), losses, objective_on), context)
        predicted = rows.keep(lambda batch: batch.with_x(predictions.of(batch)))
        model = LabelModel.with_classifier(votes, predicted.sample(_MOST_SCORES // votes.classes, context.seed))
        return _estimate(votes, model, weights, rows)

    def reestimate(self, rows: Rows, context: Context, whole: Estimate) -> Estimate:
        """The matrices are kept, since held-out losses compare only under the same ones."""
        assert whole.targets is not None
        return replace(Estimate.from_targets(rows, whole.targets), extras=whole.extras)

    def methods(self) -> Sequence[Method]:
        return [likelihood(lambda rows, estimate, seed: self._objective(estimate, rows)), backward_correction()]

    def design(self, estimate: Estimate) -> Design:
        return _DESIGN

    def evidence(self, rows: Rows, estimate: Estimate, context: Context) -> Evidence:
        return VoteEvidence(rows, estimate, context, _DESIGN, self.group_weights, self.votes)

    def held_out_losses(self, probabilities: Floats, batch: Batch, estimate: Estimate) -> UnitLosses:
        """The squared distance from each row's consensus to the one that the probabilities predict, p·M."""
        assert estimate.targets is not None
        misses = probabilities - estimate.targets(batch)
        misses = np.where(Checked.of(batch).classes[:, None] >= 0, misses, misses @ estimate.extras[_BLUR])
        return UnitLosses(np.einsum("ic,ic->i", misses, misses), batch.row_weights)

    def baseline(self, estimate: Estimate) -> Baseline:
        majority = self.votes.checked.override(np.eye(len(self.classes))[self.votes.majority])
        return Baseline(Targets(majority), "taking the majority vote", "the sources err independently")

    def given_labels(self, batch: Batch) -> Ints:
        return self.votes.majority[batch.groups]

    def beliefs(self, probabilities: Floats, batch: Batch, estimate: Estimate) -> tuple[Floats, Floats]:
        before = np.maximum(probabilities, _LEAST_PROBABILITY)
        return before, normalised(before * self.votes.checked.override(estimate.extras[_LIKELIHOODS])[batch.groups])

    def reveals_noise(self, estimate: Estimate) -> bool:
        """Votes that disagree can still be weighed, even where their accuracy cannot be told."""
        return bool((self.votes.counts.sum(axis=1) > 1.5).any() or (self.votes.checked.audited >= 0).any())

    def opinions(self, batch: Batch, estimate: Estimate) -> tuple[Matrix, Floats]:
        likelihoods = estimate.extras[_LIKELIHOODS][batch.groups]
        return Matrix(likelihoods, self.votes.counts[batch.groups]), likelihoods

    def _objective(self, estimate: Estimate, rows: Rows) -> VoteLikelihood:
        by_group = np.asfortranarray(self.votes.checked.override(estimate.extras[_LIKELIHOODS]))
        return VoteLikelihood(
            by_group=by_group, class_prior=estimate.class_prior, default_l2=PRIOR_PRECISION / rows.weight
        )


@dataclass(frozen=True, kw_only=True)
class HeldOutVotes(RowSupervision):
    """Votes that judge a model. Their matrices come from the votes alone, so that they favour no model."""

    votes: Votes

    def estimate(self, rows: Rows, context: Context) -> Estimate:
        votes, weights = self.votes, self.group_weights
        if not is_verifiable(votes, weights):
            return Estimate.from_targets(rows, Targets(votes.shares))
        return _estimate(votes, LabelModel.from_votes(votes, weights), weights, rows)

    def design(self, estimate: Estimate) -> Design:
        return _DESIGN if estimate.extras else Design("The votes are taken as they are, with no allowance for errors.")

    def reference(self, scored: ScoredRows) -> Reference:
        labels = np.where(self.votes.checked.classes >= 0, self.votes.checked.classes, self.votes.majority)
        agreed = agreement(replace(scored.sample, groups=labels[scored.sample.groups]))
        if not is_verifiable(self.votes, self.group_weights):
            return Reference(agreement=agreed, warnings=(_UNVERIFIABLE,))
        return replace(super().reference(scored), agreement=agreed, warnings=(_RUNS_HIGH,))


def _estimate(votes: Votes, model: LabelModel, weights: Floats, rows: Rows) -> Estimate:
    sources = Sources.fitted(votes, model.expected)
    consensus = Consensus.of(votes, votes.checked.override(model.likelihoods), model.class_prior, weights)
    extras = {
        _LIKELIHOODS: model.likelihoods,
        _BLUR: consensus.blur,
        MATRICES: sources.matrices,
        ACCURACIES: sources.accuracies,
    }
    diagnostics = {
        "sources": len(votes.sources),
        "votes": round(votes.by_source(weights).sum()),
        "noise_identified": is_verifiable(votes, weights)
        or bool(weights[votes.checked.audited >= 0].sum() >= FEW_LABELS),
    }
    return replace(Estimate.from_targets(rows, Targets(consensus.targets)), extras=extras, diagnostics={**diagnostics})
