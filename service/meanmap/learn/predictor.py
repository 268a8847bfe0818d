"""A fitted function from encoded rows to scores, in numpy alone."""

from dataclasses import dataclass

import numpy as np

from meanmap.core.links import LINKS, Link
from meanmap.core.matrix import Floats, Ints, Matrix

_ACTIVATIONS_AT_ONCE = 2**19  # so that a wide network's hidden units stay small, however many rows are scored


@dataclass(frozen=True)
class Predictor:
    """Affine layers with a ReLU between each two. A linear model has one layer."""

    layers: tuple[Floats, ...]  # each (inputs + 1, outputs), with the bias last; the first is (d, ·), the last (·, k)
    link: Link | None

    def scores(self, x: Matrix) -> Floats:
        """(m, k)."""
        most_rows = max(1, _ACTIVATIONS_AT_ONCE // max(map(len, self.layers[1:]), default=1))
        if len(self.layers) > 1 and len(x) > most_rows:
            return np.vstack([self.scores(x[start : start + most_rows]) for start in range(0, len(x), most_rows)])
        scores = x @ self.layers[0]
        for layer in self.layers[1:]:
            scores = np.maximum(scores, 0) @ layer[:-1] + layer[-1]
        return scores

    def probabilities(self, scores: Floats) -> Floats | None:
        """(m, K), or None for a loss with no link."""
        return None if self.link is None else LINKS[self.link](scores)


def decide(scores: Floats) -> Ints:
    """The index of each row's predicted class."""
    return (scores[:, 0] > 0).astype(np.int64) if scores.shape[1] == 1 else scores.argmax(axis=1)
