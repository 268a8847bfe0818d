"""From scores (m, k) to class probabilities (m, K). Serving needs these and nothing else of a loss."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import expit

from meanmap.core.matrix import Floats, Ints

Link: TypeAlias = Literal["logistic", "square", "matsushita"]

_SIGNS = np.array([[-1.0], [1.0]])


def softmax(scores: Floats, widest_gap: float | None = None) -> Floats:
    """The logistic link. A single score is the second class's, against zero for the first.

    No score counts as further than `widest_gap` below the highest, so that no probability underflows.
    """
    if scores.shape[1] > 1:
        return _normalised(scores, widest_gap)[0]
    bounded = scores if widest_gap is None else np.clip(scores, -widest_gap, widest_gap)
    both: Floats = expit(bounded.T * _SIGNS).T  # several times quicker than reducing over two columns
    return both


def softmax_and_normaliser(scores: Floats, widest_gap: float | None = None) -> tuple[Floats, Floats]:
    """For a score per class: the probabilities (m, K), and log Σ exp(scores), (m,)."""
    probabilities, highest, totals = _normalised(scores, widest_gap)
    return probabilities, (highest + np.log(totals))[:, 0]


def decide(scores: Floats) -> Ints:
    """The index of each row's predicted class."""
    return (scores[:, 0] > 0).astype(np.int64) if scores.shape[1] == 1 else scores.argmax(axis=1)


def past_threshold(probabilities: Floats, threshold: float) -> Floats:
    """For two classes: scores (m, 1) that `decide` for the second wherever its probability is at least `threshold`."""
    scores: Floats = probabilities[:, 1:] - np.nextafter(threshold, 0)
    return scores


def contrast(by_class: Floats) -> Floats:
    """Reduce a last axis of two classes to the second minus the first; leave more classes as they are."""
    return by_class[..., 1:] - by_class[..., :1] if by_class.shape[-1] == 2 else by_class


def _normalised(scores: Floats, widest_gap: float | None) -> tuple[Floats, Floats, Floats]:
    highest = scores.max(axis=1, keepdims=True)
    odds = scores - highest
    if widest_gap is not None:
        np.maximum(odds, -widest_gap, out=odds)
    totals = np.exp(odds, out=odds).sum(axis=1, keepdims=True)
    odds /= totals
    return odds, highest, totals


def _against_the_rest(each: Floats) -> Floats:
    if each.shape[1] == 1:
        return np.hstack([1 - each, each])
    each = np.where(each.any(axis=1, keepdims=True), each, 1.0)  # every class ruled out: none is favoured
    probabilities: Floats = each / each.sum(axis=1, keepdims=True)
    return probabilities


LINKS: dict[Link, Callable[[Floats], Floats]] = {
    "logistic": softmax,
    "square": lambda scores: _against_the_rest(np.clip((1 + scores) / 2, 0, 1)),
    "matsushita": lambda scores: _against_the_rest((1 + scores / np.hypot(1, scores)) / 2),
}
