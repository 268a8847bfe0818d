"""A short search for a penalty, over the multiples STEP^rung of a first guess."""

from collections.abc import Callable

STEP = 3.0
RUNGS = range(-4, 7)


def climb(loss_at: Callable[[int, int | None], float], start: int = 0) -> int:
    """Go up, or else down, while the loss falls. `loss_at` gets a rung and the one it came from, to start from."""
    lowest, best = loss_at(start, None), start
    for direction in (+1, -1):
        while best + direction in RUNGS and (loss := loss_at(best + direction, best)) < lowest:
            lowest, best = loss, best + direction
        if best != start:
            break
    return best
