"""What a count that is only known to be below a threshold is likely to be, before any model is fitted.

A class's count in a bag that covers n is taken as negative binomial, with mean n·π and shape a, cut off at the largest
count u that would be withheld. Its factorial moments are then, with F the distribution function,

    E[k] = n·π·F_{a+1}(u − 1)/F_a(u)          E[k(k − 1)] = (n·π)²·(1 + 1/a)·F_{a+2}(u − 2)/F_a(u)

Each class's π and a are matched to the moments of all its counts, with these in place of the withheld ones, in turns.
"""

import numpy as np
from scipy.special import betainc

from meanmap.core.matrix import Floats, Mask

_TURNS = 12  # the fit only starts from these counts, so they need not converge
_SHAPES = 0.2, 20  # from bags that differ widely to nearly Poisson; a larger shape underflows in very large bags


def expected_counts(counts: Floats, withheld: Mask, covered: Floats, largest: float) -> tuple[Floats, Floats]:
    """The counts, (G, K), with each withheld one replaced by its mean; and their variances, 0 for the others."""
    (bags, classes), means = np.nonzero(withheld), np.maximum(counts, 0)
    pairs = means * np.maximum(means - 1, 0)
    for _ in range(_TURNS):
        rates = np.maximum(means.sum(axis=0), 0.5) / covered.sum()
        excess = pairs.sum(axis=0) / (rates**2 * (covered @ covered)) - 1
        shape = 1 / np.clip(excess, 1 / _SHAPES[1], 1 / _SHAPES[0])[classes]
        mean = covered[bags] * rates[classes]
        whole, less_one, less_two = (
            betainc(shape + step, largest + 1 - step, shape / (shape + mean)) if largest >= step else 0 * mean
            for step in range(3)
        )
        means[withheld], pairs[withheld] = mean * less_one / whole, mean**2 * (1 + 1 / shape) * less_two / whole
    return np.where(withheld, means, counts), withheld * np.maximum(pairs + means - means**2, 0)


def with_sum(counts: Floats, most: Floats, sums: Floats) -> Floats:
    """Each bag's counts, (G, K), moved in step towards 0 or towards `most` until they have these sums, (G,)."""
    now = counts.sum(axis=1)
    gaps = np.where((sums < now)[:, None], -counts, most - counts)
    moved: Floats = counts + gaps * np.minimum(np.abs(sums - now) / (np.abs(gaps.sum(axis=1)) + 1e-300), 1)[:, None]
    return moved
