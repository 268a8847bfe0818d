"""How the true class of a row shows in its label.

A model's clean-class probabilities p (K,) predict the label through p·T, so P(label of group g | x) = p·likelihoods[g].
The rows of T⁻¹ are unbiased stand-ins for the one-hot true class (Natarajan et al. 2013), since T·T⁻¹ = I.
Assumes that a label depends on the true class alone, and not on the features.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meanmap.core.matrix import Floats, Ints, Mask


@dataclass(frozen=True)
class Channel:
    transition: Floats  # (K, K), [true, observed]
    labels: Ints  # (G,), the label of each group
    trusted: Mask  # (G,), the groups whose label is the true class
    # How much more often each class is drawn into the rows than the population holds it. None means 1.
    oversampling: Floats | None = None  # (K,)

    @classmethod
    def of(cls, transition: Floats, oversampling: Floats | None = None) -> "Channel":
        """Each observed label is a group, and none is trusted."""
        return cls(transition, np.arange(len(transition)), np.zeros(len(transition), dtype=bool), oversampling)

    @cached_property
    def likelihoods(self) -> Floats:
        """P(the group's label | true class), (G, K)."""
        return self._by_group(self.transition.T)

    @cached_property
    def targets(self) -> Floats:
        """Each group's unbiased stand-in for the one-hot true class, (G, K)."""
        return self._by_group(np.linalg.inv(self.transition).astype(np.float64))

    def brier(self, probabilities: Floats, groups: Ints) -> Floats:
        """The squared distance from each row's label to the distribution that is predicted for it, (m,)."""
        if self.oversampling is not None:
            probabilities = probabilities * self.oversampling / (probabilities @ self.oversampling)[:, None]
        misses = np.where(self.trusted[groups, None], probabilities, probabilities @ self.transition)
        misses[np.arange(len(groups)), self.labels[groups]] -= 1
        losses: Floats = np.einsum("ic,ic->i", misses, misses)
        return losses

    def _by_group(self, by_label: Floats) -> Floats:
        return np.where(self.trusted[:, None], np.eye(len(by_label))[self.labels], by_label[self.labels])
