"""The M step: a transition matrix T_j[true, voted] for each source j, given the posterior Q of each row's class.

    N_j[k, v] = Σ Q_ik over the rows where j voted v
    T_j = (N_j + 10·B_j) / (its row sums + 10)

B_j is the matrix of all the sources pooled, with its diagonal scaled to j's own odds of being right. A source with few
votes thus has one free number, and one with many has a whole matrix. It takes time linear in the votes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.core.shares import normalised
from meanmap.supervision.annotators.votes import USUALLY_RIGHT, Votes

# The priors' weights, in votes. They are round figures, under which ten votes start to outweigh the pool.
_VOTES_PER_ROW, _VOTES_PER_SOURCE = 10.0, 5.0


@dataclass(frozen=True)
class Sources:
    matrices: Floats  # T, (J, K, K), [source, true, voted]
    priors: Floats  # B, likewise
    accuracies: Floats  # (J,), the share of its votes that are right

    @classmethod
    def fitted(cls, votes: Votes, expected: Floats) -> Self:
        """From the expected number of each group's rows that are of each class, (G, K)."""
        counts, right = votes.by_source(expected).transpose(0, 2, 1), np.eye(votes.classes, dtype=bool)
        beforehand = votes.classes * USUALLY_RIGHT * right + 1 - USUALLY_RIGHT
        pooled = normalised(counts[~votes.constant].sum(axis=0) + beforehand)
        cast, right_if_usual = counts.sum(axis=(1, 2)), counts.sum(axis=2) @ pooled.diagonal()

        def odds(hits: Floats) -> Floats:
            accuracy = (hits + _VOTES_PER_SOURCE * right_if_usual.sum() / cast.sum()) / (cast + _VOTES_PER_SOURCE)
            return np.asarray(accuracy / (1 - accuracy))

        own = odds(np.trace(counts, axis1=1, axis2=2))
        priors = normalised(pooled * np.where(right, (own / odds(right_if_usual))[:, None, None], 1))
        return cls(normalised(counts + _VOTES_PER_ROW * priors), priors, own / (1 + own))
