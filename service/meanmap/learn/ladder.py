"""A short search for a penalty, over the multiples STEP^rung of a first guess."""

from collections.abc import Callable

import numpy as np

from meanmap.core.matrix import Floats

STEP = 3.0
RUNGS = range(-4, 7)


def climb(
    losses_at: Callable[[int, int | None], Floats],
    start: int = 0,
    *,
    heavier: float = 0.0,
    lighter: float = 0.0,
    rungs: range = RUNGS,
) -> int:
    """Go up, or else down, while the total loss falls, and give the best rung seen.

    `losses_at` gets a rung and the one it came from, to start from, and gives a loss for each held-out unit.
    To be chosen over the start, a `heavier` or a `lighter` penalty has to win by that many standard errors.
    """
    losses, rung = {start: losses_at(start, None)}, start
    for direction in (+1, -1):
        while rung + direction in rungs:
            losses[rung + direction] = losses_at(rung + direction, rung)
            if not losses[rung + direction].sum() < losses[rung].sum():
                break
            rung += direction
        if rung != start:
            break

    def cautious_change(rung: int) -> float:
        changes = losses[rung] - losses[start]
        return float(changes.sum() + (heavier if rung > start else lighter) * changes.std() * np.sqrt(len(changes)))

    return min(losses, key=cautious_change)
