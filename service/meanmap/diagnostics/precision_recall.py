"""The precision-recall curve of the second of two classes, and the threshold that gives the best F1.

With t_i the targets of `metrics`, and S the rows at or above a threshold,

    precision = Σ_S t_i1 / Σ_S (t_i0 + t_i1),      recall = Σ_S t_i1 / Σ t_i1

These are running sums down the ranking, so every threshold is tried for the best. Only a few become points with
intervals, each of which holds for its own threshold and not for the whole curve at once.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field

from meanmap.core.matrix import Floats, Ints
from meanmap.diagnostics import metrics
from meanmap.diagnostics.metric_intervals import HeldOutRows, Metric

_MOST_POINTS = 50  # beside the best; they are stored with the resource, and sent in every list
_SUREST = 1 - 1e-12  # a threshold is below 1, so none can part the probabilities above this


class Point(BaseModel):
    """What the metrics would be if the second class were predicted at `threshold` and above."""

    threshold: float = Field(description="A probability of that class, or a score if the model gives none.")
    precision: Metric
    recall: Metric
    f1: Metric


@dataclass(frozen=True)
class Curve:
    points: list[Point]  # from the highest threshold down
    best: Point


def precision_recall_curve(rows: HeldOutRows, values: Floats, *, are_probabilities: bool) -> Curve | None:
    """`values`, (m,), rank the rows. None if there are no rows of the class, or if no threshold would predict it."""
    negated, ranks = np.unique(-(np.minimum(values, _SUREST) if are_probabilities else values), return_inverse=True)
    levels = np.append(-negated, 0 if are_probabilities else -negated[-1] - 1)  # and a floor below the lowest
    false, true = (np.cumsum(np.bincount(ranks, column)) for column in rows.weighted_targets.T)
    positives, predicted = true[-1], false + true
    cuts = np.flatnonzero((predicted >= metrics.NO_ROWS) & (levels[:-1] > levels[1:]))
    if positives < metrics.NO_ROWS or not len(cuts):
        return None
    # Noise can put a count where no labelling of the rows would, and such a cut must not win by that.
    true = np.clip(true, 0, np.minimum(predicted, positives))
    best = cuts[np.argmax(true[cuts] / (positives + predicted[cuts]))]
    shown = np.union1d(_spread(cuts, true / positives + predicted / predicted[-1]), best)

    # Rows of one group between two of those cuts are alike in every metric, so they go as one of their joint weight.
    cells, cell_of = np.unique(rows.groups * (len(shown) + 1) + np.searchsorted(shown, ranks), return_inverse=True)
    groups, stretches = np.divmod(cells, len(shown) + 1)
    merged = HeldOutRows(rows.targets, groups, np.bincount(cell_of, rows.weights).astype(np.float64))
    points = {
        cut: point
        for number, cut in enumerate(shown)
        if (point := _point(merged, (stretches <= number).astype(np.int64), _roundest(levels[cut + 1], levels[cut])))
    }
    return Curve(list(points.values()), points[best]) if best in points else None


def _spread(cuts: Ints, progress: Floats) -> Ints:
    """Evenly in recall plus the share of rows predicted. By that share alone, a rare class would get a point or two."""
    if len(cuts) <= _MOST_POINTS:
        return cuts
    reached = np.maximum.accumulate(progress[cuts])
    return np.append(cuts[np.searchsorted(reached, np.linspace(reached[0], reached[-1], _MOST_POINTS)[:-1])], cuts[-1])


def _point(rows: HeldOutRows, choices: Ints, threshold: float) -> Point | None:
    scored = rows.scored(choices, np.eye(2)[choices])
    precision, recall, f1 = (metric(scored, 1) for metric in (metrics.precision, metrics.recall, metrics.f1))
    if precision is None or recall is None or f1 is None:
        return None
    return Point(threshold=threshold, precision=rows.metric(precision), recall=rows.metric(recall), f1=rows.metric(f1))


def _roundest(below: float, above: float) -> float:
    """The middle of two neighbouring values, in as few digits as leave it between them. People will type it."""
    rounded = (float(f"{(below + above) / 2:.{digits}g}") for digits in range(1, 18))
    return next((each for each in rounded if below < each < above), float(above))
