"""The losses of some bags with their gradient, and how those of several sets of bags are put together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.rows import Rows

Gradient: TypeAlias = Callable[[Floats, Ints], Floats]  # from rows' scores and bags to ∂NLL/∂z at weight 1, (m, k)


@dataclass(frozen=True)
class BagLosses:
    by_bag: Floats  # (G,)
    gradient: Gradient  # holds a few numbers per bag, and nothing of the rows


# Which bags a term covers, (G,), and its losses from the scores of those bags alone, numbered from 0.
Term: TypeAlias = tuple[Mask, Callable[[Rows], BagLosses]]


def sum_of_terms(terms: Sequence[Term], count: int, scores: Rows) -> BagLosses:
    """A bag that no term covers has no loss."""
    if len(terms) == 1 and terms[0][0].all():
        return terms[0][1](scores)
    by_bag, gradients = np.zeros(count), []
    for covered, term in terms:
        places = np.where(covered, np.cumsum(covered) - 1, -1)
        losses = term(scores if covered.all() else _renumbered(scores, places))
        by_bag[covered] += losses.by_bag
        gradients.append((places, losses.gradient))

    def gradient(z: Floats, groups: Ints) -> Floats:
        total = np.zeros_like(z)
        for places, of_term in gradients:
            own = places[groups]
            chosen = np.flatnonzero(own >= 0)
            total[chosen] += of_term(z[chosen], own[chosen])
        return total

    return BagLosses(by_bag, gradient)


def _renumbered(scores: Rows, places: Ints) -> Rows:
    def one_batch(batch: Batch) -> Batch:
        own = places[batch.groups]
        return replace(batch, groups=own)[np.flatnonzero(own >= 0)]

    return scores.keep(one_batch)
