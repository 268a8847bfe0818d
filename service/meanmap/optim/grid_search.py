"""A short search for a penalty, over the multiples STEP^power of a first guess."""

from collections.abc import Callable

from meanmap.optim.validation import UnitLosses

STEP = 3.0
POWERS = range(-4, 7)


def grid_search(
    losses_at: Callable[[int, int | None], UnitLosses],
    start: int = 0,
    *,
    heavier: float = 0.0,
    lighter: float = 0.0,
    powers: range = POWERS,
) -> int:
    """Go up, or else down, while the total loss falls, and give the best power seen.

    `losses_at` gets a power and the neighbouring one whose fits it may start from. To be chosen over the start, a
    `heavier` or a `lighter` penalty has to win by that many standard errors.
    """
    losses, power = {start: losses_at(start, None)}, start
    for direction in (+1, -1):
        while power + direction in powers:
            losses[power + direction] = losses_at(power + direction, power)
            if not losses[power + direction].total < losses[power].total:
                break
            power += direction
        if power != start:
            break

    def cautious_change(power: int) -> float:
        changes = losses[power] - losses[start]
        return changes.total + (heavier if power > start else lighter) * changes.standard_error

    return min(losses, key=cautious_change)
