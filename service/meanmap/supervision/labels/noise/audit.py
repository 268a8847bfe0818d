"""T counted from rows whose true class was checked. Assumes that which rows were checked had nothing to do with
whether their labels were right.

Each row of counts is smoothed towards the audit's overall error rate, spread evenly. The weight of that guess is the
one under which the counts are likeliest (a Dirichlet-multinomial), and at most two rows for each class.
"""

import numpy as np
from scipy.special import gammaln

from meanmap.core.matrix import Floats


def audited_transition(counts: Floats) -> Floats:
    """From counts (K, K) of [true, observed]. With no error among them it is the identity."""
    classes, error_rate = len(counts), 1 - np.trace(counts) / counts.sum()
    guess = np.where(np.eye(classes, dtype=bool), 1 - error_rate, error_rate / (classes - 1))
    checked, seen = counts.sum(axis=1), counts > 0

    def log_likelihood(weight: float) -> float:
        by_entry = gammaln(counts[seen] + weight * guess[seen]) - gammaln(weight * guess[seen])
        return float(by_entry.sum() - (gammaln(checked + weight) - gammaln(weight)).sum())

    weight = max(np.geomspace(1, 2 * classes, 6), key=log_likelihood)
    transition: Floats = (counts + weight * guess) / (checked + weight)[:, None]
    return transition
