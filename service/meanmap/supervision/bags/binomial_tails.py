"""Tail probabilities of a sum of unequal Bernoulli draws, from the binomial with the same mean and variance.

A sum with V = Σ q(1 − q) and Q = Σ q² has the mean M = V + Q. Its binomial has p = Q/M and n = M/p, which need not be
whole. Noise of variance v counts as 4v more draws at q = 1/2, less their mean: it adds v to both V and Q.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import betainc, betaln, expit, log_expit

from meanmap.core.matrix import Floats

_UNDERFLOW = 1e-250
_TINY = 1e-12
_STEP = 1e-4  # its square is the relative error of a derivative


def log_below(log_mean: Floats, log_rest: Floats, ceilings: Floats, noise: Floats) -> Floats:
    """log P(count + noise < ceiling), for a binomial count with this mean out of mean + rest draws."""
    mean, share = np.exp(log_mean), expit(log_mean - log_rest)
    variances, squares = mean * expit(log_rest - log_mean) + noise, mean * np.maximum(share, _TINY) + noise
    edges, draws = ceilings + 2 * noise, (variances + squares) ** 2 / squares
    return _log_beta(np.maximum(draws - edges + 0.5, _TINY), edges + 0.5, np.log(variances / squares))


def log_tail_factor(shifts: Floats, log_variances: Floats, log_squares: Floats, sides: Floats) -> Floats:
    """The log of a tail's probability over its Chernoff bound, where `shifts` move the mean to the tail's edge.

    V and Q are those after the shift, noise included. `sides` is −1 for the lower tail, and 1 for the upper.
    """
    mean, logit = np.exp(log_variances) + np.exp(log_squares), log_squares - log_variances
    misses = mean * np.exp(-logit)
    bound = mean * (log_expit(logit - shifts) - log_expit(logit)) + misses * (
        log_expit(shifts - logit) - log_expit(-logit)
    )
    near, far = np.where(sides > 0, mean, misses), np.where(sides > 0, misses, mean)
    factor: Floats = _log_beta(near + 0.5, far + 0.5, sides * (logit - shifts)) - bound
    return factor


def derivatives(function: Callable[..., Floats], *at: Floats) -> list[Floats]:
    """In each argument, by central differences: the incomplete beta function has no closed form for two of its own."""

    def moved(which: int, step: float) -> Floats:
        return function(*at[:which], at[which] + step, *at[which + 1 :])

    return [(moved(which, _STEP) - moved(which, -_STEP)) / (2 * _STEP) for which in range(len(at))]


def _log_beta(a: Floats, b: Floats, logit: Floats) -> Floats:
    """log I_x(a, b). Where that underflows, the first term of its continued fraction is within 0.1% of it."""
    x = expit(logit)
    values = betainc(a, b, x)
    logs: Floats = np.log(np.maximum(values, _UNDERFLOW))
    if (far := values < _UNDERFLOW).any():
        a, b, x, logit = a[far], b[far], x[far], logit[far]
        logs[far] = a * log_expit(logit) + b * log_expit(-logit) - betaln(a, b) - np.log(a - a * (a + b) * x / (a + 1))
    return logs
