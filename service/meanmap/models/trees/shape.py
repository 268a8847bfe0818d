"""The size and pace of the trees, whose defaults follow from how much the supervision tells.

The squared gradient, over what clean labels would give, is the share of a clean label's information that a row has:
about 1/6 at flip rates of 0.2 and 0.4, and 1/32 in bags of 32. Less information calls for smaller trees. It also makes
the gradient small beside the Hessian of a clean label, which a higher learning rate makes up for.
"""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from meanmap.core.batch import Batch
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.core.spec import Spec
from meanmap.optim.objective import Objective

MOST_TREES = 60_000  # over all folds and classes; a row takes about a millisecond to pass through 30,000
_USUAL_ROUNDS = 400
# These were chosen on the magic and phoneme data, where accuracy hardly depended on them and the number of rounds did.
# A split at a random threshold gains little, so even clean labels need more than LightGBM's usual rate of 0.1.
_RATE, _LOWEST_RATE, _HIGHEST_RATE = 0.1, 0.3, 0.9
_LEAVES = range(12, 31)
_LEAF_ROWS = 20


class Shape(Spec):
    rounds: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """The most rounds of boosting: 400 by default, or fewer with many classes. It mostly stops sooner."""
    learning_rate: Annotated[float, Field(ge=1e-3, le=1)] | None = None
    """By default 0.3 for clean labels, and up to 0.9 for weaker supervision."""
    leaves: Annotated[int, Field(ge=2, le=256)] | None = None
    """The most in a tree: 12 to 31 by default, by how much the supervision tells."""
    leaf_rows: Annotated[int, Field(ge=1, le=10**9)] | None = None
    """About the fewest rows in a leaf; 20 by default."""

    @property
    def depth(self) -> int:
        """A row takes as many steps as the deepest tree has, so depth is what serving costs."""
        return max(math.ceil(math.log2(self.leaves or _LEAVES.stop)) + 1, 6)

    def resolved(self, information: float, rows: float, trees_per_round: int) -> Self:
        leaves = round(math.sqrt(information * rows) / 4)
        rate = min(max(_RATE / information ** (2 / 3), _LOWEST_RATE), _HIGHEST_RATE)
        defaults = {
            "rounds": min(self.rounds or _USUAL_ROUNDS, max(1, MOST_TREES // trees_per_round)),
            "learning_rate": self.learning_rate or round(rate, 2),
            "leaves": self.leaves or min(max(leaves, _LEAVES.start), _LEAVES.stop),
            "leaf_rows": self.leaf_rows or _LEAF_ROWS,
        }
        return self.model_copy(update=defaults)


def clean_hessian(scores: Floats, batch: Batch) -> Floats:
    probabilities = softmax(scores)[:, -scores.shape[1] :]
    return batch.weighted(probabilities * (1 - probabilities) + 1e-9)


def information_share(objective: Objective, scores: Floats, batch: Batch) -> float:
    """In (0, 1]."""
    gradient = objective.loss_and_gradient(scores, batch)[1]
    share = np.sum(gradient**2 / batch.row_weights[:, None]) / clean_hessian(scores, batch).sum()
    return float(np.clip(share, 1e-6, 1))
