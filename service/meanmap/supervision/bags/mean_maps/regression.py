"""Regression Mean Map: a row's probability of each class is linear in its features, in the same way in every bag.

    minimise Σ_j p_j (π_jc − β_c·b_j)² + λ‖β_c‖²,      λ = 10/(m·π̄(1 − π̄)),      t_ic = β_c·x_i

The intercept is not penalised. Bags may differ in any way that the features show, which the other mean maps forbid.
With more classes, π̄(1 − π̄) is half the probability that two rows differ in class. Noisy totals count for less.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from meanmap.core.gram import gram
from meanmap.core.matrix import Floats, Matrix
from meanmap.supervision.bags.totals import Totals

_PENALTY = 10
_NARROW = 500  # features, up to which a Gram matrix is quicker than conjugate gradients
_TOLERANCE = 1e-8
_MOST_ITERATIONS = 1000


def regression_coefficients(totals: Totals, means: Matrix) -> Floats:
    """β, (d, K). The rows' targets average to the prior, and each row's sum to 1."""
    prior, classes = totals.prior, totals.shares.shape[1]
    row_variance = (1 - prior @ prior) / 2
    reading_variance = totals.variances.mean(axis=1) * (classes - 1) / 2
    precisions = totals.sizes / (1 + reading_variance / (totals.sizes * row_variance))
    penalty = _PENALTY / (precisions.sum() * row_variance)
    weights = precisions / precisions.sum()

    def centred_products(values: Floats) -> Floats:  # centring the values spares centring the sparse means
        return means.weighted_sum(weights * (values - weights @ values))[:-1]

    def multiply(coefficients: Floats) -> Floats:
        product: Floats = centred_products(means @ np.append(coefficients, 0)) + penalty * coefficients
        return product

    rights = [centred_products(counts / totals.sizes) for counts in totals.readings.T[1:]]
    coefficients = np.zeros((means.width, classes))
    if means.width <= _NARROW:
        moments = gram(means, weights)
        covariance = moments[:-1, :-1] - np.outer(moments[-1, :-1], moments[-1, :-1])
        coefficients[:-1, 1:] = np.linalg.solve(covariance + penalty * np.eye(len(covariance)), np.column_stack(rights))
    else:
        system = LinearOperator((means.width - 1,) * 2, multiply, dtype=float)
        coefficients[:-1, 1:] = np.column_stack(
            [cg(system, b, rtol=_TOLERANCE, maxiter=_MOST_ITERATIONS)[0] for b in rights]
        )
    coefficients[:, 0] = -coefficients.sum(axis=1)
    coefficients[-1] = prior - means.weighted_sum(totals.weights) @ coefficients
    return coefficients
