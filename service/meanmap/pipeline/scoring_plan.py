"""A linear model of numbers alone, compiled for serving: its scaling is folded into its weights.

    ((x − c) / s)·θ + b  =  (x − o)·w + b′,   with w = θ / s and b′ = b + (o − c)·w

The origin o is 0, which saves a pass, unless some column's mean c is far larger than its spread s. Then x·w would
cancel against b′, so o = c. The plan takes only ordinary rows. A gap or a far value needs the encoder and its warnings.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.features.transformers import Input, Number, Vector
from meanmap.pipeline.model import Model, Predictions

_LARGEST_OFFSET = 100  # of a mean, in spreads: it costs two of a double's sixteen digits
_TILE_ENTRIES = 1024  # numpy is slow along a short axis, so rows are compared with their bounds many at a time


@dataclass(frozen=True, slots=True)
class ScoringPlan:
    model: Model
    origin: Floats | None  # (p,)
    weights: Floats  # (p, k)
    intercept: Floats  # (k,)
    low: Floats  # (r · p,): the bounds of an ordinary row, repeated r times
    high: Floats

    @classmethod
    def of(cls, model: Model) -> Self | None:
        encoder, theta = model.encoder, model.predictor.coefficients
        if theta is None or encoder.crosses or not encoder.inputs or not all(map(_is_plain, encoder.inputs)):
            return None
        (centres, inverse_scales), (low, high) = encoder.scaling, encoder.extent.bounds
        with np.errstate(all="ignore"):
            weights = theta[: len(centres)] * inverse_scales[:, None]
            largest = (np.abs(low) + np.abs(high) + np.abs(centres)) @ np.abs(weights) + np.abs(theta[-1])
            if not np.isfinite(4 * largest).all():  # an ordinary row could overflow, which `Model.predict` reports
                return None
            is_offset = np.abs(centres * inverse_scales).max() > _LARGEST_OFFSET
        origin, intercept = (centres, theta[-1]) if is_offset else (None, theta[-1] - centres @ weights)
        repeats = max(1, _TILE_ENTRIES // len(centres))
        return cls(model, origin, weights, intercept, np.tile(low, repeats), np.tile(high, repeats))

    def predict(self, values: Floats) -> Predictions | None:
        """For (m, p) numbers in the uploaded units. None unless all are ordinary."""
        flat = values.ravel()
        rest = len(flat) % len(self.low)
        if _any_outside(flat[:rest], self.low[:rest], self.high[:rest]):
            return None
        if rest < len(flat) and _any_outside(flat[rest:].reshape(-1, len(self.low)), self.low, self.high):
            return None
        scores = (values if self.origin is None else values - self.origin).dot(self.weights)
        scores += self.intercept
        return self.model.from_scores(scores)


def _is_plain(item: Input) -> bool:
    return isinstance(item, Number | Vector) and item.missing is None and not item.derives_features


def _any_outside(values: Floats, low: Floats, high: Floats) -> bool:
    """NaN is. Searching the bytes is quicker than `all` at every size."""
    return 0 in (low <= values).tobytes() or 0 in (values <= high).tobytes()
