"""Shares of counts, and how sure one is."""

import numpy as np
from scipy.special import ndtri

from meanmap.core.matrix import Floats


def normalised(counts: Floats) -> Floats:
    """So that the last axis adds up to 1."""
    shares: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return shares


def wilson_interval(share: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """95%, for a share of that many clean labels. A share of 0 or 1 has no spread, and still is not certain."""
    pull = ndtri(0.975) ** 2 / rows
    centre, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
