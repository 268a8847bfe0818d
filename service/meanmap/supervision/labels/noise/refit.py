"""T by penalised likelihood, fitted together with the scores z (K, m) that it is read from:

    −Σ_i log (softmax(z_i)·T)[label_i]  −  Σ A∘log T  −  Σ_c α_c log π_c  +  Σ_c (T_cc − mean of the diagonal)² / (2σ²)

Where two classes overlap, the likelihood can hardly tell a soft boundary from a sharp one with noise. The last term
settles that by the other classes' noise rates. A holds a few pseudo-counts per class, mostly of correct labels.
α, on the mean probabilities π, keeps one of two such classes from swallowing the other and calling it noise.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize
from scipy.sparse import csr_array

from meanmap.core.batch import Batch
from meanmap.core.gram import gram
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.supervision.cross_fit import OutOfFold

_RIGHT_LABELS, _WRONG_LABELS = 5.0, 0.5  # A, per class
_ROWS_PER_CLASS = 15.0  # α, but for a rare class no more than a third of its labels
_RATE_SPREAD = 0.04  # σ
_STRICTNESS = 1.5  # the gain in log-likelihood that a confusion needs, in units of log K
_LEAST_PROBABILITY, _WIDEST_GAP = 1e-30, 300


@dataclass(frozen=True)
class Refit:
    transition: Floats
    probabilities: Floats  # of the clean classes, (m, K)
    log_likelihood: float
    confusions: int  # the entries off the diagonal that have a value of their own


def refit(predicted: OutOfFold, start: Floats) -> Refit:
    """T from out-of-fold clean-class probabilities of any model, which are recalibrated along with it.

    A confusion keeps its own value only if it is stronger than chance would make one of K. The others in its row share
    one value, so even noise over many classes is not mistaken for a pattern.
    """
    scores, labels, weights = _Recalibrated(predicted), predicted.labels, predicted.weights
    free = _maximise(scores, labels, weights, start, iterations=60)
    classes = len(start)
    tied = (_confusion_gains(free, labels, weights) < _STRICTNESS * np.log(classes) + 1) & ~np.eye(classes, dtype=bool)
    return _maximise(scores, labels, weights, free.transition, tied, iterations=60)


def refit_with_theta(batch: Batch, start: Floats, theta: Floats, precision: float) -> Floats:
    """T fitted at once with a linear model's θ, (d, K), whose penalty is `precision`·‖θ‖²/2.

    Taking turns creeps, as each has adapted to the other's error. But the fit sees its own labels, so it understates
    the noise: finish with `refit`.
    """
    scores = _Linear(batch, theta, precision)
    return _maximise(scores, batch.groups, batch.row_weights, start, iterations=100).transition


def clean_log_likelihood(predicted: OutOfFold) -> float:
    """That of the labels if none is wrong, after the same recalibration as in `refit`."""
    scores, labels, weights = _Recalibrated(predicted), predicted.labels, predicted.weights
    rows = np.arange(len(labels))

    def objective(steps: Floats) -> tuple[float, Floats]:
        score_gradient = _softmax_down(scores.at(steps))
        value = -(weights * np.log(score_gradient[labels, rows])).sum()
        score_gradient[labels, rows] -= 1
        return value, scores.penalty_and_gradient(steps, score_gradient * weights)[1]

    return -float(minimize(objective, np.zeros(scores.size), jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).fun)


class _Scores(ABC):
    """Scores (K, m) as a linear function of `size` steps, each scaled to about one standard error."""

    size: int

    @abstractmethod
    def at(self, steps: Floats) -> Floats: ...

    @abstractmethod
    def penalty_and_gradient(self, steps: Floats, score_gradient: Floats) -> tuple[float, Floats]:
        """The gradient is that of the penalty plus a loss with these derivatives in the scores."""


class _Recalibrated(_Scores):
    """One temperature, and an offset per class."""

    def __init__(self, predicted: OutOfFold) -> None:
        rows, classes = predicted.weights.sum(), predicted.probabilities.shape[1]
        self.logs = np.log(np.maximum(predicted.probabilities.T, _LEAST_PROBABILITY), order="C")
        self.scales = np.sqrt(np.r_[5, np.full(classes, 4 * classes)] / rows)
        self.size = 1 + classes

    def at(self, steps: Floats) -> Floats:
        changes = steps * self.scales
        scores: Floats = (1 + changes[0]) * self.logs + changes[1:, None]
        return scores

    def penalty_and_gradient(self, steps: Floats, score_gradient: Floats) -> tuple[float, Floats]:
        return 0.0, np.r_[np.vdot(score_gradient, self.logs), score_gradient.sum(axis=1)] * self.scales


class _Linear(_Scores):
    def __init__(self, batch: Batch, start: Floats, precision: float) -> None:
        x = self.x = batch.x
        self.start, self.size = start, start.size
        self.ridge = np.r_[np.full(x.width - 1, precision), 0][:, None]
        hessian = gram(x, batch.row_weights * (0.15 / start.shape[1])) + precision * np.eye(x.width)  # roughly
        self.whitener = solve_triangular(np.linalg.cholesky(hessian), np.eye(x.width), lower=True)

    def at(self, steps: Floats) -> Floats:
        return self.x.scores(self._theta(steps)).T

    def penalty_and_gradient(self, steps: Floats, score_gradient: Floats) -> tuple[float, Floats]:
        theta = self._theta(steps)
        gradient = self.whitener @ (self.x.weighted_sum(score_gradient.T) + self.ridge * theta)
        return float(np.vdot(theta, self.ridge * theta)) / 2, gradient.ravel()

    def _theta(self, steps: Floats) -> Floats:
        theta: Floats = self.start + self.whitener.T @ steps.reshape(self.start.shape)
        return theta


def _maximise(
    scores: _Scores, labels: Ints, weights: Floats, start: Floats, tied: Mask | None = None, *, iterations: int
) -> Refit:
    """The `tied` entries of a row of T share one value."""
    rows, classes = weights.sum(), len(start)
    ties = np.zeros_like(start, dtype=bool) if tied is None else tied
    one_hot = csr_array((weights, labels, np.arange(len(labels) + 1)), shape=(len(labels), classes))
    pseudo_counts = np.where(np.eye(classes, dtype=bool), _RIGHT_LABELS, _WRONG_LABELS / (classes - 1))
    pseudo_rows = np.minimum(_ROWS_PER_CLASS, np.bincount(labels, weights, classes) / 3)

    def tie(entries: Floats) -> Floats:
        means = (entries * ties).sum(axis=1, keepdims=True) / np.maximum(ties.sum(axis=1, keepdims=True), 1)
        return np.where(ties, means, entries)

    start = tie(0.98 * start + 0.02 / classes)
    scales = 1 / np.sqrt(start * rows / classes + pseudo_counts + 0.1)

    def unpack(steps: Floats) -> tuple[Floats, Floats]:
        logits = np.log(start) + steps[scores.size :].reshape(classes, classes) * scales
        return _softmax_down(scores.at(steps[: scores.size])), np.maximum(softmax(logits), _LEAST_PROBABILITY)

    def objective(steps: Floats) -> tuple[float, Floats]:
        shares, transition = unpack(steps)
        posterior = shares * transition.take(labels, axis=1)
        likelihoods = posterior.sum(axis=0)
        posterior /= likelihoods
        sizes = shares @ weights
        boosts = pseudo_rows / sizes
        score_gradient = (shares * (1 + boosts @ shares - boosts[:, None]) - posterior) * weights
        penalty, by_scores = scores.penalty_and_gradient(steps[: scores.size], score_gradient)
        departures = transition.diagonal() - transition.diagonal().mean()
        value = penalty + departures @ departures / (2 * _RATE_SPREAD**2)
        value -= weights @ np.log(likelihoods)
        value -= np.vdot(pseudo_counts, np.log(transition)) + pseudo_rows @ np.log(sizes)
        pulls = posterior @ one_hot + pseudo_counts - np.diag(transition.diagonal() * departures / _RATE_SPREAD**2)
        by_logits = transition * pulls.sum(axis=1, keepdims=True) - pulls
        return value, np.concatenate([by_scores, tie(by_logits * scales).ravel()])

    options = {"maxiter": iterations, "ftol": 1e-6}
    found = minimize(objective, np.zeros(scores.size + classes**2), jac=True, method="L-BFGS-B", options=options)
    shares, transition = unpack(found.x)
    log_likelihood = float(weights @ np.log((shares * transition.take(labels, axis=1)).sum(axis=0)))
    return Refit(transition, shares.T, log_likelihood, classes * (classes - 1) - int(ties.sum()))


def _confusion_gains(fitted: Refit, labels: Ints, weights: Floats) -> Floats:
    """The log-likelihood lost by lowering each confusion to the usual level in its row, (K, K)."""
    classes = len(fitted.transition)
    confusions = fitted.transition * (1 - np.eye(classes))
    usual = (confusions.sum(axis=1) - confusions.max(axis=1)) / max(classes - 2, 1)
    excess = np.maximum(confusions - usual[:, None], 0)
    likelihoods = np.einsum("ic,ci->i", fitted.probabilities, fitted.transition.take(labels, axis=1))
    kept = 1 - fitted.probabilities * excess.T[labels] / likelihoods[:, None]
    lost = np.zeros((classes, classes))
    np.add.at(lost, labels, -np.log(np.maximum(kept, 1e-9)) * weights[:, None])
    regained = excess * (weights @ fitted.probabilities)[:, None]  # as the excess goes back to the right label
    gains: Floats = lost.T - regained
    return gains


def _softmax_down(scores: Floats) -> Floats:
    return softmax(scores.T, _WIDEST_GAP).T
