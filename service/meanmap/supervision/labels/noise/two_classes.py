"""The noise between two classes, as a posterior mean. With s a row's out-of-fold score, standardised,

    P(labelled + | s) = floor + (ceiling − floor)·sigmoid(sharpness·(s − middle)),     floor = p₋, ceiling = 1 − p₊.

On a few hundred rows very different rates explain the labels about equally well, and the likeliest of them is a poor
guess. The mean over all of them is a good one. Rows are binned by score, so the cost does not grow with their number.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.special import expit, logsumexp, ndtr, ndtri

from meanmap.core.matrix import Floats
from meanmap.supervision.cross_fit import OutOfFold

_Ranges: TypeAlias = tuple[tuple[float, float], ...]

_BINS = 32
_POINTS = 11  # along each axis of the grid
_MOST_ZOOMS = 4
_USUAL_SHARPNESS, _SHARPNESS_SPREAD = np.log(3.0), 0.7  # of a log-normal prior
_CURVES = ((np.log(0.2), np.log(30.0)), (-3.5, 3.5))  # the ranges of log sharpness and of the middle
_MOST_RATE, _MOST_RATES = 0.75, 0.92  # each, and together
_ODDS_OF_NO_NOISE = 0.25  # beforehand: the user has said that the labels are noisy


@dataclass(frozen=True)
class _Bins:
    scores: Floats
    counts: Floats
    positives: Floats

    def log_posterior(self, log_sharpness: Floats, middle: Floats, floor: Floats, ceiling: Floats) -> Floats:
        """Leaving out the prior on the floor and the ceiling. The arguments broadcast together."""
        clean = expit(np.exp(log_sharpness)[..., None] * (self.scores - middle[..., None]))
        noisy = np.clip(floor[..., None] + (ceiling - floor)[..., None] * clean, 1e-12, 1 - 1e-12)
        log_likelihood = np.log(noisy) @ self.positives + np.log(1 - noisy) @ (self.counts - self.positives)
        share = np.minimum(clean @ self.counts / self.counts.sum(), 1)  # rounding can take it past
        balance = 2 * np.log(share * (1 - share) + 1e-300)
        density: Floats = log_likelihood + balance - ((log_sharpness - _USUAL_SHARPNESS) / _SHARPNESS_SPREAD) ** 2 / 2
        return density


def two_class_transition(predicted: OutOfFold) -> tuple[Floats, float]:
    """From a model of the labels as they are: T if there is noise, and the log odds that there is."""

    def rate_prior(negative: Floats, positive: Floats) -> Floats:
        return np.where(negative + positive < _MOST_RATES, np.log((1 - negative) * (1 - positive)), -np.inf)

    def noisy(bins: _Bins, log_sharpness: Floats, middle: Floats, negative: Floats, positive: Floats) -> Floats:
        return bins.log_posterior(log_sharpness, middle, negative, 1 - positive) + rate_prior(negative, positive)

    def clean(bins: _Bins, log_sharpness: Floats, middle: Floats) -> Floats:
        return bins.log_posterior(log_sharpness, middle, np.zeros(1), np.ones(1))

    scales, rates = _on_both_scales(predicted), ((0.0, _MOST_RATE),) * 2
    with_noise, (*_, negative, positive) = _average(noisy, scales, _CURVES + rates)
    log_odds = with_noise - _integrate(rate_prior, rates)[0] - _average(clean, scales, _CURVES)[0]
    return np.array([[1 - negative, negative], [positive, 1 - positive]]), float(log_odds - np.log(_ODDS_OF_NO_NOISE))


def hidden_positive_share(predicted: OutOfFold) -> float:
    """The share of positives among the rows labelled 0, if those labelled 1 are a random draw of positives."""
    labelled = np.average(predicted.labels, weights=predicted.weights)

    def log_posterior(bins: _Bins, log_sharpness: Floats, middle: Floats, share: Floats) -> Floats:
        return bins.log_posterior(log_sharpness, middle, np.zeros(1), labelled / (labelled + share * (1 - labelled)))

    return float(_average(log_posterior, _on_both_scales(predicted), (*_CURVES, (0.0, 1.0)))[1][-1])


def _on_both_scales(predicted: OutOfFold) -> tuple[_Bins, _Bins]:
    """The scores as they are, and by rank alone, under which a long tail does not pass for noise.

    Bins are narrower towards both ends, where the floor and the ceiling show.
    """
    logs, weights = np.log(np.maximum(predicted.probabilities, 1e-30)), predicted.weights
    scores = logs[:, 1] - logs[:, 0]
    scores -= np.average(scores, weights=weights)
    scores /= np.sqrt(np.average(scores**2, weights=weights)) or 1.0
    members = np.searchsorted(_lower_quantiles(scores, weights, ndtr(np.linspace(-2.8, 2.8, _BINS - 1))), scores)
    members = np.unique(members, return_inverse=True)[1]
    counts, positives, totals = (
        np.bincount(members, each).astype(np.float64)
        for each in (weights, weights * predicted.labels, weights * scores)
    )
    by_rank = ndtri((counts.cumsum() - counts / 2) / counts.sum())
    return _Bins(totals / counts, counts, positives), _Bins(by_rank, counts, positives)


def _lower_quantiles(values: Floats, weights: Floats, shares: Floats) -> Floats:
    """`np.quantile(method="lower")` of the values, each repeated as often as its weight."""
    order = np.argsort(values)
    places = np.searchsorted(weights[order].cumsum(), shares * (weights.sum() - 1), side="right")
    quantiles: Floats = values[order[np.minimum(places, len(order) - 1)]]
    return quantiles


def _average(log_density: Callable[..., Floats], scales: Sequence[_Bins], ranges: _Ranges) -> tuple[float, Floats]:
    """`_integrate` over every scale as well."""
    masses, means = zip(*(_integrate(partial(log_density, bins), ranges) for bins in scales), strict=True)
    total = float(logsumexp(masses))
    return total, np.exp(np.array(masses) - total) @ np.array(means)


def _integrate(log_density: Callable[..., Floats], ranges: _Ranges) -> tuple[float, Floats]:
    """The log of a density's mass within the ranges, and its mean, on a grid that closes in on where the mass is."""
    low, high = np.array(ranges).T
    for _ in range(_MOST_ZOOMS):
        cell = (high - low) / _POINTS
        axes = low[:, None] + cell[:, None] * (np.arange(_POINTS) + 0.5)
        logs = log_density(*np.meshgrid(*axes, indexing="ij", sparse=True)).ravel()
        points = np.stack(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1)
        # A narrow peak can fall between the points, so the best few stay in view however poor they are.
        near = points[:, logs >= min(logs.max() - 8, np.sort(logs)[-(2 ** len(axes))])]
        low, high = np.maximum(low, near.min(axis=1) - 1.5 * cell), np.minimum(high, near.max(axis=1) + 1.5 * cell)
        if (high - low > 0.7 * _POINTS * cell).all():
            break
    total = logsumexp(logs)
    return float(total + np.log(cell).sum()), points @ np.exp(logs - total)
