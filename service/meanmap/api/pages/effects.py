"""The charts of what each column does to the score: its importance, and in an additive model its curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.api.pages.axes import Axis
from meanmap.core.matrix import Floats
from meanmap.features.curves import CurvedNumber

MOST_LINES = 4  # classes in one chart; report.css has a colour for each
_MOST_CURVES = 48


@dataclass(frozen=True)
class EffectCurve:
    name: str
    values: list[float]
    lines: dict[str, list[float]]  # the effect at each value, by class
    knots: Sequence[float]
    across: Axis
    up: Axis


@dataclass(frozen=True)
class EffectCurves:
    curves: list[EffectCurve]
    out_of: int


def effect_curves(numbers: Sequence[CurvedNumber], theta: Floats, classes: Sequence[str]) -> EffectCurves:
    """The steepest first. Each is drawn at evenly spaced ranks, and centred on its mean there."""
    measured = []
    for number in numbers:
        values = number.typical_values
        effects = number.effects(values, theta)
        effects -= effects.mean(axis=1, keepdims=True) if len(classes) > 2 else 0
        measured.append((number, values, effects - effects.mean(axis=0)))
    curves, names = [], classes[-theta.shape[1] :]
    for number, values, effects in sorted(measured, key=lambda each: -each[2].std())[:_MOST_CURVES]:
        steepest = np.sort(np.argsort(-effects.std(axis=0), kind="stable")[:MOST_LINES])
        lines = {names[output]: effects[:, output].tolist() for output in steepest}
        # Never narrower than this, so that a flat curve looks flat.
        up = Axis.over([-1, 1, *effects[:, steepest].ravel().tolist()])
        curves.append(EffectCurve(number.name, values.tolist(), lines, number.knots, Axis.over(number.knots), up))
    return EffectCurves(curves, len(numbers))
