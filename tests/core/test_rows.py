from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, random_array

from meanmap.core import rows as rows_module
from meanmap.core.batch import Batch
from meanmap.core.gram import gram, gram_diagonal, second_moments, sums_of_squares
from meanmap.core.matrix import Matrix
from tests.support.reference import made_up, rows_of


def column_sums(rows):
    return rows.sum(lambda batch: batch.x.weighted_sum(np.ones(len(batch))))


@pytest.mark.parametrize("copied", [0, 10**9], ids=["picked on each pass", "copied"])
def test_where_is_the_chosen_rows_even_with_batches_left_empty(monkeypatch, copied):
    monkeypatch.setattr(rows_module, "_COPIED_ENTRIES", copied)
    x, y = made_up()
    chosen = rows_of(x, y, sparse=2).where(lambda batch: batch.ids < 150).where(lambda batch: batch.groups == 1)
    expected = x[:150][y[:150] == 1]
    assert chosen.count == len(expected)
    assert_allclose(column_sums(chosen), [*expected.sum(axis=0), len(expected)])
    assert_allclose(
        chosen.scores(lambda x: x @ np.ones((5, 1))).sample(1000, 0).x.dense[:, 0], expected.sum(axis=1) + 1
    )


def test_a_sample_does_not_depend_on_the_batches():
    x, y = made_up(5000)
    one, seven = (rows_of(x, y, batches=batches).sample(500, seed=1) for batches in (1, 7))
    assert_array_equal(one.ids, seven.ids)
    assert_array_equal(seven.x.dense, x[one.ids])
    assert 420 < len(one) < 580


def test_a_sum_is_the_same_to_the_bit_on_any_number_of_cores(monkeypatch):
    rows = rows_of(*made_up(30_000, 10), batches=9)
    monkeypatch.setattr("meanmap.core.cpus.available_cpus", lambda: 3)
    threaded = column_sums(rows)
    monkeypatch.setattr("meanmap.core.cpus.available_cpus", lambda: 1)
    assert_array_equal(threaded, column_sums(rows))


def test_tiles_are_views_that_cover_the_batch():
    batch = Batch(Matrix(np.zeros((25_001, 50), order="F")), np.zeros(25_001, int), np.arange(25_001))
    tiles = list(batch.tiles())
    assert len(tiles) > 1
    assert_array_equal(np.concatenate([tile.ids for tile in tiles]), batch.ids)
    assert all(np.shares_memory(tile.x.dense, batch.x.dense) for tile in tiles)


@pytest.mark.parametrize(
    ("count", "dense", "sparse", "density"),
    [(50, 3, 0, 0), (50, 0, 4, 0.5), (0, 2, 3, 0.5), (200, 2, 300, 0.01), (21_000, 40, 3, 0.3)],
)
@pytest.mark.parametrize("order", "CF")
def test_products_agree_with_a_plain_array(count, dense, sparse, density, order):
    random = np.random.default_rng(0)
    stored = random_array((count, sparse), density=density, format="csr", rng=random) if sparse else None
    x = Matrix(np.asarray(random.normal(size=(count, dense)), order=order), stored)
    plain, by_row, by_feature = x.to_array(), random.normal(size=(count, 2)), random.normal(size=(x.width, 2))
    assert_allclose(x @ by_feature, plain @ by_feature, atol=1e-9)
    assert_allclose(x.scores(by_feature), plain @ by_feature, atol=1e-9)
    assert_allclose(x.weighted_sum(by_row), plain.T @ by_row, atol=1e-9)
    assert_allclose(gram(x, by_row[:, 0]), plain.T @ (plain * by_row[:, :1]), atol=1e-9)
    assert_allclose(gram_diagonal(x, by_row), plain.T**2 @ by_row, atol=1e-9)
    assert_array_equal(x[by_row[:, 0] > 0].to_array(), plain[by_row[:, 0] > 0])
    assert_array_equal(x[5:][by_row[5:, 0] > 0].to_array(), plain[5:][by_row[5:, 0] > 0])


def test_moments_weigh_every_batch():
    x, y = made_up()
    rows = rows_of(x, y, sparse=1).keep(lambda batch: replace(batch, weights=1.0 + batch.groups))
    repeated = np.c_[x, np.ones(len(x))].repeat(1 + y, axis=0)
    assert (rows.count, rows.weight) == (len(x), len(repeated))
    assert_allclose(second_moments(rows), repeated.T @ repeated / len(repeated))
    assert_allclose(sums_of_squares(rows), (repeated**2).sum(axis=0))


def test_a_weighted_sample_is_like_a_sample_of_the_repeated_rows():
    x, y = made_up(20_000)
    weights = np.where(np.arange(20_000) == 7, 50_000.0, 0.5 + 4 * y)
    sample = rows_of(x, y).keep(lambda batch: replace(batch, weights=weights[batch.ids])).sample(4000, seed=0)
    assert sample.weight == pytest.approx(4000, rel=0.04)
    assert sample.weights[sample.ids == 7] == pytest.approx([4000 * 50_000 / weights.sum()])
    assert np.average(sample.groups, weights=sample.weights) == pytest.approx(np.average(y, weights=weights), abs=0.01)


@pytest.mark.parametrize("order", "CF")
def test_rows_share_a_fingerprint_only_if_they_share_their_features(order):
    values = np.random.default_rng(0).integers(-1, 2, (3000, 6)) * 0.5
    values[::2] *= -1  # which makes some zeros negative
    x = Matrix(np.asarray(values[:, :3], order=order), csr_array(values[:, 3:]))
    by_value, by_print = (np.unique(each, axis=0, return_inverse=True)[1] for each in (values + 0.0, x.fingerprints()))
    assert len(set(zip(by_value, by_print, strict=True))) == by_value.max() + 1 == by_print.max() + 1
    assert_array_equal(x[100:200].fingerprints(), x.fingerprints()[100:200])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("width", "outputs"), [(1, ()), (40, ()), (40, (1,)), (40, (3,)), (40, (7,)), (300, (2,))])
def test_a_weighted_sum_over_slabs_leaves_out_no_row(order, width, outputs):
    random, count = np.random.default_rng(0), 110_000 // width + 7
    dense = np.asarray(random.normal(size=(count + 5, width)), order=order)[5:]
    weights = np.asarray(random.normal(size=(count, *outputs)), order=order)
    assert_allclose(Matrix(dense).weighted_sum(weights)[:-1], np.einsum("ij,i...->j...", dense, weights), atol=1e-9)
