"""Forward correction: the likelihood of the noisy labels (Patrini, Rozza, Menon, Nock and Qu, CVPR 2017).

loss = −log Σ_c p_c·T[c, observed]
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import Unit
from meanmap.core.links import contrast
from meanmap.core.matrix import Floats
from meanmap.core.rows import Rows
from meanmap.optim.objective import PRIOR_PRECISION
from meanmap.optim.validation import Validation
from meanmap.supervision.design import Along
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.row_likelihood import RowLikelihood


@dataclass(frozen=True, kw_only=True, eq=False)
class ForwardCorrection(RowLikelihood):
    channel: Channel

    @classmethod
    def of(cls, channel: Channel, rows: Rows, class_prior: Floats) -> Self:
        return cls(channel=channel, class_prior=class_prior, default_l2=PRIOR_PRECISION / rows.weight)

    @classmethod
    def validation(cls, channel: Channel, class_prior: Floats) -> Validation:
        return Validation(
            Unit.ROW, len(channel.labels), channel.brier, partial(cls.of, channel, class_prior=class_prior)
        )

    def likelihoods(self) -> Floats:
        return self.channel.likelihoods

    def row_hessian(self, scores: Floats, batch: Batch) -> Floats:
        """The Fisher information, which unlike the second derivative is never negative."""
        prior, transition = self._prior(scores), self.channel.transition
        through_noise = prior**2 * ((1 / np.maximum(prior @ transition, 1e-12)) @ transition.T**2 - 1)
        trusted = self.channel.trusted[batch.groups, None]
        return np.where(trusted, prior * (1 - prior), np.maximum(through_noise, 0))[:, -self.outputs :]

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
        oversampling = self.channel.oversampling
        return super()._prior(scores if oversampling is None else scores + contrast(np.log(oversampling)))
