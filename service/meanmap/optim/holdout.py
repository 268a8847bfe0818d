"""One held-out share of the units, for a learner that stops early and cannot afford folds.

Weighted rows are held out as in `core.folds`: whole, or in a table of counts as a share of each count.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from meanmap.core.batch import Batch
from meanmap.core.folds import Observations, Unit
from meanmap.core.hashing import Stream, hash_uniform
from meanmap.core.matrix import Floats, Mask
from meanmap.core.rows import Rows

_SHARE, _MOST_ROWS = 0.1, 10_000
_ENOUGH_UNITS = {Unit.ROW: 100, Unit.GROUP: 30}  # to hold out, even if that is more than the usual share
_LARGEST_SHARE = 0.2
_FEWEST_UNITS = 10  # of fewer, none is held out
_MOST_ENTRIES = 2**23  # 64 MiB of dense rows
_NEARLY_NORMAL = 10_000  # copies; an exact binomial quantile of more is slow


@dataclass(frozen=True)
class HoldoutRule:
    """Picks the units whose draw is below a threshold. It travels to the rows."""

    unit: Unit
    seed: int
    threshold: float
    share: float | None = None  # of the count of each row that is picked; None holds it out whole
    by_row: bool = False  # whether weighted rows with the same features may be parted

    def draws(self, batch: Batch) -> Floats:
        return hash_uniform(batch.ids if self.by_row else self.unit.ids(batch), Stream.HOLDOUT.seed(self.seed))

    def picks(self, batch: Batch) -> Mask:
        return self.draws(batch) < self.threshold

    def held(self, batch: Batch) -> Batch:
        return batch[self.picks(batch)] if self.share is None else batch.reweighted(self._held_weights(batch))

    def rest(self, batch: Batch) -> Batch:
        return batch[~self.picks(batch)] if self.share is None else batch.reweighted(self.rest_weights(batch))

    def rest_weights(self, batch: Batch) -> Floats:
        return batch.row_weights - self._held_weights(batch)

    def _held_weights(self, batch: Batch) -> Floats:
        """Each copy is drawn by itself. An exact share would mirror the training rows, flukes and all."""
        from scipy.stats import binom  # slow to import, and only a table of counts needs it

        assert self.share is not None
        picked, shares = self.picks(batch), np.zeros(len(batch))
        copies = np.maximum(batch.row_weights[picked].round(), 1)
        draws = hash_uniform(batch.ids[picked], Stream.COUNTS.seed(self.seed))
        exact = binom.ppf(draws, np.minimum(copies, _NEARLY_NORMAL), self.share) / copies
        normal = self.share + ndtri(draws) * np.sqrt(self.share * (1 - self.share) / copies)
        shares[picked] = np.where(copies > _NEARLY_NORMAL, normal, exact).clip(0, 1)
        return batch.row_weights * shares


class Holdout:
    def __init__(self, rows: Rows, unit: Unit, seed: int) -> None:
        self.rows = rows
        observations = Observations.of(rows) if unit is Unit.ROW else None
        if observations and observations.are_counts and rows.weight >= _FEWEST_UNITS:
            self.rule = _sharing_counts(rows, seed)
            self.held, training = rows.collect(self.rule.held), self.training
            self.training_count, self.training_weight = training.count, training.weight
        else:
            rule = HoldoutRule(unit, seed, 0, by_row=observations is not None and observations.are_rows)
            self.rule = replace(rule, threshold=_threshold(rows, rule))
            held = rows.collect(self.rule.held)
            self.held = unit.as_held_out(held)  # it may be empty
            self.training_count, self.training_weight = rows.count - len(held), rows.weight - held.weight

    @property
    def training(self) -> Rows:
        rule = self.rule
        if rule.share is None:
            return self.rows.where(lambda batch: ~rule.picks(batch))
        return self.rows.reweighted(rule.rest_weights)


def _sharing_counts(rows: Rows, seed: int) -> HoldoutRule:
    """A share of every count could take in every stored row, so only as many are picked as are affordable."""
    share = min(max(_SHARE, _ENOUGH_UNITS[Unit.ROW] / rows.weight), _LARGEST_SHARE)
    affordable = min(_MOST_ROWS, _MOST_ENTRIES * rows.count / max(rows.entries, 1))
    return HoldoutRule(Unit.ROW, seed, affordable / min(rows.count, share * rows.weight), share)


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
