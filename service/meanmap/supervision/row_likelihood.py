"""The likelihood of what was seen of each row, whose true class is hidden.

    loss = −log Σ_c p_c·L[c],      ∂/∂z_c = p_c − P(true c | x, what was seen)

with p the softmax of the row's scores z, and L[c] the probability of what was seen if the true class is c. It is not
convex. With a one-hot L it is the logistic loss.
"""

from abc import abstractmethod

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.optim.curvature import Curvature
from meanmap.optim.objective import RowObjective

_WIDEST_GAP = 600.0  # between two scores, so that no probability underflows to zero


class RowLikelihood(RowObjective):
    is_likelihood = True

    @abstractmethod
    def likelihoods(self) -> Floats:
        """L for each group, (G, K). Each row may have any scale."""

    def row_loss_and_gradient(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats]:
        prior, posterior, evidence = self._bayes(scores, batch)
        prior -= posterior
        return -np.log(evidence), prior[:, -self.outputs :]

    def row_curvature(self, scores: Floats, batch: Batch) -> Curvature:
        """The covariance of the true class before anything is seen, less the same after (Louis 1982)."""
        prior, posterior = (each[:, -self.outputs :] for each in self._bayes(scores, batch)[:2])
        return Curvature.of_probabilities(prior) - Curvature.of_probabilities(posterior)

    def _prior(self, scores: Floats) -> Floats:
        """Column-major, where numpy reduces over a few classes several times faster."""
        return softmax(np.asfortranarray(scores), _WIDEST_GAP)

    def _bayes(self, scores: Floats, batch: Batch) -> tuple[Floats, Floats, Floats]:
        """The true class's probabilities before and after, (m, K), and the probability of what was seen, (m,)."""
        prior, posterior = self._prior(scores), self.likelihoods().T.take(batch.groups, axis=1).T
        posterior *= prior
        evidence = posterior.sum(axis=1)
        posterior /= evidence[:, None]
        return prior, posterior, evidence
