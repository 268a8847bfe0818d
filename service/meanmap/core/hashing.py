"""Random draws that depend on a seed and an id alone, so that they are the same however the rows are split up."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Stream(IntEnum):
    """What a draw is for. Draws from different streams are independent, even under one seed.

    The numbers are fixed: changing one would change the model that a given seed leads to.
    """

    FOLDS = 1  # 0 is the seed itself, by which rows are sampled
    EVIDENCE = 2
    COUNTS = 3
    LABEL_AUDIT = 4
    HOLDOUT = 5
    EPOCHS = 6  # and every later number, one per epoch

    def seed(self, seed: int, offset: int = 0) -> int:
        """A request's seed is below 2³², so no two streams meet."""
        return seed + (self + offset) * 2**32


def split_mix(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


def hash_uniform(ids: NDArray[np.int64], seed: int) -> NDArray[np.float64]:
    """A uniform draw from [0, 1) for each id."""
    offset = np.uint64((seed * 0x632BE59BD9B4E019 + 1) % 2**64)
    mixed = split_mix((ids.astype(np.uint64) + offset) * np.uint64(0x9E3779B97F4A7C15))
    draws: NDArray[np.float64] = (mixed >> np.uint64(11)) / 2.0**53
    return draws
