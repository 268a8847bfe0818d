"""The curves of an additive model: which features make up each, and what they add to the score."""

from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.features.columns import columns_of
from meanmap.features.encoder import Encoder
from meanmap.features.transformers.splines import SPLINES, Knots, Splines, spline_features

_POINTS = 49


@dataclass(frozen=True)
class CurvedNumber:
    name: str
    centre: float
    scale: float
    knots: Knots
    line: int  # the feature that is the standardised number itself
    splines: range

    @property
    def typical_values(self) -> Floats:
        """At evenly spaced ranks, so that a mean over these is about that over the training rows."""
        return np.interp(np.linspace(0, 1, _POINTS), np.linspace(0, 1, len(self.knots)), self.knots)

    def effects(self, values: Floats, theta: Floats) -> Floats:
        """What each of m values, in the uploaded units, adds to the scores, (m, k)."""
        positions, heights = spline_features(values, self.knots)
        effects: Floats = np.einsum("ib,ibk->ik", heights, theta[self.splines.start + positions])
        effects += np.outer((values - self.centre) / self.scale, theta[self.line])
        return effects


def curved_numbers(encoder: Encoder) -> list[CurvedNumber]:
    found = []
    for item, column in zip(encoder.inputs, columns_of(encoder), strict=False):
        if isinstance(item, Splines) and not encoder.only_crosses:
            places = [each for each in zip(*item.dense_units(), item.knots, column.dense, strict=True) if each[3]]
            starts = column.sparse[item.flags_missing :: SPLINES]
            found += [CurvedNumber(*own, range(at, at + SPLINES)) for own, at in zip(places, starts, strict=True)]
    return found
