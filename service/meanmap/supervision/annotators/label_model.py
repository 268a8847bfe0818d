"""What the votes say of each row's class, by EM (Dawid and Skene 1979; Raykar et al. 2010).

    Q_ik ∝ p_k(x_i)·L_k(v_i),      L_k(v) = Π_j T_j[k, v_j] over the sources that voted

Assumes that, given the true class, the sources err independently of each other and of the features, and that they are
on the whole better than chance. Abstaining is no evidence.

A labelling rule always gives one answer, so its own T says nothing: it speaks by choosing its rows. There are two ways
to read that, and where rules cast many of the votes, L is the mean of both.

as a voter   It is an ordinary source of the same accuracy, with B_j for its matrix. The class that has the most rules
             would swallow the others, so p is first rescaled to classes of equal size.
by firing    It fires on each class at some rate, and its silence counts too. This keeps the class sizes that the votes
             suggest, which are wrong wherever one class has the broader rules.

The votes cannot tell which is right. On six sets of rules, each alone failed badly on some, and their mean on none.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.batch import Batch
from meanmap.core.folds import FOLDS
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.core.shares import normalised
from meanmap.supervision.annotators.sources import Sources
from meanmap.supervision.annotators.votes import Votes

Reading: TypeAlias = Callable[
    [Votes, Floats], Floats
]  # from the expected rows of each group and class to log L, (G, K)

_STEPS = 20  # by when the accuracies have settled to about a point
_STEPS_WITH_RULES = 4  # neither reading is the true model, so EM drifts if it is left to run
_MANY_BY_RULES = 0.1  # of the votes; fewer are mostly those of workers who happened to see one class
_FIRINGS_BEFOREHAND = 2.0  # rows of each class, on which a rule fires at its overall rate
_WIDEST_GAP = 50.0  # in log-likelihood between two classes, so that none is ruled out altogether


@dataclass(frozen=True)
class LabelModel:
    likelihoods: Floats  # L, (G, K), scaled to sum to 1. They ignore any check.
    expected: Floats  # (G, K), the rows of each group that are of each class

    @classmethod
    def first_guess(cls, votes: Votes, weights: Floats) -> Self:
        """`weights` are the rows in each group."""
        return cls(votes.first_guess, votes.first_guess * weights[:, None])

    @classmethod
    def from_votes(cls, votes: Votes, weights: Floats) -> "LabelModel":
        """With the class prior in place of p."""

        def e_step(model: LabelModel) -> Floats:
            return normalised(model.class_prior * votes.checked.override(model.likelihoods)) * weights[:, None]

        return cls.first_guess(votes, weights)._improved(votes, _by_matrices, e_step, _STEPS)

    @classmethod
    def with_classifier(cls, votes: Votes, predicted: Batch) -> "LabelModel":
        """`predicted` has each row's p in place of its features."""
        weights, rows = predicted.group_weights(len(votes)), np.arange(len(predicted))
        into_groups = csr_array((predicted.row_weights, (predicted.groups, rows)), (len(votes), len(rows)))

        def fitted(reading: Reading, p: Floats, steps: int) -> LabelModel:
            def e_step(model: LabelModel) -> Floats:
                return np.asarray(
                    into_groups @ normalised(p * votes.checked.override(model.likelihoods)[predicted.groups])
                )

            return cls.first_guess(votes, weights)._improved(votes, reading, e_step, steps)._blind(votes, reading)

        p = predicted.x.dense
        if not (share := share_of_rules(votes, weights)):
            return fitted(_by_matrices, p, _STEPS)
        as_voters = fitted(_as_voters, p / np.average(p, axis=0, weights=predicted.weights) ** share, _STEPS_WITH_RULES)
        by_firing = fitted(_by_firing, p, _STEPS_WITH_RULES)
        mean = replace(as_voters, expected=(as_voters.expected + by_firing.expected) / 2)
        with_sizes = normalised(by_firing.likelihoods * mean.class_prior**share)
        return replace(mean, likelihoods=(as_voters.likelihoods + with_sizes) / 2)

    @property
    def class_prior(self) -> Floats:
        """One more row of each class keeps it alive."""
        return normalised(self.expected.sum(axis=0) + 1)

    def _improved(
        self, votes: Votes, reading: Reading, e_step: Callable[["LabelModel"], Floats], steps: int
    ) -> "LabelModel":
        def m_step(expected: Floats) -> LabelModel:
            return LabelModel(softmax(reading(votes, expected), _WIDEST_GAP), expected)

        model = m_step(self.expected)
        for _ in range(steps):
            model = m_step(e_step(model))
        return model

    def _blind(self, votes: Votes, reading: Reading) -> Self:
        """A repair is judged by the audited rows, so their votes are weighed by matrices that have not seen them."""
        audited, likelihoods = np.flatnonzero(votes.checked.audited >= 0), self.likelihoods.copy()
        for held in (audited[fold::FOLDS] for fold in range(min(FOLDS, len(audited)))):
            others = self.expected.copy()
            others[held] *= 1e-9
            likelihoods[held] = softmax(reading(votes, others)[held], _WIDEST_GAP)
        return replace(self, likelihoods=likelihoods)


def share_of_rules(votes: Votes, weights: Floats) -> float:
    """Of all the votes, or 0 if it is too small to matter."""
    cast = votes.by_source(weights).sum(axis=1)
    share = float(cast[votes.rules].sum() / cast.sum())
    return share if share >= _MANY_BY_RULES else 0.0


def _by_matrices(votes: Votes, expected: Floats) -> Floats:
    return _summed(votes, np.log(Sources.fitted(votes, expected).matrices))


def _as_voters(votes: Votes, expected: Floats) -> Floats:
    sources = Sources.fitted(votes, expected)
    return _summed(votes, np.log(np.where(votes.rules[:, None, None], sources.priors, sources.matrices)))


def _by_firing(votes: Votes, expected: Floats) -> Floats:
    logs, sizes = np.log(Sources.fitted(votes, expected).matrices), expected.sum(axis=0)
    firings = votes.by_source(expected)[votes.rules].sum(axis=1)
    overall = (firings.sum(axis=1, keepdims=True) + 1) / (sizes.sum() + 2)
    rates = (firings + _FIRINGS_BEFOREHAND * overall) / (sizes + _FIRINGS_BEFOREHAND)
    logs[votes.rules] = np.log(rates / (1 - rates))[:, :, None]
    silence: Floats = np.log1p(-rates).sum(axis=0)
    return _summed(votes, logs) + silence


def _summed(votes: Votes, logs: Floats) -> Floats:
    """From a term for each source, true class and vote, (J, K, K), to their sum over each group's votes, (G, K)."""
    telling = np.where(votes.constant[:, None, None], 0, logs)
    return np.asarray(votes.counts @ telling.transpose(0, 2, 1).reshape(-1, votes.classes))
