"""Forward correction: the likelihood of the noisy labels (Patrini, Rozza, Menon, Nock, Qu 2017).

    risk = −mean log Σ_c p_c(x)·T[c, observed],      ∂/∂z_c = p_c − P(true c | x, observed)

with p the softmax of the scores z, (m, k). It is not convex. With T = I it is the logistic loss.
"""

import numpy as np
from scipy.special import expit

from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Ints
from meanmap.learn.noise.channel import Channel
from meanmap.learn.risk import PointwiseRisk

PRECISION = 3.0  # of a Gaussian prior on each weight: a search for l2 starts from PRECISION / m
_WIDEST_GAP = 600.0  # between two scores, so that no probability underflows to zero


class ForwardRisk(PointwiseRisk):
    def __init__(self, channel: Channel) -> None:
        self._transition, self._trusted = channel.transition, channel.trusted
        self._likelihoods = np.ascontiguousarray(channel.likelihoods.T)  # (K, G)
        logs = np.zeros(len(channel.transition)) if channel.oversampling is None else np.log(channel.oversampling)
        self._offsets = logs[1:] - logs[0] if len(logs) == 2 else logs  # from the population's scores to the rows'

    def terms(self, scores: Floats, groups: Ints) -> tuple[float, Floats]:
        # Classes run along the first axis here, where numpy reduces over them several times faster.
        shares = self._probabilities(scores)
        joint = self._likelihoods.take(groups, axis=1)
        joint *= shares
        chances = joint.sum(axis=0)
        joint /= chances
        shares -= joint
        return -float(np.log(chances).sum()), shares[-scores.shape[1] :].T

    def curvature(self, scores: Floats, groups: Ints) -> Floats:
        """The Fisher information, which unlike the second derivative is never negative."""
        shares = softmax(scores + self._offsets)
        through_noise = shares**2 * ((1 / np.maximum(shares @ self._transition, 1e-12)) @ self._transition.T**2 - 1)
        information = np.where(self._trusted[groups, None], shares * (1 - shares), np.maximum(through_noise, 0))
        return information[:, -scores.shape[1] :]

    def _probabilities(self, scores: Floats) -> Floats:
        """(K, m)."""
        shares: Floats = np.add(scores.T, self._offsets[:, None], order="C")
        if len(shares) == 1:
            both: Floats = expit(np.clip(shares, -_WIDEST_GAP, _WIDEST_GAP) * [[-1], [1]])
            return both
        shares -= shares.max(axis=0)
        np.exp(np.maximum(shares, -_WIDEST_GAP, out=shares), out=shares)
        shares /= shares.sum(axis=0)
        return shares
