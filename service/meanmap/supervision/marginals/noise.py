"""How the cells' counts become ν, and so how their errors reach it.

ν_j = (n_j / m)·(S_j / N_j): cell j's reported rate, times its share of the m uploaded rows. If those are all the rows,
n_j = N_j and this is S_j / m. The constant's entry is a weighted sum of the cells', since each report gives the total.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from meanmap.core.batch import Batch
from meanmap.core.folds import FOLDS
from meanmap.core.hashing import Stream, hash_uniform
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats, Ints
from meanmap.core.rows import Rows
from meanmap.optim.noisy_operator import OperatorNoise, View
from meanmap.supervision.marginals.reconciliation import Reconciliation

_FEWEST_TO_HOLD_OUT = 20  # rows


@dataclass(frozen=True)
class CellNoise(OperatorNoise):
    fractions: Floats  # (d − 1,), n_j / N_j
    shares: Floats  # (d − 1,), n_j / m
    reports: Ints  # (d − 1,), the report of each cell
    report_weights: Floats  # (R,), in the total; they sum to 1
    sampled: bool
    reconciliation: Reconciliation

    def with_total(self, by_cell: Floats, shares: Floats | None = None) -> Floats:
        """From (d − 1, K) to (d, K)."""
        return np.vstack([by_cell, self._total_weights(self.shares if shares is None else shares) @ by_cell])

    def reconciled(self, operator: Floats) -> Floats:
        return self.with_total(self.reconciliation(operator[:-1]))

    def combined(self, of_labels: Floats, added: Floats) -> Floats:
        # A rate's error shrinks with the rows that were counted, and the draw was made on those that were uploaded.
        return self.reconciled(np.sqrt(np.append(self.fractions, 0))[:, None] * of_labels + added)

    def deviation(self, direction: Floats, rows: Rows, theta: Floats) -> float:
        """The standard deviation of ⟨direction, E⟩, for a direction (d, K) and a draw E at θ."""
        by_cell = direction[:-1] + np.outer(self._total_weights(self.shares), direction[-1])
        by_cell = self.reconciliation.transposed(by_cell - by_cell.mean(axis=1, keepdims=True))
        on_rows = np.vstack([np.sqrt(self.fractions)[:, None] * by_cell, np.zeros(by_cell.shape[1])])
        of_labels = rows.sum(partial(_label_variance, theta, on_rows)) / rows.weight**2
        return float(np.sqrt(of_labels + ((self.added[:-1] * by_cell) ** 2).sum()))

    def split(self, whole: View, trial: int, seed: int) -> tuple[View, View]:
        """A fit can also follow the chance make-up of a sample, so some of a sample's rows are held out as well."""
        if not self.sampled or whole.rows.weight < FOLDS * _FEWEST_TO_HOLD_OUT:
            return whole, whole
        sides = [_side(whole.rows, trial, Stream.FOLDS.seed(seed), held=held) for held in (False, True)]
        if not all(side.count for side in sides):
            return whole, whole
        return self._view(whole, sides[0]), self._view(whole, sides[1])

    def _view(self, whole: View, rows: Rows) -> View:
        shares = rows.sum(lambda batch: batch.x.weighted_sum(batch.row_weights))[:-1] / rows.weight
        ratios = shares / self.shares
        reconcile = replace(self.reconciliation, scales=self.reconciliation.scales * (ratios > 0))
        by_cell = [reconcile(ratios[:, None] * each[:-1]) for each in (whole.operator, whole.error)]
        return View(rows, self.with_total(by_cell[0], shares), self.with_total(by_cell[1], shares))

    def _total_weights(self, shares: Floats) -> Floats:
        covered = np.bincount(self.reports, shares)
        weights: Floats = self.report_weights[self.reports] / max(float(self.report_weights @ covered), 1e-300)
        return weights


def _label_variance(theta: Floats, direction: Floats, batch: Batch) -> float:
    p, values = softmax(batch.x.scores(theta)), batch.x @ direction
    centred = values - (p * values).sum(axis=1, keepdims=True)
    return float(batch.row_weights @ (p * centred**2).sum(axis=1))


def _side(rows: Rows, fold: int, seed: int, *, held: bool) -> Rows:
    if rows.weight <= rows.count:
        return rows.where(lambda batch: (np.floor(FOLDS * hash_uniform(batch.ids, seed)) == fold) == held)
    return rows.keep(partial(_share_of_weights, fold, seed, held))


def _share_of_weights(fold: int, seed: int, held: bool, batch: Batch) -> Batch:
    """The rows that a weighted one counts as are dealt one by one: a binomial draw, in its normal approximation."""
    whole, share = batch.row_weights, 1 / FOLDS
    normal = ndtri(np.maximum(hash_uniform(FOLDS * batch.ids + fold, seed), 1e-16))
    drawn = np.clip(np.round(whole * share + normal * np.sqrt(whole * share * (1 - share))), 0, whole)
    weights = drawn if held else whole - drawn
    return replace(batch, weights=weights)[weights > 0]
