import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import random_array

from meanmap.core.matrix import Matrix
from meanmap.core import rows as rows_module
from meanmap.core.gram import gram, gram_diagonal, total_gram
from meanmap.core.rows import Block
from tests.learn.reference import made_up, rows_of


def column_sums(rows):
    return rows.sum(lambda block: block.x.weighted_sum(np.ones(len(block))))


@pytest.mark.parametrize("copied", [0, 10**9], ids=["picked on each pass", "copied"])
def test_where_is_the_chosen_rows_even_with_blocks_left_empty(monkeypatch, copied):
    monkeypatch.setattr(rows_module, "_COPIED_ENTRIES", copied)
    x, y = made_up()
    chosen = rows_of(x, y, sparse=2).where(lambda block: block.positions < 150).where(lambda block: block.groups == 1)
    expected = x[:150][y[:150] == 1]
    assert chosen.count == len(expected)
    assert_allclose(column_sums(chosen), [*expected.sum(axis=0), len(expected)])
    assert_allclose(chosen.scores(np.ones((5, 1))).sample(1000, 0).x.dense[:, 0], expected.sum(axis=1) + 1)


def test_a_sample_does_not_depend_on_the_blocks():
    x, y = made_up(5000)
    one, seven = (rows_of(x, y, blocks=blocks).sample(500, seed=1) for blocks in (1, 7))
    assert_array_equal(one.positions, seven.positions)
    assert_array_equal(seven.x.dense, x[one.positions])
    assert 420 < len(one) < 580


def test_a_sum_is_the_same_to_the_bit_on_any_number_of_cores(monkeypatch):
    rows = rows_of(*made_up(30_000, 10), blocks=9)
    monkeypatch.setattr("meanmap.core.cpus.available_cpus", lambda: 3)
    threaded = column_sums(rows)
    monkeypatch.setattr("meanmap.core.cpus.available_cpus", lambda: 1)
    assert_array_equal(threaded, column_sums(rows))


def test_tiles_are_views_that_cover_the_block():
    block = Block(Matrix(np.zeros((25_001, 50), order="F")), np.zeros(25_001, int), np.arange(25_001))
    tiles = list(block.tiles())
    assert len(tiles) > 1
    assert_array_equal(np.concatenate([tile.positions for tile in tiles]), block.positions)
    assert all(np.shares_memory(tile.x.dense, block.x.dense) for tile in tiles)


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


def test_total_gram_weighs_every_block():
    x, y = made_up()
    kept = np.c_[x, np.ones(len(x))][y == 1]
    assert_allclose(total_gram(rows_of(x, y, sparse=1), lambda block: block.groups * 1.0), kept.T @ kept)
