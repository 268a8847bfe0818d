"""From scores (m, k) to class probabilities (m, K). Serving needs these and nothing else of a loss."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import expit

from meanmap.core.matrix import Floats

Link: TypeAlias = Literal["logistic", "square", "matsushita"]

_SIGNS = np.array([-1.0, 1.0])


def softmax(scores: Floats) -> Floats:
    """The logistic link. A single score is the second class's, against zero for the first."""
    if scores.shape[1] == 1:
        both: Floats = expit(scores * _SIGNS)  # several times quicker than reducing over two columns
        return both
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares


def _against_the_rest(chances: Floats) -> Floats:
    if chances.shape[1] == 1:
        return np.hstack([1 - chances, chances])
    chances = np.where(chances.any(axis=1, keepdims=True), chances, 1.0)  # every class ruled out: none is favoured
    shares: Floats = chances / chances.sum(axis=1, keepdims=True)
    return shares


LINKS: dict[Link, Callable[[Floats], Floats]] = {
    "logistic": softmax,
    "square": lambda scores: _against_the_rest(np.clip((1 + scores) / 2, 0, 1)),
    "matsushita": lambda scores: _against_the_rest((1 + scores / np.hypot(1, scores)) / 2),
}
