"""The model's share of each class in a sample of its training bags, beside the share that was reported."""

from dataclasses import dataclass

import numpy as np

from meanmap.learn.bags.sums import BagSums
from meanmap.learn.evidence.case import Case
from meanmap.learn.evidence.withholding import finite
from meanmap.learn.predictor import Predictor, decide
from meanmap.learn.rows import Block, lottery
from meanmap.learn.supervision.proportions import BagSignal

MOST_BAGS, _MOST_SHARES = 500, 20_000


@dataclass(frozen=True)
class BagFit:
    bags: int  # in all
    keys: list[str]
    sizes: list[int]
    reported: list[list[float]]  # a list a bag, a share a class
    predicted: list[list[float]]  # the mean probability, or with none the share of rows given each class


def bag_fit(case: Case, predictor: Predictor) -> BagFit:
    signal = case.signal
    assert isinstance(signal, BagSignal)
    bags, classes = signal.shares.shape
    shown = np.sort(np.argsort(lottery(np.arange(bags), case.context.seed))[: min(MOST_BAGS, _MOST_SHARES // classes)])
    place = np.full(bags, -1)
    place[shown] = np.arange(len(shown))

    def one_block(block: Block) -> BagSums:
        if not (chosen := place[block.groups] >= 0).all():
            block = block[chosen]
        scores = predictor.scores(block.x)
        chances = predictor.probabilities(scores)
        return BagSums(np.eye(classes)[decide(scores)] if chances is None else chances, place[block.groups], len(shown))

    sizes = signal.sizes[shown]
    predicted = case.rows.sum(one_block).total() / sizes[:, None]
    keys = [signal.keys[bag] for bag in shown]
    return BagFit(bags, keys, sizes.astype(int).tolist(), signal.shares[shown].tolist(), finite(predicted).tolist())
