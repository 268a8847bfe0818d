import numpy as np
import pytest

from meanmap.core.batch import Batch
from meanmap.core.folds import Folds, Observations, Unit
from meanmap.core.matrix import Matrix
from meanmap.core.rows import MemoryRows


def batch_of(x, groups, weights=None):
    x = np.asarray(x, dtype=float).reshape(len(groups), -1)
    return Batch(Matrix(x), np.asarray(groups), np.arange(len(x)), weights and np.array(weights, dtype=float))


def test_folds_share_out_each_label_and_keep_each_bag_whole():
    groups = np.repeat(np.arange(10), 5 * np.arange(1, 11))
    batch = batch_of(np.zeros(len(groups)), groups)
    by_row, by_bag = (np.histogram2d(groups, Folds(batch, unit, 0).numbers, (10, 5))[0] for unit in Unit)
    assert (by_row == np.arange(1, 11)[:, None]).all()
    assert ((by_bag > 0).sum(axis=1) == 1).all()
    assert ((by_bag > 0).sum(axis=0) == 2).all()


@pytest.mark.parametrize("width", [1, 6000])
def test_each_fold_trains_on_exactly_the_other_rows(width):
    folds = list(Folds(batch_of(np.zeros((100, width)), np.arange(100) % 2), Unit.ROW, 0))
    assert sorted(np.concatenate([fold.held.ids for fold in folds])) == list(range(100))
    for fold in folds:
        assert sorted([*fold.training.collect().ids, *fold.held.ids]) == list(range(100))


def test_the_counts_of_a_contingency_table_are_shared_among_the_folds():
    counts = [9000, 1000, 2500.5, 7499.5]
    folds = list(Folds(batch_of([0, 0, 1, 1], [0, 1, 0, 1], counts), Unit.ROW, 0))
    held = np.array([np.bincount(fold.held.ids, fold.held.weights) for fold in folds])
    assert held.sum(axis=0) == pytest.approx(counts)
    assert held == pytest.approx(np.tile(counts, (5, 1)) / 5, rel=0.2)
    assert [fold.training.weight + fold.held.weight for fold in folds] == pytest.approx([20_000] * 5)


def test_copies_of_one_observation_stay_together_and_count_once():
    x = np.random.default_rng(0).normal(size=(50, 3))
    folds = list(Folds(batch_of(np.vstack([x, x]), np.arange(100) % 2, [30] * 100), Unit.ROW, 0))
    for fold in folds:
        assert not set(fold.held.ids % 50) & set(fold.training.collect().ids % 50)
        assert fold.training.weight == 30 * 80
    assert sum(fold.held.weight for fold in folds) == pytest.approx(50)


@pytest.mark.parametrize(
    ("weights", "observations"), [([10**6] + [1] * 99, 100), ([30] * 100, 100), ([1, 3] * 50, 80), (None, 100)]
)
def test_the_heaviest_rows_are_cut_down_and_common_weights_keep_their_proportions(weights, observations):
    batch = batch_of(np.arange(100), np.arange(100) % 2, weights)
    assert sum(fold.held.weight for fold in Folds(batch, Unit.ROW, 0)) == pytest.approx(observations)
    assert Observations.of(MemoryRows.of(batch)) == Observations(pytest.approx(observations), are_counts=False)
