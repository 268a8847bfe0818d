"""A network's loss on a batch: its total, and its slope in each score, (m, k). PyTorch takes it from there.

forward correction    −log Σ_c p_c·T[c, observed]          `noise.forward`
bags                  −log P(the bag's counts)             `bags.likelihood`
backward correction   −Σ_c t_c·log p_c, with t the row of T⁻¹ for its label (Patrini, Rozza, Menon, Nock, Qu 2017)

The last is unbiased but has no lower bound, as t has negative entries, so it depends on stopping early.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import log_softmax

from meanmap.core.matrix import Floats, Ints
from meanmap.learn.estimate import Targets

Terms: TypeAlias = Callable[[Floats, Ints], tuple[float, Floats]]  # from scores and groups


def backward_correction(targets: Targets) -> Terms:
    def terms(scores: Floats, groups: Ints) -> tuple[float, Floats]:
        outputs, wanted = scores.shape[1], targets.table[groups]
        logs = log_softmax(np.hstack([np.zeros_like(scores), scores]) if outputs == 1 else scores, axis=1)
        slopes = np.exp(logs) * wanted.sum(axis=1, keepdims=True) - wanted
        return -float(np.vdot(wanted, logs)), slopes[:, -outputs:]

    return terms
