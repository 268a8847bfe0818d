import numpy as np
import pytest

from meanmap.core.batch import Batch
from meanmap.core.folds import Unit
from meanmap.core.matrix import Matrix
from meanmap.core.rows import MemoryRows
from meanmap.optim.holdout import Holdout


def table_of_counts(cells, count):
    ids = np.arange(2 * cells)
    return Batch(Matrix((ids // 2)[:, None].astype(float)), ids % 2, ids, np.full(2 * cells, float(count)))


@pytest.mark.parametrize("count", [7.5, 300, 10**12])
def test_a_binomial_tenth_of_each_count_is_held_out_however_the_rows_are_split(count):
    table = table_of_counts(500, count)
    holdout = Holdout(MemoryRows([table[:301], table[301:]]), Unit.ROW, 0)
    held, rest = (np.bincount(each.ids, each.weights, 1000) for each in (holdout.held, holdout.training.collect()))
    assert held + rest == pytest.approx(table.weights) and holdout.training_weight == pytest.approx(rest.sum())
    assert (held.mean(), held.std()) == pytest.approx((0.1 * count, 0.3 * count**0.5), rel=0.1)
    assert np.array_equal(Holdout(MemoryRows.of(table), Unit.ROW, 0).held.weights, holdout.held.weights)


def test_a_long_table_of_counts_is_not_held_out_whole():
    assert len(Holdout(MemoryRows.of(table_of_counts(20_000, 300)), Unit.ROW, 0).held) == pytest.approx(10_000, rel=0.1)


def test_the_rows_of_a_survey_are_held_out_whole_and_from_every_category():
    random = np.random.default_rng(0)
    x, y, weights = random.integers(5, size=(2000, 1)), random.integers(2, size=2000), random.integers(100, 999, 2000)
    holdout = Holdout(MemoryRows.of(Batch(Matrix(1.0 * x), y, np.arange(2000), 1.0 * weights)), Unit.ROW, 0)
    assert not set(holdout.held.ids) & set(holdout.training.collect().ids)
    assert set(holdout.held.x.dense[:, 0]) == set(range(5)) and holdout.held.weight < len(holdout.held) == 200
