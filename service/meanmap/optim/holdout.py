"""One held-out share of the units, for a learner that stops early and cannot afford folds."""

from dataclasses import dataclass

import numpy as np

from meanmap.core.batch import Batch
from meanmap.core.folds import Unit
from meanmap.core.hashing import Stream, hash_uniform
from meanmap.core.matrix import Floats, Mask
from meanmap.core.rows import Rows

_SHARE, _MOST_ROWS = 0.1, 10_000
_ENOUGH_UNITS = {Unit.ROW: 100, Unit.GROUP: 30}  # to hold out, even if that is more than the usual share
_LARGEST_SHARE = 0.2
_FEWEST_UNITS = 10  # of fewer, none is held out
_MOST_ENTRIES = 2**23  # 64 MiB of dense rows


@dataclass(frozen=True)
class HoldoutRule:
    """Picks the units whose draw is below a threshold. It travels to the rows."""

    unit: Unit
    seed: int
    threshold: float

    def draws(self, batch: Batch) -> Floats:
        return hash_uniform(self.unit.ids(batch), Stream.HOLDOUT.seed(self.seed))

    def __call__(self, batch: Batch) -> Mask:
        return self.draws(batch) < self.threshold


class Holdout:
    def __init__(self, rows: Rows, unit: Unit, seed: int) -> None:
        self.rows, self.rule = rows, HoldoutRule(unit, seed, _threshold(rows, HoldoutRule(unit, seed, 0)))
        held = rows.gather(self.rule)
        self.held = unit.as_held_out(held)  # it may be empty
        self.training_count, self.training_weight = rows.count - len(held), rows.weight - held.weight

    @property
    def training(self) -> Rows:
        rule = self.rule
        return self.rows.where(lambda batch: ~rule(batch))


def _threshold(rows: Rows, rule: HoldoutRule) -> float:
    affordable = _MOST_ENTRIES / max(rows.entries, 2 * rows.count)

    def share(units: int) -> float:
        usual = min(_SHARE, _MOST_ROWS / rows.count)
        return min(max(usual, _ENOUGH_UNITS[rule.unit] / units), _LARGEST_SHARE, affordable)

    if rule.unit is Unit.ROW and affordable < 1:  # too many to list, and enough for chance to come close
        return share(rows.count)
    draws = np.unique(np.concatenate(rows.sum(lambda batch: [np.unique(rule.draws(batch))])))
    wanted = int(share(len(draws)) * len(draws))
    return float(draws[wanted]) if len(draws) >= _FEWEST_UNITS and wanted else 0.0
