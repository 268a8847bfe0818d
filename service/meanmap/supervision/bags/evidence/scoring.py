"""Held-out totals are scored by their likelihood, with every bag at full weight."""

from collections.abc import Sequence

import numpy as np

from meanmap.core.links import contrast
from meanmap.core.matrix import Ints
from meanmap.optim.validation import UnitLosses
from meanmap.supervision.bags.bags import Bags
from meanmap.supervision.bags.likelihood import CountLikelihood
from meanmap.supervision.bags.sums import BagSums, numbering
from meanmap.supervision.bags.totals import Totals
from meanmap.supervision.scoring import LEAST_PROBABILITY, Forecast, PredictedTotals, Scorer


class BagScorer(Scorer):
    per = "bag"
    assumption = (
        "The log-loss is that of each bag's totals, with the bags assumed to be independent draws. "
        "A model can fit totals well and still be wrong about single rows."
    )

    def __init__(self, bags: Bags, every: Totals, keys: Sequence[str], order: Sequence[int]) -> None:
        """`every` and `keys` are by group. `order` gives the model's class for each column of the totals."""
        self._totals, self._places = bags.totals, numbering(bags.numbers)
        self._order: Ints = np.array(order)
        self._keys, self.constant = [keys[bag] for bag in bags.numbers], bags.totals.prior[np.argsort(order)]
        by_class = every.variances.any() and bags.drawn_by_class
        self._likelihood = CountLikelihood(every.drawn_by_class() if by_class else every, bags.numbers)

    def log_losses(self, forecast: Forecast) -> UnitLosses:
        link, order = forecast.link, self._order
        losses = self._likelihood(
            forecast.scores, lambda x: contrast(np.log(np.maximum(link(x.dense)[:, order], LEAST_PROBABILITY)))
        )
        return UnitLosses(losses.by_bag, np.ones(len(losses.by_bag)))

    def totals(self, forecast: Forecast) -> PredictedTotals:
        link, places, totals, columns = forecast.link, self._places, self._totals, np.argsort(self._order)
        predicted = forecast.scores.sum(lambda batch: BagSums.of(batch, link(batch.x.dense), places)).total()
        reported = totals.sizes[:, None] * totals.shares
        return PredictedTotals(predicted, reported[:, columns], totals.withheld[:, columns], self._keys)
