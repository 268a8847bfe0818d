"""Held-out labels are scored as they were observed: a model's probabilities p predict them through p·T."""

from collections.abc import Callable

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.supervision.labels.channel import Channel
from meanmap.supervision.scoring import Forecast, RowScorer


class LabelScorer(RowScorer):
    def __init__(self, channel_for: Callable[[Forecast], Channel], class_prior: Floats, assumption: str) -> None:
        """The groups are the labels. The channel may depend on the model, where the supervision leaves it open."""
        super().__init__(np.eye(len(class_prior)), class_prior, assumption)
        self._channel_for = channel_for

    def as_observed(self, forecast: Forecast) -> Callable[[Floats], Floats]:
        channel, link = self._channel_for(forecast), forecast.link
        if np.array_equal(channel.transition, self.table) and channel.oversampling is None:
            return link  # with many classes, the product with T would be most of the work
        return lambda scores: channel.among_rows(link(scores)) @ channel.transition
