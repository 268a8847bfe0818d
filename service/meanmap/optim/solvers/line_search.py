"""A step length that meets the weak Wolfe conditions, found by bracketing. The whole step is tried first.

Near a minimum the decrease is lost in rounding, and the slope decides alone (Hager and Zhang, 2005).
"""

import math

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.optim.solvers.penalised import PenalisedRisk, Point

_DECREASE, _FLATTENING = 1e-4, 0.9
_ROUNDING = 1e-13
_MOST_TRIALS = 30
_LONGEST = 1000.0


def line_search(objective: PenalisedRisk, start: Point, step: Floats, slope: float) -> Point | None:
    """A point along `step` that is lower than `start`, or None if there seems to be none."""
    noise = _ROUNDING * max(1.0, abs(start.value))
    best, short, long, length = None, 0.0, math.inf, 1.0
    for _ in range(_MOST_TRIALS):
        trial = objective.at(start.theta + length * step)
        rise = trial.value - start.value
        slope_there = slope + float(np.vdot(trial.gradient - start.gradient, step))
        if not math.isfinite(rise + slope_there):
            long, length = length, short + (length - short) / 10
        elif rise <= _DECREASE * length * slope or (rise <= noise and slope_there <= -_FLATTENING * slope):
            # Past the end of a proximal step, its zeros would change sign.
            if slope_there >= _FLATTENING * slope or objective.penalty.l1 or length > _LONGEST:
                return trial
            best, short = trial, length
            length = min(4 * length, (length + long) / 2)
        elif best is not None:
            return best
        else:
            vertex = -slope * length / (2 * (rise - slope * length))  # of the parabola through what is known
            long, length = length, length * min(max(vertex, 0.1), 0.5)
    return best
