"""A transition matrix T_j[true, voted] for each source j, by EM (Dawid and Skene 1979; Raykar et al. 2010).

    E   Q_ik ∝ p_k(x_i)·Π_j T_j[k, v_ij]                      over the sources that voted on row i
    M   N_j[k, v] = Σ Q_ik                                    over the rows where j voted v
        T_j = (N_j + 10·B_j) / (its row sums + 10)

B_j is the matrix of all the sources pooled, with its diagonal scaled to j's own odds of being right. A source with few
votes thus has one free number, and one with many has a whole matrix. A step takes time linear in the votes.

Assumes that, given the true class, the sources err independently of each other and of the features, and that they are
on the whole better than chance. Abstaining is no evidence.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.supervision.annotators.votes import USUALLY_RIGHT, Votes

# The priors' weights, in votes. They are round figures, under which ten votes start to outweigh the pool.
_VOTES_PER_ROW, _VOTES_PER_SOURCE = 10.0, 5.0
_TELLING_LIFT = np.log(2)  # a rule that doubles the odds of its class counts in full
_WIDEST_GAP = 50.0  # in log-likelihood between two classes, so that none is ruled out altogether


@dataclass(frozen=True)
class Sources:
    matrices: Floats  # (J, K, K), [source, true, voted]
    accuracies: Floats  # (J,), the share of its votes that are right
    likelihoods: Floats  # (G, K), of each group's votes under each true class, scaled to sum to 1
    class_prior: Floats  # (K,)

    @classmethod
    def fitted(cls, votes: Votes, rows: Floats) -> Self:
        """The M step, from the expected number of each group's rows that are of each class, (G, K)."""
        counts, right = votes.by_source(rows).transpose(0, 2, 1), np.eye(votes.classes, dtype=bool)
        pooled = _normalised(
            counts[~votes.constant].sum(axis=0) + votes.classes * USUALLY_RIGHT * right + 1 - USUALLY_RIGHT
        )
        cast, expected = counts.sum(axis=(1, 2)), counts.sum(axis=2) @ pooled.diagonal()
        usual = expected.sum() / cast.sum()

        def accuracy(hits: Floats) -> Floats:
            smoothed: Floats = (hits + _VOTES_PER_SOURCE * usual) / (cast + _VOTES_PER_SOURCE)
            return smoothed

        accuracies = accuracy(np.trace(counts, axis1=1, axis2=2))
        skill = _odds(accuracies) / _odds(accuracy(expected))
        priors = _normalised(pooled * np.where(right, skill[:, None, None], 1))
        matrices = _normalised(counts + _VOTES_PER_ROW * priors)

        evidence, rules = matrices.copy(), votes.one_sided
        class_prior = _normalised(rows.sum(axis=0) + 1)  # one more row of each class keeps it alive
        base_rates = class_prior[counts[rules].sum(axis=1).argmax(axis=1)]
        evidence[rules] = _of_rules(priors[rules], accuracies[rules], base_rates)
        logs = votes.counts @ np.log(evidence).transpose(0, 2, 1).reshape(-1, votes.classes)
        return cls(matrices, accuracies, softmax(logs, _WIDEST_GAP), class_prior)


def _of_rules(priors: Floats, accuracies: Floats, base_rates: Floats) -> Floats:
    """What stands in for the matrices of one-sided sources, whose own say only that they always give one answer.

    Such a source speaks by choosing its rows, and is taken for an ordinary one of the same accuracy. One that is right
    no more often than its class occurs has chosen blindly, and counts for nothing.
    """
    lift = np.log(_odds(accuracies) / _odds(base_rates))
    tempered: Floats = priors ** np.clip(lift / _TELLING_LIFT, 0, 1)[:, None, None]
    return tempered


def _odds(probabilities: Floats) -> Floats:
    return probabilities / (1 - probabilities)


def _normalised(counts: Floats) -> Floats:
    shares: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return shares
