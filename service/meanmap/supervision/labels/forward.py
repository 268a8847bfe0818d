"""Forward correction: the likelihood of the noisy labels (Patrini, Rozza, Menon, Nock and Qu, CVPR 2017).

    loss = −log Σ_c p_c·T[c, observed],      ∂/∂z_c = p_c − P(true c | x, observed)

with p the softmax of a row's scores z. It is not convex. With T = I it is the logistic loss.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.links import contrast, softmax
from meanmap.core.matrix import Floats
from meanmap.core.rows import Rows
from meanmap.optim.curvature import Curvature
from meanmap.optim.objective import PRIOR_PRECISION, RowObjective
from meanmap.supervision.design import Along
from meanmap.supervision.labels.channel import Channel

_WIDEST_GAP = 600.0  # between two scores, so that no probability underflows to zero


@dataclass(frozen=True, kw_only=True, eq=False)
class ForwardCorrection(RowObjective):
    channel: Channel

    is_likelihood = True

    @classmethod
    def of(cls, channel: Channel, rows: Rows, class_prior: Floats) -> Self:
        return cls(channel=channel, class_prior=class_prior, default_l2=PRIOR_PRECISION / rows.weight)

    def row_loss_and_gradient(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
        prior, posterior, evidence = self._bayes(scores, batch)
        prior -= posterior
        return -np.log(evidence), prior[:, -self.outputs :]

    def row_hessian(self, scores: Floats, batch: Batch) -> Floats:
        """The Fisher information, which unlike the second derivative is never negative."""
        prior, transition = self._prior(scores), self.channel.transition
        through_noise = prior**2 * ((1 / np.maximum(prior @ transition, 1e-12)) @ transition.T**2 - 1)
        trusted = self.channel.trusted[batch.groups, None]
        return np.where(trusted, prior * (1 - prior), np.maximum(through_noise, 0))[:, -self.outputs :]

    def row_curvature(self, scores: Floats, batch: Batch) -> Curvature:
        """The covariance of the true class before its label is seen, less the same after (Louis 1982)."""
        prior, posterior = (each[:, -self.outputs :] for each in self._bayes(scores, batch)[:2])
        return Curvature.of_probabilities(prior) - Curvature.of_probabilities(posterior)

    def gradient_along(self, x: Floats, scores: Floats, batch: Batch, shares: Floats) -> Along:
        """How Σ shares·gradient in θ moves with T, for the batch's dense rows `x`."""
        channel, (prior, posterior, evidence) = self.channel, self._bayes(scores, batch)
        ratios = prior * (shares / np.maximum(evidence, 1e-300))[:, None]

        def along(change: Floats) -> Floats:
            by_group = np.where(channel.trusted[:, None], 0, change.T[channel.labels])
            moved = np.flatnonzero(by_group.any(axis=0))  # mostly one true class
            direct = ratios[:, moved] * by_group[:, moved][batch.groups]
            gradient: Floats = x.T @ (posterior * direct.sum(axis=1, keepdims=True))
            gradient[:, moved] -= x.T @ direct
            return gradient[:, -self.outputs :]

        return along

    def _prior(self, scores: Floats) -> Floats:
        """Column-major, where numpy reduces over a few classes several times faster."""
        oversampling = self.channel.oversampling
        among_rows = scores if oversampling is None else scores + contrast(np.log(oversampling))
        return softmax(np.asfortranarray(among_rows), _WIDEST_GAP)

    def _bayes(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats, Floats]:
        """The true class's probabilities before and after the label is seen, (m, K), and the label's, (m,)."""
        prior, posterior = self._prior(scores), self.channel.likelihoods.T.take(batch.groups, axis=1).T
        posterior *= prior
        evidence = posterior.sum(axis=1)
        posterior /= evidence[:, None]
        return prior, posterior, evidence
