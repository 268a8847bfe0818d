"""The counts that a model predicts for held-out rows, beside those that were reported."""

import numpy as np
from pydantic import BaseModel, Field

from meanmap.supervision.scoring import PredictedTotals

_MOST_BAGS, _MOST_COUNTS = 10, 1000  # they are stored with the resource, and sent in every list


class Total(BaseModel):
    predicted: float
    reported: float = Field(description="Scaled to the rows, if the totals count more or fewer than those.")
    withheld: float = Field(description="How much of `reported` is an estimate of counts that were withheld.")


class BagTotals(BaseModel):
    key: str
    predicted: dict[str, float]
    reported: dict[str, float | None] = Field(description="Null where the count was withheld.")


def by_class(totals: PredictedTotals, classes: list[str]) -> dict[str, Total]:
    guessed = totals.reported * (0 if totals.withheld is None else totals.withheld)
    sums = (each.sum(axis=0).tolist() for each in (totals.predicted, totals.reported, guessed))
    return {
        name: Total(predicted=predicted, reported=reported, withheld=withheld)
        for name, predicted, reported, withheld in zip(classes, *sums, strict=True)
    }


def worst_bags(totals: PredictedTotals, classes: list[str]) -> list[BagTotals] | None:
    """Those whose counts the model misses by most. None if the rows come in no named sets."""
    if totals.keys is None:
        return None
    gaps = np.abs(totals.predicted - totals.reported).sum(axis=1)
    hidden = np.zeros(totals.reported.shape, bool) if totals.withheld is None else totals.withheld
    return [
        BagTotals(
            key=totals.keys[bag],
            predicted=dict(zip(classes, totals.predicted[bag].tolist(), strict=True)),
            reported={name: None if hidden[bag, at] else totals.reported[bag, at] for at, name in enumerate(classes)},
        )
        for bag in np.argsort(-gaps, kind="stable")[: np.clip(_MOST_COUNTS // len(classes), 1, _MOST_BAGS)]
    ]
