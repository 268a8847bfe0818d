"""T by penalised likelihood, fitted together with the scores z (K, m) that it is read from:

    −Σ_i log (softmax(z_i)·T)[label_i]  −  Σ A∘log T  −  Σ_c α_c log π_c  +  Σ_c (T_cc − mean of the diagonal)² / (2σ²)

Where two classes overlap, the likelihood can hardly tell a soft boundary from a sharp one with noise. The last term
settles that by the other classes' noise rates. A holds a few pseudo-counts a class, mostly of correct labels.
α, on the mean probabilities π, keeps one of two such classes from swallowing the other and calling it noise.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.sparse import csr_array

from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Ints, Mask, Matrix
from meanmap.learn.gram import gram

_RIGHT_LABELS, _WRONG_LABELS = 5.0, 0.5  # A, a class
_ROWS_A_CLASS = 15.0  # α, but for a rare class no more than a third of its labels
_RATE_SPREAD = 0.04  # σ
_STRICTNESS = 1.5  # the evidence that a confusion needs, in units of log K
_LEAST_PROBABILITY = 1e-30


@dataclass(frozen=True)
class Refit:
    transition: Floats
    probabilities: Floats  # of the clean classes, (m, K)
    log_likelihood: float
    confusions: int  # the entries off the diagonal that have a value of their own


def refit(probabilities: Floats, labels: Ints, start: Floats) -> Refit:
    """T from out-of-fold clean-class probabilities (m, K) of any model, which are recalibrated along with it.

    A confusion keeps its own value only if it is stronger than chance would make one of K. The others in its row share
    one value, so even noise over many classes is not mistaken for a pattern.
    """
    scores = _Recalibrated(probabilities)
    free = _maximise(scores, labels, start, iterations=60)
    classes = len(start)
    tied = (_evidence(free, labels) < _STRICTNESS * np.log(classes) + 1) & ~np.eye(classes, dtype=bool)
    return _maximise(scores, labels, free.transition, tied, iterations=60)


def refit_with_weights(x: Matrix, labels: Ints, start: Floats, weights: Floats, precision: float) -> Floats:
    """T fitted at once with a linear model's weights (d, K), whose penalty is `precision`·‖W‖²/2.

    Taking turns creeps, as each has adapted to the other's error. But the fit sees its own labels, so it understates
    the noise: finish with `refit`.
    """
    return _maximise(_Linear(x, weights, precision), labels, start, iterations=100).transition


def clean_log_likelihood(probabilities: Floats, labels: Ints) -> float:
    """That of the labels if none is wrong, after the same recalibration as in `refit`."""
    scores, rows = _Recalibrated(probabilities), np.arange(len(labels))

    def objective(steps: Floats) -> tuple[float, Floats]:
        slopes = _shares(scores.at(steps))
        value = -np.log(slopes[labels, rows]).sum()
        slopes[labels, rows] -= 1
        return value, scores.penalty_and_gradient(steps, slopes)[1]

    return -float(minimize(objective, np.zeros(scores.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).fun)


class _Scores(ABC):
    """Scores (K, m) as a linear function of `size` steps, each scaled to about one standard error."""

    size: int

    @abstractmethod
    def at(self, steps: Floats) -> Floats: ...

    @abstractmethod
    def penalty_and_gradient(self, steps: Floats, slopes: Floats) -> tuple[float, Floats]:
        """The gradient is that of the penalty plus a loss with these derivatives in the scores."""


class _Recalibrated(_Scores):
    """One temperature, and an offset a class."""

    def __init__(self, probabilities: Floats) -> None:
        rows, classes = probabilities.shape
        self.logs = np.log(np.maximum(probabilities.T, _LEAST_PROBABILITY), order="C")
        self.scales = np.sqrt(np.r_[5, np.full(classes, 4 * classes)] / rows)
        self.size = 1 + classes

    def at(self, steps: Floats) -> Floats:
        changes = steps * self.scales
        scores: Floats = (1 + changes[0]) * self.logs + changes[1:, None]
        return scores

    def penalty_and_gradient(self, steps: Floats, slopes: Floats) -> tuple[float, Floats]:
        return 0.0, np.r_[np.vdot(slopes, self.logs), slopes.sum(axis=1)] * self.scales


class _Linear(_Scores):
    def __init__(self, x: Matrix, start: Floats, precision: float) -> None:
        self.x, self.start, self.size = x, start, start.size
        self.ridge = np.r_[np.full(x.width - 1, precision), 0][:, None]
        hessian = gram(x, np.full(len(x), 0.15 / start.shape[1])) + precision * np.eye(x.width)  # roughly
        self.whitener = solve_triangular(np.linalg.cholesky(hessian), np.eye(x.width), lower=True)

    def at(self, steps: Floats) -> Floats:
        return self.x.scores(self._weights(steps)).T

    def penalty_and_gradient(self, steps: Floats, slopes: Floats) -> tuple[float, Floats]:
        weights = self._weights(steps)
        gradient = self.whitener @ (self.x.weighted_sum(slopes.T) + self.ridge * weights)
        return float(np.vdot(weights, self.ridge * weights)) / 2, gradient.ravel()

    def _weights(self, steps: Floats) -> Floats:
        weights: Floats = self.start + self.whitener.T @ steps.reshape(self.start.shape)
        return weights


def _maximise(scores: _Scores, labels: Ints, start: Floats, tied: Mask | None = None, *, iterations: int) -> Refit:
    """The `tied` entries of a row of T share one value."""
    rows, classes = len(labels), len(start)
    ties = np.zeros_like(start, dtype=bool) if tied is None else tied
    one_hot = csr_array((np.ones(rows), labels, np.arange(rows + 1)), shape=(rows, classes))
    pseudo_counts = np.where(np.eye(classes, dtype=bool), _RIGHT_LABELS, _WRONG_LABELS / (classes - 1))
    pseudo_rows = np.minimum(_ROWS_A_CLASS, np.bincount(labels, minlength=classes) / 3)

    def tie(entries: Floats) -> Floats:
        means = (entries * ties).sum(axis=1, keepdims=True) / np.maximum(ties.sum(axis=1, keepdims=True), 1)
        return np.where(ties, means, entries)

    start = tie(0.98 * start + 0.02 / classes)
    scales = 1 / np.sqrt(start * rows / classes + pseudo_counts + 0.1)

    def unpack(steps: Floats) -> tuple[Floats, Floats]:
        logits = np.log(start) + steps[scores.size :].reshape(classes, classes) * scales
        return _shares(scores.at(steps[: scores.size])), np.maximum(softmax(logits), _LEAST_PROBABILITY)

    def objective(steps: Floats) -> tuple[float, Floats]:
        shares, transition = unpack(steps)
        posterior = shares * transition.take(labels, axis=1)
        chances = posterior.sum(axis=0)
        posterior /= chances
        sizes = shares.sum(axis=1)
        boosts = pseudo_rows / sizes
        slopes = shares * (1 + boosts @ shares - boosts[:, None]) - posterior
        penalty, by_scores = scores.penalty_and_gradient(steps[: scores.size], slopes)
        departures = transition.diagonal() - transition.diagonal().mean()
        value = penalty + departures @ departures / (2 * _RATE_SPREAD**2)
        value -= np.log(chances).sum() + np.vdot(pseudo_counts, np.log(transition)) + pseudo_rows @ np.log(sizes)
        pulls = posterior @ one_hot + pseudo_counts - np.diag(transition.diagonal() * departures / _RATE_SPREAD**2)
        by_logits = transition * pulls.sum(axis=1, keepdims=True) - pulls
        return value, np.concatenate([by_scores, tie(by_logits * scales).ravel()])

    options = {"maxiter": iterations, "ftol": 1e-6}
    found = minimize(objective, np.zeros(scores.size + classes**2), jac=True, method="L-BFGS-B", options=options)
    shares, transition = unpack(found.x)
    log_likelihood = float(np.log((shares * transition.take(labels, axis=1)).sum(axis=0)).sum())
    return Refit(transition, shares.T, log_likelihood, classes * (classes - 1) - int(ties.sum()))


def _evidence(fitted: Refit, labels: Ints) -> Floats:
    """The log-likelihood lost by lowering each confusion to the usual level in its row, (K, K)."""
    classes = len(fitted.transition)
    confusions = fitted.transition * (1 - np.eye(classes))
    usual = (confusions.sum(axis=1) - confusions.max(axis=1)) / max(classes - 2, 1)
    excess = np.maximum(confusions - usual[:, None], 0)
    chances = np.einsum("ic,ci->i", fitted.probabilities, fitted.transition.take(labels, axis=1))
    kept = 1 - fitted.probabilities * excess.T[labels] / chances[:, None]
    lost = np.zeros((classes, classes))
    np.add.at(lost, labels, -np.log(np.maximum(kept, 1e-9)))
    regained = excess * fitted.probabilities.sum(axis=0)[:, None]  # as the excess goes back to the right label
    evidence: Floats = lost.T - regained
    return evidence


def _shares(scores: Floats) -> Floats:
    """A softmax down the columns."""
    odds = np.exp(np.maximum(scores - scores.max(axis=0), -300))
    shares: Floats = odds / odds.sum(axis=0)
    return shares
