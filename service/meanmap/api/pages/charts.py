"""What each chart of a report shows, chosen so that it stays legible however many features, bags or classes there are.

Only values are settled here. templates/charts.html draws them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from meanmap.api.pages.axes import Axis
from meanmap.core.matrix import Floats

_MOST_COEFFICIENTS = 15
_MOST_SCATTERS = 6
MOST_MATRIX_CLASSES = 20
_MOST_MISTAKES = 3
_LEAST_MISTAKE = 0.005  # anything less is written as <1%
_WIDEST_INTERVAL = 3  # times the largest effect: any wider runs off the axis, and does not crush the others


@dataclass(frozen=True)
class Coefficient:
    feature: str
    class_name: str
    scale: float  # the feature's typical change, such as its standard deviation
    value: float  # in the uploaded units, as is the interval
    interval: tuple[float, float] | None

    @property
    def is_clear_of_zero(self) -> bool:
        return self.interval is None or self.interval[0] > 0 or self.interval[1] < 0


@dataclass(frozen=True)
class Forest:
    rows: list[Coefficient]
    axis: Axis
    out_of: int


def largest_coefficients(
    theta: Mapping[str, Any], scales: Floats, classes: Sequence[str], drawn: Sequence[int] = ()
) -> Forest | None:
    """`theta` is as `/theta` serves it. A coefficient's size is its effect on the score over a typical change.

    It leaves out the features that are `drawn` as curves, whose single coefficients mean nothing.
    """
    values = np.atleast_2d(theta["theta"])
    bounds = (theta.get("intervals") or {}).get("theta")
    ends = None if bounds is None else np.stack([np.atleast_2d(bounds["low"]), np.atleast_2d(bounds["high"])], axis=-1)
    if not len(listed := np.delete(np.arange(len(scales)), np.array(drawn, np.int64))):
        return None
    sizes = np.abs(values * scales)[:, listed].ravel()
    rows = []
    for place in _largest(sizes, _MOST_COEFFICIENTS):
        output, feature = place // len(listed), listed[place % len(listed)]
        interval = None if ends is None else (float(ends[output, feature, 0]), float(ends[output, feature, 1]))
        name = classes[output if len(values) > 1 else 1]
        value = float(values[output, feature])
        rows.append(Coefficient(theta["features"][feature], name, float(scales[feature]), value, interval))
    reach = _WIDEST_INTERVAL * float(sizes.max()) or np.inf
    shown = [np.clip(each * row.scale, -reach, reach) for row in rows for each in (row.value, *(row.interval or ()))]
    return Forest(rows, Axis.over([0, *shown]), len(sizes))


def _largest(sizes: Floats, most: int) -> list[int]:
    """Their places, without sorting what may be millions. Of equals, the first comes first."""
    least = np.partition(sizes, -min(most, len(sizes)))[-min(most, len(sizes))]
    places = np.concatenate([np.flatnonzero(sizes > least), np.flatnonzero(sizes == least)[:most]])[:most]
    return sorted(places.tolist(), key=lambda place: -sizes[place])


@dataclass(frozen=True)
class Bag:
    key: str
    size: int
    reported: float
    predicted: float
    radius: float


@dataclass(frozen=True)
class Scatter:
    class_name: str
    bags: list[Bag]
    axis: Axis  # for both directions, so that agreement is the diagonal
    typical_miss: float  # the mean absolute difference, by rows

    @property
    def worst(self) -> Bag:
        return max(self.bags, key=lambda bag: abs(bag.reported - bag.predicted))


def bag_scatters(fit: Mapping[str, Any], classes: Sequence[str]) -> list[Scatter]:
    """One for the second of two classes, or else one for each of the commonest."""
    sizes, reported, predicted = (np.array(fit[name], float) for name in ("sizes", "reported", "predicted"))
    chosen = [1] if len(classes) == 2 else sorted(np.argsort(-(sizes @ reported))[:_MOST_SCATTERS].tolist())
    radii = np.maximum((7 if len(sizes) <= 30 else 4.5) * np.sqrt(sizes / sizes.max()), 2).round(1)
    scatters = []
    for number in chosen:
        said, expected = reported[:, number], predicted[:, number]
        bags = list(map(Bag, fit["keys"], map(int, sizes), said.tolist(), expected.tolist(), radii.tolist()))
        axis = Axis.over([*said, *expected], smallest_step=0.001, in_percent=True)
        miss = float(np.average(np.abs(said - expected), weights=sizes))
        scatters.append(Scatter(classes[number], sorted(bags, key=lambda bag: -bag.size), axis, miss))
    return scatters


@dataclass(frozen=True)
class Mistake:
    true: str
    given: str
    share: float  # of the true class's rows


@dataclass(frozen=True)
class HeatMap:
    classes: list[str]
    shares: list[list[float]]  # by true class, then by observed
    out_of: int
    mistakes: list[Mistake]  # the likeliest first

    @classmethod
    def of(cls, names: Sequence[str], shares: Floats) -> Self:
        """Of many classes, those on either side of the likeliest mistakes."""
        wrong = shares * (1 - np.eye(len(names)))
        involvement = np.maximum(wrong.max(axis=0), wrong.sum(axis=1))
        kept = np.sort(_largest(involvement, MOST_MATRIX_CLASSES))
        likeliest = (divmod(place, len(names)) for place in _largest(wrong.ravel(), _MOST_MISTAKES))
        mistakes = [Mistake(names[true], names[given], float(wrong[true, given])) for true, given in likeliest]
        mistakes = [each for each in mistakes if each.share >= _LEAST_MISTAKE]
        return cls([names[each] for each in kept], shares[np.ix_(kept, kept)].tolist(), len(names), mistakes)

    @classmethod
    def of_json(cls, matrix: Mapping[str, Mapping[str, float]]) -> Self:
        """From `matrix[true][observed]`."""
        return cls.of(list(matrix), np.array([[row.get(given, 0) for given in matrix] for row in matrix.values()]))


@dataclass(frozen=True)
class Curve:
    points: list[tuple[float, float]]
    across: Axis
    up: Axis


def convergence_curve(history: Sequence[float], iterations: int) -> Curve | None:
    """The history is thinned evenly, so its points spread evenly over the iterations."""
    if len(history) < 2:
        return None
    first = int(len(history) == iterations)  # a network has no value from before its first pass
    steps = np.linspace(first, max(iterations, 1), len(history)).tolist()
    return Curve(list(zip(steps, history, strict=True)), Axis.over(steps, smallest_step=1), Axis.over(history))
