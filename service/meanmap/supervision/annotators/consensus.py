"""What the votes alone say of each row's class, and the unbiased targets that follow from it.

    q(v) ∝ π·L(v)                  the posterior, given the votes v
    M[k] = E[q | true class k]     which by Bayes' rule is Σ_i q_ik·q_i / Σ_i q_ik
    t(v) = q(v)·M⁻¹                so that E[t | true class k] is one-hot

The posterior itself is drawn towards π, and would shrink μ. M plays the part that T does for a single label.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.core.shares import normalised
from meanmap.supervision.annotators.votes import Votes

_SCALINGS = 20
_LEAST_SIGNAL = 0.02  # M's least eigenvalue, so that a class of which the votes say nothing does not blow μ up


@dataclass(frozen=True)
class Consensus:
    blur: Floats  # M, (K, K)
    targets: Floats  # (G, K)

    @classmethod
    def of(cls, votes: Votes, likelihoods: Floats, class_prior: Floats, weights: Floats) -> Self:
        """`weights` are the rows in each group."""
        # The likelihoods of rules leave out their silence, so each class's is known only up to a factor. It is the
        # one under which the posterior averages to the prior (Sinkhorn's iteration), and for other sources is about 1.
        factors = class_prior
        for _ in range(_SCALINGS):
            posterior = likelihoods * factors / (likelihoods @ factors)[:, None]
            factors = (
                factors * class_prior / np.maximum(np.average(posterior, axis=0, weights=weights), 1e-6 * class_prior)
            )
        unchecked, identity = weights * (votes.checked.classes < 0), np.eye(votes.classes)
        joint = posterior.T @ (posterior * unchecked[:, None]) + 1e-9 * identity
        blur = normalised(joint)
        blur += max(_LEAST_SIGNAL - np.linalg.eigvals(blur).real.min(), 0) * (identity - blur)
        return cls(blur, votes.checked.override(posterior @ np.linalg.inv(blur)))
