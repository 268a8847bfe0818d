"""How the true class of a row shows in its label.

A model's clean-class probabilities p (K,) predict the label through p·T, so P(label of group g | x) = p·likelihoods[g].
The rows of T⁻¹ are unbiased stand-ins for the one-hot true class (Natarajan et al. 2013), since T·T⁻¹ = I.
Assumes that a label depends on the true class alone, and not on the features.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.optim.validation import UnitLosses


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

    def among_rows(self, probabilities: Floats) -> Floats:
        """Restate the population's class probabilities, (m, K), for rows that were drawn with more of some class."""
        if self.oversampling is None:
            return probabilities
        return probabilities * self.oversampling / (probabilities @ self.oversampling)[:, None]

    def brier(self, probabilities: Floats, batch: Batch) -> UnitLosses:
        """The squared distance from each row's label to the distribution that is predicted for it."""
        probabilities, groups = self.among_rows(probabilities), batch.groups
        misses = np.where(self.trusted[groups, None], probabilities, probabilities @ self.transition)
        misses[np.arange(len(groups)), self.labels[groups]] -= 1
        return UnitLosses(np.einsum("ic,ic->i", misses, misses), batch.row_weights)

    def _by_group(self, by_label: Floats) -> Floats:
        return np.where(self.trusted[:, None], np.eye(len(by_label))[self.labels], by_label[self.labels])
