"""The model's share of each class in a sample of its training bags, beside the share that was reported."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.hashing import hash_uniform
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.withholding import finite
from meanmap.supervision.bags.bags import Bags
from meanmap.supervision.bags.sums import BagSums

MOST_BAGS, _MOST_SHARES = 500, 20_000


@dataclass(frozen=True)
class BagFit:
    bags: int  # in all
    keys: list[str]
    sizes: list[int]
    reported: list[list[float]]  # a list per bag, with a share per class
    predicted: list[list[float]]
    withheld: int = 0  # of these bags, how many have a withheld count, and so an estimate among their reported shares


def fit_to_totals(bags: Bags, keys: Sequence[str], probabilities: Callable[[Matrix], Floats]) -> BagFit:
    count, classes = bags.totals.shares.shape
    shown = np.sort(np.argsort(hash_uniform(np.arange(count), bags.seed))[: min(MOST_BAGS, _MOST_SHARES // classes)])
    place = np.full(count, -1)
    place[shown] = np.arange(len(shown))

    def one_batch(batch: Batch) -> BagSums:
        if not (chosen := place[batch.groups] >= 0).all():
            batch = batch[chosen]
        return BagSums(batch.weighted(probabilities(batch.x)), place[batch.groups], len(shown))

    totals = bags.totals[shown]
    predicted = finite(bags.rows.sum(one_batch).total() / totals.sizes[:, None])
    sizes = np.ceil(totals.sizes - 1e-9).astype(int).tolist()
    names, withheld = [keys[bag] for bag in shown], int(totals.censored_bags.sum())
    return BagFit(count, names, sizes, totals.shares.tolist(), predicted.tolist(), withheld)
